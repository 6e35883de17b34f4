"""Where a service's replicas are: at fixed addresses, behind DNS names, or in a cluster."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from ipaddress import ip_address

from cutwatch.common.addresses import KUBERNETES, joined, split

DNS_EVERY_S = 2


async def discover(targets: Sequence[str], publish: Callable[[set[str]], None]) -> None:
    """Publishes the addresses of all targets together, whenever they change."""
    found: dict[str, set[str]] = {}

    async def follow(target: str) -> None:
        async for addresses in _addresses_of(target):
            if addresses != found.get(target):
                found[target] = addresses
                publish(set().union(*found.values()))

    await asyncio.gather(*map(follow, targets))


def _addresses_of(target: str) -> AsyncIterator[set[str]]:
    if target.startswith(KUBERNETES):
        from cutwatch.runtime.cluster import watch_endpoints  # brings the Kubernetes client

        return watch_endpoints(target)
    return _resolved(*split(target))


async def _resolved(host: str, port: int) -> AsyncIterator[set[str]]:
    while not _is_literal(host):
        try:
            records = await asyncio.to_thread(socket.getaddrinfo, host, port, 0, socket.SOCK_STREAM)
        except socket.gaierror:
            records = []
        yield {joined(str(record[4][0]), port) for record in records}
        await asyncio.sleep(DNS_EVERY_S)
    yield {joined(host, port)}


def _is_literal(host: str) -> bool:
    try:
        return bool(ip_address(host))
    except ValueError:
        return False
