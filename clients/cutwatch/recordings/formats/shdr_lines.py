"""One line of MTConnect's SHDR, in a log or on a connection."""

from collections.abc import Iterator
from datetime import UTC, datetime

from cutwatch.recordings.delimited import is_number

UNAVAILABLE = "UNAVAILABLE"
CONDITION_LEVELS = ("normal", "warning", "fault", "unavailable")


def time_of(stamp: str) -> datetime:
    time = datetime.fromisoformat(stamp.partition("@")[0])
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def items_in(fields: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each name with its fields: one value, `count|rate|values`, or the five of a condition."""
    name, *rest = fields or [""]
    if len(rest) == 3 and rest[0].isdecimal() and (not rest[1] or is_number(rest[1])):
        if len(rest[2].split()) != int(rest[0]):
            raise ValueError("a time series has not the count that it states")
        yield name, rest
    elif len(rest) == 2 or _is_condition(rest):  # the first is a message, with its code
        yield name, rest
    elif name and len(rest) % 2:
        yield from ((key, [value]) for key, value in zip(fields[::2], fields[1::2], strict=True))
    else:
        raise ValueError("a name has no value")


def _is_condition(fields: list[str]) -> bool:
    """Level, code, severity, qualifier and text, which three pairs of name and value are not."""
    return (
        len(fields) == 5
        and fields[0].casefold() in CONDITION_LEVELS
        and fields[3].casefold() in ("", "high", "low")
    )
