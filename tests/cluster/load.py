"""Runs in a pod: live machines, until the file `stop` appears. Prints what each one received."""

import asyncio
import json
import sys
import time
from collections import Counter
from pathlib import Path

from cutwatch.client import AsyncClient, Decision
from cutwatch.loadtest.workloads import Reference


async def machine(client, number):
    hops, cuts, reasons, versions, slowest_s = [], [], Counter(), [], 0
    chunks = Reference().chunks(number, chunk_ms=100)
    async with client.stream(f"watched-{number}") as stream:
        start = time.monotonic() + number * 0.037

        async def send():
            sent = 0
            while not Path("stop").exists():
                sent += 1
                await asyncio.sleep(start + sent / 10 - time.monotonic())
                await stream.send(next(chunks))
            stream.finish()
            return sent

        sending = asyncio.create_task(send())
        async for output in stream.outputs():
            if isinstance(output, Decision):
                hops.append(output.hop)
                slowest_s = max(slowest_s, time.monotonic() - start - (output.hop + 1) / 10)
                reasons.update({reason.code for reason in output.reasons})
                if (version := output.message.anomaly.bundle_version) not in ("", *versions[-1:]):
                    versions.append(version)
                if output.hop == 10:
                    Path("running").touch()
            elif hasattr(output, "cut_id"):
                cuts.append([output.hops.start, output.hops.stop, output.incomplete])
    facts = {"hops": hops, "cuts": cuts, "reasons": reasons, "versions": versions}
    return facts | {"sent": await sending, "slowest_s": slowest_s}


async def main(gateway, credentials, machines):
    async with AsyncClient(gateway, credentials) as client:
        results = await asyncio.gather(*(machine(client, n) for n in range(int(machines))))
    print(json.dumps(results))


asyncio.run(main(*sys.argv[1:]))
