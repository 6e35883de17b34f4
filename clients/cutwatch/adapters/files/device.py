"""Simulated DAQ software, which writes the file that a config names."""

import contextlib
import csv
import sys
import time
from typing import IO, Any

from cutwatch.adapters import binary
from cutwatch.adapters.files.settings import STANDARD, Columns, FileSource
from cutwatch.adapters.simulation import Moment, SimulatedMachine
from cutwatch.common.settings import ConfigError


async def run(settings: FileSource, machines: dict[str, SimulatedMachine]) -> None:
    ((name, machine),) = machines.items()
    wiring, is_packed = settings.machines[name], settings.format == "packed"

    async def show(moment: Moment) -> None:
        if is_packed:
            file.buffer.write(
                binary.encode(moment.flat(wiring.blocks[0]), settings.type, settings.byte_order)
            )
        else:
            csv.writer(file).writerows(zip(*_columns(wiring, moment).values(), strict=True))
        file.flush()

    with _created(settings) as file:
        if not is_packed:
            csv.writer(file).writerow(_columns(wiring, machine.latest))
        await machine.each(show)


def _created(settings: FileSource) -> contextlib.AbstractContextManager[Any]:
    if settings.path == STANDARD:
        return contextlib.nullcontext(sys.stdout)
    path = settings.path.with_name(settings.path.name.replace("*", time.strftime("%Y%m%d-%H%M%S")))
    try:
        path.parent.mkdir(exist_ok=True)
        file: IO[str] = path.open("x", encoding=settings.encoding, newline="")
    except OSError as error:
        raise ConfigError(f"Cannot make {path}: {error.strerror}.") from None
    return file


def _columns(wiring: Columns, moment: Moment) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    length = 1
    for blocks in wiring.blocks:
        length = len(rows := moment.rows(blocks))
        indexes = range(moment.number * length, (moment.number + 1) * length)
        columns[blocks.time or "time"] = [f"{index / moment.rate_hz:.6f}" for index in indexes]
        columns |= {blocks.counter: list(indexes)} if blocks.counter else {}
        texts = [[f"{x:.9g}" for x in column] for column in rows.T.tolist()]
        columns |= dict(zip(blocks.addresses, texts, strict=True))
    return columns | {tag.at: [value] * length for tag, value in moment.values(wiring)}
