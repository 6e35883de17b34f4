"""Units as people write them in a table's heading."""

import re

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}
_SPELLINGS = {"sec": "s", "seconds": "s", "volt": "v", "volts": "v", "newtons": "n"}
_KNOWN = {
    *SECONDS,
    *("g", "mg", "m/s2", "m/s", "mm/s", "mm/s2", "mm/min", "m/min", "mm", "um", "m", "in"),
    *("v", "mv", "a", "ma", "w", "kw", "n", "kn", "nm", "rpm", "1/min", "hz", "khz"),
    *("pa", "bar", "db", "°c", "%", "counts"),
}
_NO_UNIT = {"", "-", "1"}
_BRACKETS = re.compile(r"(.*?)\s*(?:\[(.*)\]|\((.*)\))")


def plain(unit: str) -> str:
    """One spelling for each unit: `[µm]`, `um` and `UM` are alike."""
    text = unit.strip(" []()").casefold().translate(str.maketrans("μ²", "u2", "^"))
    return "" if text in _NO_UNIT else _SPELLINGS.get(text, text)


def is_unit(text: str) -> bool:
    return plain(text) in _KNOWN or not plain(text) or text[:1] + text[-1:] in ("[]", "()")


def differ(first: str, second: str) -> bool:
    """Only units that we know can be told apart from other spellings of one unit."""
    return plain(first) != plain(second) and {plain(first), plain(second)} <= _KNOWN


def split_heading(heading: str, unit: str = "") -> tuple[str, str]:
    """A name and its unit, from `force [N]`, or from `force` and the cell below it."""
    match = _BRACKETS.fullmatch(heading)
    if match and match[1] and (match[2] is not None or plain(match[3]) in _KNOWN):
        heading, unit = match[1], match[2] or match[3] or unit
    return heading, unit.strip(" []()") if plain(unit) else ""
