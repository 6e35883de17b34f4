"""The limits that hold for an operation and a tool."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from cutwatch.runtime.bundles import NOT_CUTTING, REJECTED, Head
from cutwatch.runtime.profile import Profile
from cutwatch.v1.signal_pb2 import Context


class Tolerance(NamedTuple):
    accepted: dict[str, set[str]]
    """Quality classes, by head."""
    wear_limit_mm: float
    wear_warning_mm: float


class Tolerances:
    def __init__(self, settings: Profile, heads: Sequence[Head]) -> None:
        self._settings, self._heads = settings, heads
        self._remembered = lru_cache(maxsize=64)(self._find)
        self._only = None if settings.limits else self._find("", "", "")

    def of(self, context: Context) -> Tolerance:
        return self._only or self._remembered(context.program, context.operation, context.tool)

    def _find(self, program: str, operation: str, tool: str) -> Tolerance:
        settings = self._settings
        matching = [
            limits
            for limits in settings.limits
            if fnmatchcase(program, limits.program)
            and fnmatchcase(operation, limits.operation)
            and fnmatchcase(tool, limits.tool)
        ]
        limit_mm = next(
            (m.wear_limit_mm for m in matching if m.wear_limit_mm), settings.wear_limit_mm
        )
        own = next((m.accept for m in matching if m.accept is not None), {})
        named = {h.name: h.classes for h in self._heads} if own == "any" else settings.accept | own
        accepted = {
            head.name: {*named.get(head.name, set(head.classes) - {*REJECTED}), NOT_CUTTING}
            for head in self._heads
        }
        return Tolerance(accepted, limit_mm, limit_mm * settings.wear_warning_share)
