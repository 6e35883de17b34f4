"""TLS to servers whose certificates we do not issue."""

import ssl
from pathlib import Path


def client_context(ca_file: Path | str | None = None) -> ssl.SSLContext:
    """Checks the chain, the dates and the host name. With no file, it trusts what the host does."""
    context = ssl.create_default_context(cafile=ca_file)
    # Many plants' and clusters' authorities lack extensions that only this flag asks for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
