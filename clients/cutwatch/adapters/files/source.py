"""For DAQ software that only writes files."""

import asyncio
import contextlib
from functools import partial

from cutwatch.adapters import binary
from cutwatch.adapters.files.growing import Missing, Opening, pieces_of
from cutwatch.adapters.files.settings import STANDARD, FileSource
from cutwatch.adapters.files.table import Table
from cutwatch.adapters.port import NOT_YET, Link, Port
from cutwatch.adapters.troubles import WiringError
from cutwatch.common.settings import ConfigError


def links(settings: FileSource, ports: dict[str, Port]) -> list[Link]:
    return [Link(partial(_run, settings, port), [port]) for port in ports.values()]


class _Packed:
    def __init__(self, settings: FileSource, port: Port) -> None:
        self._settings, (self._source,) = settings, port.sources
        self._row_bytes = len(self._source.channels) * binary.size_of(settings.type)

    def begin(self, opening: Opening) -> None:
        self._unwanted, self._rest = -opening.old_bytes % self._row_bytes, b""
        self._source.interrupt()

    def take(self, data: bytes) -> None:
        data, self._unwanted = (
            self._rest + data[self._unwanted :],
            max(0, self._unwanted - len(data)),
        )
        whole = len(data) - len(data) % self._row_bytes
        values = binary.decode(data[:whole], self._settings.type, self._settings.byte_order)
        self._rest = data[whole:]
        self._source.take(self._source.rows_of(values))


async def _run(settings: FileSource, port: Port) -> None:
    reader = _Packed(settings, port) if settings.format == "packed" else Table(settings, port)
    port.link.text = port.link.text.replace(NOT_YET, "nothing has been added to it")
    async with (
        contextlib.aclosing(pieces_of(settings.path)) as pieces,
        asyncio.TaskGroup() as tasks,
    ):
        tasks.create_task(port.expire_channels())
        async for piece in pieces:
            if isinstance(piece, Missing):
                port.lose(f"there is no file {settings.path}")
            elif isinstance(piece, Opening):
                reader.begin(piece)
            else:
                try:
                    reader.take(piece)
                except WiringError as error:
                    if settings.path == STANDARD:  # its header will not come again
                        raise ConfigError(f"Standard input: {error}.") from None
                    raise
                port.link.clear()
