"""What the page and a store in trouble cost the gateway, and how fast a long history is read."""

import asyncio
import contextlib
import re
import shutil
import sqlite3
import tempfile
import time
from functools import partial
from pathlib import Path

import aiohttp
import numpy as np
from playwright.async_api import async_playwright

from benchmarks.race.trials import print_row, run, trial
from cutwatch.client import AsyncClient
from cutwatch.demo import CONFIG
from cutwatch.runtime.catalog import GATEWAY
from cutwatch.store import writing
from cutwatch.store.database import FILE, Database
from cutwatch.v1.store_pb2 import Entry
from tests.support.postgres import Postgres
from tests.support.processes import Up

MACHINES, ROUNDS, SECONDS = 100, 3, 12
HISTORIES = (1000, 1_000_000)


async def compare(up, conditions):
    """In turns, so that a change in the machine's own speed meets every condition."""
    figures = {name: [] for name in conditions}
    async with AsyncClient(up.gateway) as client:
        server = (lambda number: client.stream(f"reference-{number}"), up.usage())
        await trial(server, MACHINES, 3, warm_up_s=0)
        for _ in range(ROUNDS):
            for name, condition in conditions.items():
                async with condition():
                    summary = await trial(server, MACHINES, SECONDS, warm_up_s=3)
                assert not summary.missing and not summary.unjudged
                cpu_ms = (
                    1000 * SECONDS * summary.servers.cores_by_service[GATEWAY] / summary.decisions
                )
                figures[name].append((cpu_ms, summary.p50_ms, summary.p99_ms))
    medians = {name: np.median(rounds, axis=0) for name, rounds in figures.items()}
    for name, row in medians.items():
        ratios = row / next(iter(medians.values()))
        print_row(name, *(f"{ms:.3g} ms ({x:.2f}x)" for ms, x in zip(row, ratios, strict=True)))


@contextlib.asynccontextmanager
async def requested(url, person, machine="reference-1"):
    """A browser takes CPU from the services, whose batches then grow and hide the page's cost."""

    async def poll(every_s, request, path, **options):
        while True:
            await (await request(f"/api/{path}", **options)).read()
            await asyncio.sleep(every_s)

    async def follow():
        async for _ in (await session.get(f"/api/live?machine={machine}")).content.iter_any():
            pass

    jar = aiohttp.CookieJar(unsafe=True)  # which lets it keep a cookie of 127.0.0.1
    async with aiohttp.ClientSession(url, cookie_jar=jar, raise_for_status=True) as session:
        await session.post("/api/sign-in", json=person)
        polls = [
            poll(1, session.get, "overview"),
            poll(1, session.post, "call/GetMachineState", json={"machine": machine}),
            poll(1.5, session.post, "call/ListCuts", json={"filter": {"machine": machine}}),
        ]
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(work) for work in (follow(), *polls)]
            yield
            for task in tasks:
                task.cancel()


async def compare_pages():
    with tempfile.TemporaryDirectory() as folder, Up(Path(folder, "log"), CONFIG) as up:
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
            context, url = await browser.new_context(), up.addresses["page"]
            person = {"name": "viewer", "password": re.search(r"password is (\S+)", up.log)[1]}
            await context.request.post(f"{url}/api/sign-in", data=person)

            @contextlib.asynccontextmanager
            async def opened(path, proof):
                await (page := await context.new_page()).goto(f"{url}/#/{path}")
                yield
                assert await page.locator(proof).count()
                await page.close()

            conditions = {
                "No page open": contextlib.nullcontext,
                "Both views' requests, with no browser": lambda: requested(url, person),
                "All machines, in Chromium": lambda: opened("", f".tile:nth-child({MACHINES})"),
                "One machine, in Chromium": lambda: opened(
                    "machine/reference-1", ".latency progress"
                ),
            }
            await compare(up, conditions)


async def compare_stores():
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:

        @contextlib.asynccontextmanager
        async def during(trouble):
            with trouble():
                yield

        with Up(Path(folder, "log"), CONFIG, {"CUTWATCH_STORE": postgres.new_database()}) as up:
            conditions = {
                "PostgreSQL": contextlib.nullcontext,
                "Frozen": lambda: during(postgres.frozen),
                "Stopped": lambda: during(postgres.stopped),
            }
            await compare(up, conditions)


def fill(file, cuts):
    """Of 100 machines, with ten cuts to a part."""
    heads = [{"name": name, "probabilities": dict.fromkeys("abcde", 0.2)} for name in "xyz"]
    entry = Entry(revised_ns=time.time_ns(), cut={"final": True, "quality": {"heads": heads}})

    def made(number):
        entry.machine = entry.cut.machine = f"reference-{number % 100}"
        entry.cut.cut_id, entry.cut.end_time_ns = f"cut-{number}", number
        entry.cut.context.part = f"part-{number // 10}"
        return entry.SerializeToString()

    with contextlib.closing(Database(file)) as store:
        for start in range(0, cuts, 10_000):
            with store.transaction(writes=True) as connection:
                writing.write(connection, map(made, range(start, min(cuts, start + 10_000))), "")


async def median_ms(call):
    times = []
    for _ in range(21):
        started = time.perf_counter()
        await call()
        times.append(1000 * (time.perf_counter() - started))
    return np.median(times)


async def read_bare(connection, where):
    return connection.execute(f"SELECT entry FROM cuts {where}").fetchall()


async def compare_queries():
    """The peer is SQLite itself, in this process, on the same rows."""
    queries = {
        "A part's 10 cuts": ({"part": "part-7"}, "WHERE part = 'part-7'"),
        "A machine's latest 10": (
            {"machine": "reference-7", "limit": 10},
            "WHERE machine = 'reference-7' ORDER BY time_ns DESC LIMIT 10",
        ),
        "All labelled cuts": (
            {"labelled": True},
            "WHERE (machine, id) IN (SELECT machine, id FROM labels)",
        ),
    }
    cells = {name: [] for name in queries}
    for cuts in HISTORIES:
        with tempfile.TemporaryDirectory() as folder:
            (state := Path(folder, "state")).mkdir()
            fill(state / FILE, cuts)
            bare = sqlite3.connect(state / FILE)
            with Up(Path(folder, "log"), CONFIG, {"CUTWATCH_STATE": str(state)}) as up:
                async with AsyncClient(up.gateway) as client:
                    await client.label("reference-7", "cut-7", "someone", vb_mm=0.1)
                    for name, (choice, where) in queries.items():
                        ours = await median_ms(partial(client.cuts, **choice))
                        theirs = await median_ms(partial(read_bare, bare, where))
                        cells[name].append(f"{ours:.1f} ms ({ours / theirs:.0f}x)")
    print_row("Query", *(f"{cuts:,} cuts" for cuts in HISTORIES))
    for name, row in cells.items():
        print_row(name, *row)


if __name__ == "__main__":
    print_row(f"{MACHINES} machines", "The gateway's CPU a decision", "p50", "p99")
    run(compare_pages)
    run(compare_stores)
    run(compare_queries)
