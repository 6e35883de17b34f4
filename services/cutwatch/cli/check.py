"""`cutwatch check`: what a gateway serves, and whether each profile gets its verdicts."""

import asyncio
import hashlib
import sys
import time
from pathlib import Path

import numpy as np
from google.protobuf.json_format import MessageToDict

from cutwatch.cli.printing import print_json, stderr, stdout
from cutwatch.client import AsyncClient, CutwatchError
from cutwatch.common.settings import read_file
from cutwatch.v1.gateway_pb2 import GetStatusResponse, Machine

RETRY_PAUSE_S = 1
PROBE_HOPS = 2
PROBE_RETRY_S = 2
# Noise well above any sensor's floor, since a dead channel is sent to no network.
PROBE_LEVEL = 1e6


def run(gateway: str, tls: Path | None, config: Path | None, wait_s: float, as_json: bool) -> None:
    sha256 = hashlib.sha256(read_file(config)).hexdigest() if config else ""
    status, problems = asyncio.run(_until_sound(gateway, tls, sha256, time.monotonic() + wait_s))
    if as_json:
        content = MessageToDict(status, always_print_fields_with_no_presence=True)
        print_json(content | {"problems": problems})
    else:
        _show(status)
    for problem in problems:
        stderr.print(f"Problem: {problem}")
    if problems:
        sys.exit(1)


async def _until_sound(
    gateway: str, tls: Path | None, sha256: str, end_s: float
) -> tuple[GetStatusResponse, list[str]]:
    while True:
        try:
            async with AsyncClient(gateway, tls) as client:
                status = await client.status()
                problems = _problems_in(status, sha256) or await _probe_all(client)
            if not problems or time.monotonic() > end_s:
                return status, problems
        except CutwatchError:
            if time.monotonic() > end_s:
                raise
        await asyncio.sleep(RETRY_PAUSE_S)


def _problems_in(status: GetStatusResponse, sha256: str) -> list[str]:
    problems = [
        f"{service.name} has no replica that takes work."
        for service in status.services
        if not any(replica.takes_work for replica in service.replicas)
    ]
    if status.store_error:
        problems.append(status.store_error)
    if status.config_error:
        problems.append(f"The newest configuration is refused: {status.config_error}")
    elif sha256 and sha256 != status.config_sha256:
        problems.append("The gateway serves another configuration than the one given.")
    return problems


async def _probe_all(client: AsyncClient) -> list[str]:
    by_profile = {machine.profile: machine for machine in await client.machines()}
    return [problem for machine in by_profile.values() for problem in await _probe(client, machine)]


async def _probe(client: AsyncClient, machine: Machine) -> list[str]:
    """Replays noise, which touches no machine. Only a service's failure to judge it counts."""
    name, rng = machine.name.replace("*", "check"), np.random.default_rng(0)
    async with client.stream(name, replay=True, retry_for_s=PROBE_RETRY_S) as stream:
        seconds = (stream.first_hop + PROBE_HOPS) * stream.hop_s
        counts = {channel.name: int(seconds * channel.rate_hz) + 1 for channel in stream.channels}
        await stream.send({name: rng.normal(0, PROBE_LEVEL, n) for name, n in counts.items()})
        stream.finish()
        decisions = [decision async for decision in stream.decisions()]
    failures = {r.text for d in decisions for r in d.reasons if r.code.startswith("SERVICE_")}
    if not decisions:
        failures.add("no decision came")
    return [f"Profile {machine.profile}: {text}." for text in sorted(failures)]


def _show(status: GetStatusResponse) -> None:
    for profile in status.profiles:
        bundles = [f"{kind} {version}" for kind, version in sorted(profile.bundles.items())]
        bundles += [
            f"{kind} {version} in shadow" for kind, version in sorted(profile.shadows.items())
        ]
        stdout.print(f"{profile.name:<22}{', '.join(bundles) or 'no bundle'}")
    for service in status.services:
        replicas = [
            f"{replica.address} ({replica.jobs} jobs{'' if replica.takes_work else ', gets none'})"
            for replica in service.replicas
        ]
        stdout.print(f"{service.name:<22}{', '.join(replicas) or 'no replica'}")
    stdout.print(
        f"Gateways: {status.gateways}. Streams on this one: {status.streams}, "
        f"of which {status.outdated_streams} use an earlier configuration."
    )
