"""Hosts and ports, and the names that services prove in TLS."""

from ipaddress import ip_address

# Signals must not leave the host in the clear.
HOST = "127.0.0.1"
KUBERNETES = "kubernetes:"


def joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def split(address: str) -> tuple[str, int]:
    """Raises ValueError unless it is HOST:PORT."""
    host, _, port = address.rpartition(":")
    if not host or not 0 <= int(port) < 2**16:
        raise ValueError(address)
    return host.strip("[]"), int(port)


def listen_address(listen: str | None, tls: object) -> tuple[str, int] | None:
    """From the options `--listen` and `--tls`."""
    from cutwatch.common.settings import ConfigError  # `--help` needs no pydantic

    if bool(listen) != bool(tls):
        raise ConfigError("Give --listen and --tls together: signals leave the host only in TLS.")
    try:
        return split(listen) if listen else None
    except ValueError as error:
        raise ConfigError(f"--listen {listen} must be like 0.0.0.0:50443.") from error


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return False


def is_local(host: str) -> bool:
    return host == "localhost" or is_loopback(host)


def identity_of(service: str) -> str:
    """Replicas are reached by address, so each proves its service instead of a host name."""
    return f"{service}.cutwatch.internal"
