import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import PASSWORD, USERS

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=30_000)


# For a module only, since Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def sign_in(browser):
    """Afterwards, no script has failed, and nothing was asked of another host."""
    contexts, errors, requests, urls = [], [], [], []

    def signed_in(url, role, path="", name=None, password=PASSWORD, **options):
        contexts.append(context := browser.new_context(**options))
        urls.append(url)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"{url}/#/{path}")
        page.get_by_label("Name").fill(name or USERS[role])
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        return page

    yield signed_in
    for context in contexts:
        context.close()
    assert not errors and all(request.startswith(tuple(urls)) for request in requests)
