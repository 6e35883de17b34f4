"""The page, in Chromium."""

import csv
import re
import subprocess
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect

from cutwatch.client import Context
from cutwatch.v1 import floor_pb2
from tests.conftest import USERS
from tests.support.deployment import replace_file
from tests.support.live import BAD_CUT, CALM, GOOD_CUT, IDLE, WORN_CUT, live
from tests.support.processes import CUTWATCH, Running, wait_for
from tests.support.signals import codes, stream_all

MARKUP = "<img src=x onerror=alert(1)>/'\"#?&%"
PRINTED = re.compile(r"page is at (\S+).* password is (\S+)", re.S)
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True}
# How many pixels of a canvas have the colour of a plotted line.
INK = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((blue, n) => n % 4 == 2 && blue > 230 && data[n - 2] < 130).length;
}"""


@pytest.fixture
def url(up):
    return up.addresses["page"]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def confirm(page, verb="Confirm"):
    button(page.get_by_role("dialog"), verb).click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def is_drawn(page, name):
    return page.get_by_role("img", name=name).evaluate(INK) > 20


def post(page, url, path, data):
    return page.request.post(f"{url}/api/{path}", data=data)


def test_nothing_is_shown_without_signing_in(sign_in, url):
    page = sign_in(url, "viewer", password="wrong")
    expect(page.get_by_text("The name or the password is wrong")).to_be_visible()
    for path in ("overview", "live?machine=sim-lathe-1", "recording", "part.csv?part=1"):
        assert page.request.get(f"{url}/api/{path}").status == 401
    assert post(page, url, "call/ListCuts", {}).status == 401
    tries = [
        post(page, url, "sign-in", {"name": "nobody", "password": "x"}).status for _ in range(6)
    ]
    assert tries == [401] * 5 + [429]

    page = sign_in(url, "viewer")
    expect(page.get_by_text("hall screen, viewer")).to_be_visible()
    (cookie,) = page.context.cookies()
    forged = cookie["value"].replace(quote(USERS["viewer"]), USERS["engineer"])
    assert cookie["httpOnly"] and forged != cookie["value"]
    button(page, "Sign out").click()
    expect(button(page, "Sign in")).to_be_visible()
    page.context.add_cookies([cookie | {"value": forged}])
    assert page.request.get(f"{url}/api/session").status == 401


def test_a_new_password_ends_a_session_and_starter_users_give_way_to_real_ones(
    sign_in, up, tmp_path
):
    def set_password(password):
        done = subprocess.run(
            [*CUTWATCH, "password"], input=f"{password}\n", capture_output=True, text=True
        )
        user = {"role": "viewer", "password_hash": done.stdout.strip()}
        replace_file(config, {"demo": True, "users": {"hall": user}})

    replace_file(config := tmp_path / "cutwatch.yaml", {"demo": True})
    options = ["--port=0", f"--config={config}", f"--gateway={up.gateway}"]
    with Running(tmp_path / "log", "serve", "page", *options) as served:
        served.wait_for_log("The password is")
        url, password = PRINTED.search(served.log).groups()
        for name, next_password in (("engineer", "the first one"), ("hall", "the sécond one")):
            page = sign_in(url, "", name=name, password=password)
            expect(button(page, "Sign out")).to_be_visible()
            set_password(password := next_password)
            expect(button(page, "Sign in")).to_be_visible()


def test_each_role_may_do_only_its_own(sign_in, url, client):
    name = "sim-lathe-roles"
    stream_all(client, name, GOOD_CUT, replay=False)
    requests = {
        "ReportEvent": {"machine": name, "event": {"toolReplaced": {}}, "user": "someone else"},
        "SetArmed": {"machine": name, "armed": False},
    }
    for role, allowed in (("viewer", 0), ("operator", 1), ("engineer", 2)):
        page = sign_in(url, role, f"machine/{name}")
        expect(page.locator(".status")).to_contain_text("Display-only")
        shown = [button(page, text).count() for text in ("Tool replaced", "Arm")]
        statuses = [post(page, url, f"call/{m}", data).status for m, data in requests.items()]
        assert shown == [1] * allowed + [0] * (2 - allowed)
        assert statuses == [200] * allowed + [403] * (2 - allowed)
    signed = [(action.by.user, action.by.client) for action in client.actions(machine=name)]
    assert signed == [(USERS["engineer"], "page"), (USERS["operator"], "page")]
    assert page.request.post(f"{url}/api/call/SetArmed", form=requests["SetArmed"]).status == 415

    button(page, "Arm").click()
    rate = page.get_by_role("dialog")
    expect(rate).to_contain_text(re.compile(r"Watched for4 s.*95% confidence442,000 a week"))
    expect(rate).to_contain_text("does not show that the machine keeps its budget")
    confirm(page, "Arm")
    assert client.state(name).arming.by.user == USERS["engineer"]
    button(page, "Disarm").click()
    confirm(page, "Disarm")
    button(page, "Sensor remounted").click()
    confirm(page)
    assert not client.state(name).arming.armed and not client.state(name).observed.watched_s


def test_the_overview_has_a_word_and_a_shape_for_each_status_and_goes_stale(
    sign_in, url, up, client
):
    page = sign_in(url, "viewer")
    signals = {"OK": GOOD_CUT, "WARNING": WORN_CUT, "ALARM": BAD_CUT, "CANNOT JUDGE": 0 * IDLE}
    shapes = set()
    for word, signal in signals.items():
        tile = page.get_by_role("link", name=f"sim-lathe-tile-{len(shapes)}")
        with live(client, f"sim-lathe-tile-{len(shapes)}") as machine:
            machine.run(signal)
            wait_for(
                lambda w=word, t=tile, s=signal: (
                    machine.run(s[-100:]) and t.locator(".word").all_inner_texts() == [w]
                )
            )
            shapes.add(tile.locator("path").get_attribute("d"))
    expect(tile).to_contain_text(re.compile("NO DATA.*Last heard"))
    assert len(shapes | {tile.locator("path").get_attribute("d")}) == 5
    with live(client, "sim-lathe-tile-0") as machine:
        tile = page.get_by_role("link", name="sim-lathe-tile-0")
        wait_for(lambda: machine.run(IDLE[:500]) and "OK" in tile.inner_text())
        with up.frozen("gateway"):
            expect(tile).to_contain_text("NO DATA")
            expect(page.get_by_role("alert")).to_contain_text("Nothing here is current")
        expect(page.get_by_role("alert")).to_be_empty()


def test_a_machine_shows_its_signals_cuts_and_wear_and_takes_a_measurement(sign_in, url, client):
    name = "sim-lathe-shown-live"
    with live(client, name) as machine:
        machine.run(np.r_[GOOD_CUT, WORN_CUT], cuts=2, context=Context(tool="T2"))
        page = sign_in(url, "operator", f"machine/{name}", **TABLET)
        expect(page.get_by_text("tool T2 has a flank wear")).to_have_count(2)
        for plot in ("Live signals", "Anomaly score", "Flank wear"):
            wait_for(lambda plot=plot: machine.run(IDLE) and is_drawn(page, plot))
        expect(page.locator(".latency")).to_contain_text(re.compile(r"cnn-quality\d+\.\d"))
        expect(page.get_by_role("row").filter(has=button(page, "Measure"))).to_have_count(2)
        assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["viewport"]["width"]

        button(page, "Measure").first.click()
        wait_for(lambda: is_drawn(page, "Recorded signals"))
        for typed, words in (("0.3 mm", "is not a number"), ("340", "check its unit")):
            page.get_by_label("Flank wear VB").fill(typed)
            button(page, "Save").click()
            expect(page.get_by_role("dialog")).to_contain_text(words)
        page.get_by_label("Flank wear VB").fill("0,34")
        confirm(page, "Save")
        (cut,) = client.cuts(machine=name, labelled=True)
        assert cut.label.vb_mm == 0.34 and not cut.label.HasField("ra_um") and cut.recorded
        button(page, "Tool replaced").click()
        confirm(page)
        assert machine.run(IDLE).wear is None


def test_an_alarm_is_shelved_acknowledged_and_labelled_beside_its_signal(sign_in, url, client):
    name = f"sim-lathe-{MARKUP}"
    with live(client, name) as machine:
        machine.run(np.r_[BAD_CUT, CALM, BAD_CUT[:3000]], cuts=1, context=Context(program=MARKUP))
        page = sign_in(url, "operator", "alarms")
        page.get_by_role("row").filter(has_text=name).get_by_text("abnormal signal").click()
        expect(page.locator("dl")).to_contain_text(
            re.compile("ChannelVibration.*What to check", re.I)
        )
        wait_for(lambda: is_drawn(page, "Recorded signals") and is_drawn(page, "Recorded anomaly"))
        button(page, "Shelve").click()
        page.get_by_label("Note").fill(MARKUP)
        confirm(page)
        assert "ALARM_SHELVED" in codes(machine.run(BAD_CUT[3000:3100]))
        button(page, "Unshelve").click()
        confirm(page)
        button(page, "Acknowledge").click()
        expect(page.locator("dl")).to_contain_text(
            f"Acknowledged by {USERS['operator']}, still seen"
        )
        button(page, "False alarm").click()
        confirm(page)
    expect(page.get_by_role("cell", name=MARKUP)).to_have_count(1)
    expect(page.locator("dl")).to_contain_text(f"program {MARKUP}")
    assert page.locator("main img, main b").count() == 0
    assert client.alarms(machine=name)[0].label.finding == floor_pb2.FINDING_FALSE_ALARM


def test_a_parts_history_is_found_and_exported_as_text(sign_in, url, client):
    part, formula = f"=1+1;{MARKUP}", '@SUM(A1),"\n=2'
    for name, signal, number in (("a", GOOD_CUT, part), ("b", BAD_CUT, part), ("c", GOOD_CUT, "7")):
        with live(client, f"sim-lathe-part-{name}") as machine:
            machine.run(signal, cuts=1, context=Context(part=number, operation=formula))
    client.label("sim-lathe-part-a", client.cuts(part=part)[-1].event_id, "-lab", diameter_um=-3)
    page = sign_in(url, "viewer", "part")
    page.get_by_label("Part number").fill(part)
    button(page, "Find").click()
    expect(page.get_by_role("link", name="sim-lathe-part")).to_have_count(3)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["time"] for row in rows] == sorted(row["time"] for row in rows)
    assert sorted((row["event"], row["status"]) for row in rows) == [
        ("alarm", "RAISED"),
        ("cut", "ALARM"),
        ("cut", "OK"),
    ]
    assert {(row["part"], row["operation"]) for row in rows} == {(f"'{part}", f"'{formula}")}
    assert ("-3.0", "'-lab") in {(row["measured_diameter_um"], row["labelled_by"]) for row in rows}


def test_the_demo_prints_its_address_and_takes_a_fault_from_the_page(sign_in, tmp_path):
    with Running(tmp_path / "log", "demo", "--no-faults") as demo:
        demo.wait_for_log("The password is")
        url, password = PRINTED.search(demo.log).groups()
        page = sign_in(url, "operator", name="operator", password=password)
        page.get_by_role("link", name="sim-lathe-2").click()
        button(page, "Inject a fault").click()
        confirm(page, "Inject")
        expect(page.locator(".status")).to_contain_text(re.compile("ALARM.*abnormal signal"))
