"""A real adapter process, and a signal in real time to feed it."""

import asyncio
import json
import threading
import time
from collections import deque

import numpy as np
import yaml

from cutwatch.client import AsyncClient
from cutwatch.client.packing import unpack
from cutwatch.simulator.signals import CHANNELS
from tests.support.live import GOOD_CUT
from tests.support.processes import Running, cutwatch, wait_for

LATHE = list(CHANNELS)
# Idle, and no two blocks in a row alike.
AT_REST = GOOD_CUT[:400]


def write_config(folder, gateway, connections, **settings):
    """A busy test machine must not look like a source that has failed."""
    content = {"gateway": gateway, "stale_after_s": 4, "connections": connections} | settings
    (path := folder / "adapter.yaml").write_text(yaml.safe_dump(content))
    return path


def check(path, seconds=1.5, tries=5):
    """On a busy machine, our own devices fall behind and catch up. Then it looks again."""
    done = cutwatch("adapter", path, "--check", "--json", f"--seconds={seconds}", check=False)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert found and bool(done.returncode) == any(each["problems"] for each in found), done.stderr
    is_uneven = any(words in done.stdout for words in ("they come at", "were lost", "s apart"))
    return check(path, seconds, tries - 1) if is_uneven and tries > 1 else found


class Adapter(Running):
    """It also writes every result to a file of JSON lines."""

    def __init__(self, folder, gateway, connections, *options, **settings):
        self._results = folder / "results.jsonl"
        machines = {name: {} for each in connections.values() for name in each["machines"]}
        log = {"protocol": "jsonl", "path": self._results.name, "decisions": "all"}
        connections = connections | {"log": log | {"machines": machines}}
        self.config = write_config(folder, gateway, connections, **settings)
        super().__init__(folder / "adapter.log", "adapter", self.config, *options)

    def results(self, kind, machine=None):
        assert self.process.poll() in (None, 0), self.log
        lines = self._results.read_text().split("\n")[:-1] if self._results.exists() else []
        found = [json.loads(line)[kind] for line in lines if line.startswith(f'{{"{kind}"')]
        return [each for each in found if machine in (None, each["machine"])]

    def decisions(self, machine=None):
        """The gateway's, and not the adapter's own."""
        return [each for each in self.results("decision", machine) if each["streamId"]]

    def wait_until_listening(self, machine=None):
        said = lambda: [d["reasons"][0]["text"] for d in self.results("decision", machine)]  # noqa: E731
        wait_for(lambda: "no samples come" in said())

    def wait_for_ok(self, machine=None):
        """For one that is made from now on."""
        since_ns = time.time_ns()
        return wait_for(
            lambda: [
                each
                for each in self.decisions(machine)
                if each["status"] == "STATUS_OK" and int(each["timeNs"]) > since_ns
            ]
        )[-1]


def codes_in(decision):
    return {reason["code"].removeprefix("REASON_CODE_") for reason in decision["reasons"]}


class Pump:
    """Calls `send(number, rows)` ten times a second. Without `resting`, it ends with its signal."""

    def __init__(self, send, signal=(), resting=AT_REST, length=100, first=1):
        self._send, self.resting, self._length = send, resting, length
        self._blocks, self._stopped = deque(), threading.Event()
        self.number, self.sent = first, []
        self.play(signal)
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()

    def play(self, signal):
        ends = range(self._length, len(signal) + 1, self._length)
        self._blocks += [signal[end - self._length : end] for end in ends]

    def wait(self):
        self._thread.join()

    def _run(self):
        due_s = time.monotonic()
        while not self._stopped.wait((due_s := due_s + 0.1) - time.monotonic()):
            if not self._blocks:
                if self.resting is None:
                    return
                self.play(self.resting)
            self.sent.append(self._blocks.popleft())
            self._send(self.number, self.sent[-1])
            self.number += 1


def received(gateway, machine, hops):
    """The samples of the machine's next hops, as the gateway has them: a list for each rate."""

    async def follow():
        found = []
        async with AsyncClient(gateway) as client, asyncio.timeout(60):
            responses = client.follow(machine, with_samples=True)
            while len(found) < hops:
                if blocks := (await anext(responses)).samples.blocks:
                    found.append([unpack(block.samples, block.channel_count) for block in blocks])
            await responses.aclose()
        await asyncio.sleep(0.01)  # for gRPC to finish with this loop
        return [np.concatenate(rate) for rate in zip(*found, strict=True)]

    return asyncio.run(follow())


def is_stretch_of(rows, whole):
    starts = np.flatnonzero((whole == rows[0]).all(axis=1))
    return any(np.array_equal(whole[start : start + len(rows)], rows) for start in starts)
