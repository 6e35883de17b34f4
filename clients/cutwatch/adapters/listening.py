"""What the adapter's own servers share."""

import contextlib
import os
import socket
from collections.abc import Iterator

from cutwatch.adapters.port import Port
from cutwatch.common.addresses import split
from cutwatch.common.settings import ConfigError


@contextlib.contextmanager
def listening(address: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:  # the second is from pymodbus
        raise ConfigError(f"Cannot listen on {address}; is it this host's, and free?") from error


def try_port(address: str, ports: dict[str, Port]) -> bool:
    """True in a check, which serves nothing and only sees whether it could."""
    if any(port.may_write for port in ports.values()):
        return False
    host, number = split(address)
    for port in ports.values():
        port.link.clear()
        port.is_served = True
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, number), family=family).close()
    except OSError as error:
        for port in ports.values():
            port.output.set(f"cannot listen on {address}: {os.strerror(error.errno or 0)}")
    return True
