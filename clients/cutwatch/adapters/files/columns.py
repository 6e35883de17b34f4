"""Which columns of a table a config means."""

from cutwatch.adapters.files.settings import ColumnBlocks
from cutwatch.adapters.troubles import WiringError
from cutwatch.recordings.formats.text_layout import TextLayout
from cutwatch.recordings.headings import clock_unit


def place_of(name: str, layout: TextLayout) -> int:
    names = [each.casefold() for each in layout.names]
    if layout.named and names.count(name.casefold()) == 1:
        return names.index(name.casefold())
    if name.isdecimal() and 0 < int(name) <= len(names):
        return int(name) - 1
    there = ", ".join(layout.names) if layout.named else f"1 to {len(names)}"
    raise WiringError(f"no one column is named {name}; the columns are {there}")


def _clocks(layout: TextLayout) -> list[int]:
    columns = enumerate(zip(layout.names, layout.kinds, strict=True))
    return [at for at, (name, kind) in columns if kind == "time" or clock_unit(name) is not None]


def channel_places(blocks: ColumnBlocks, layout: TextLayout) -> list[int]:
    numbers = [at for at, kind in enumerate(layout.kinds) if kind == "number"]
    numbers = [at for at in numbers if at not in _clocks(layout)]
    is_in_order = not layout.named and isinstance(blocks.channels, list)
    if is_in_order and len(numbers) == len(blocks.channels):
        return numbers
    return [place_of(name, layout) for name in blocks.addresses]


def clock_place(blocks: ColumnBlocks, layout: TextLayout) -> int | None:
    """Of the counter, or else of the times."""
    if chosen := blocks.counter or blocks.time:
        return place_of(chosen, layout)
    return None if blocks.time is False else next(iter(_clocks(layout)), None)
