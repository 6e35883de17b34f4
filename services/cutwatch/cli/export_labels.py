"""`cutwatch export-labels`: what people have labelled, as a data set."""

import asyncio
import tempfile
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

import grpc

from cutwatch.cli.printing import stderr
from cutwatch.client import AsyncClient, CutwatchError, RefusedError
from cutwatch.client.floor import Choice
from cutwatch.client.sheets import MEASUREMENTS
from cutwatch.recordings.datasets import BAD, GOOD, LABEL
from cutwatch.runtime.bundles import check_free
from cutwatch.training.labelled import LabelledSet
from cutwatch.v1.decision_pb2 import ALARM_KIND_ANOMALY
from cutwatch.v1.floor_pb2 import StoredAlarm, StoredCut


def run(out: Path, gateway: str, tls: Path | None, machines: str, since: datetime | None) -> None:
    check_free(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".partial-") as draft:
        (folder := Path(draft, "set")).mkdir()
        data_set = LabelledSet(folder)
        lost = asyncio.run(_fill(data_set, gateway, tls, machines, since))
        if lost:
            stderr.print(f"Left out, since their signal is no longer kept: {', '.join(lost)}.")
        if not data_set.rows:
            raise CutwatchError(
                "No alarm or cut has both a label and its signal; label some first."
            )
        data_set.finish()
        folder.replace(out)
    rows = data_set.rows
    counts = {name: sum(row[LABEL] == name for row in rows) for name in (GOOD, BAD)}
    counts |= {f"with {name}": sum(name in row for row in rows) for name in MEASUREMENTS}
    tally = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
    stderr.print(f"Wrote {len(rows)} recordings in {out}: {tally}.")


async def _fill(
    data_set: LabelledSet, gateway: str, tls: Path | None, machines: str, since: datetime | None
) -> list[str]:
    """Returns the ids of the events that have no signal."""
    choice = Choice(labelled=True, since=since) if since else Choice(labelled=True)
    lost = []
    async with AsyncClient(gateway, tls) as client:
        events: list[tuple[int, str, str, StoredAlarm | StoredCut]] = [
            (stored.alarm.raised_time_ns, stored.alarm.machine, stored.alarm.alarm_id, stored)
            for stored in await client.alarms(**choice)
            if stored.alarm.kind == ALARM_KIND_ANOMALY
        ]
        for cut in await client.cuts(**choice):
            events.append((cut.report.end_time_ns, cut.report.machine, cut.event_id, cut))
        for _, machine, event_id, event in sorted(events, key=lambda event: -event[0]):
            if not fnmatchcase(machine, machines):
                continue
            try:
                data_set.add(event, await client.recording(machine, event_id))
            except RefusedError as error:
                if error.code != grpc.StatusCode.NOT_FOUND:
                    raise
                lost.append(event_id)
    return lost
