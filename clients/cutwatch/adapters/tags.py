"""One value that a connection reads."""

import time
from collections.abc import Callable
from typing import Any

from cutwatch.adapters import values
from cutwatch.adapters.settings import MAX_LABEL_CHARS, Section
from cutwatch.adapters.timeline import Held
from cutwatch.adapters.troubles import Trouble
from cutwatch.adapters.values import Value

# An older stamp, or one in the future, is of a clock that is wrong or has stepped.
BELIEVED_FOR_S = 10
QUIET_S = 3


def _as_label(value: Value) -> str:
    if len(text := values.as_text(value)) > MAX_LABEL_CHARS:
        raise ValueError(f"is longer than {MAX_LABEL_CHARS} characters")
    return text


def _converter(section: Section, name: str) -> Callable[[Value], Any]:
    if section == "channels" or name.endswith("_percent"):
        return values.as_number
    if name == "execution":
        return values.as_execution
    return values.as_flag if name == "cutting" else _as_label


class TagInput:
    def __init__(self, subject: str, section: Section, name: str, settings: Any) -> None:
        self.section, self.name, self.settings = section, name, settings
        self.trouble = Trouble(f"{subject}: {name} at {settings}")
        self.held = Held()
        self.value: Any = None
        self.shown = ""
        self.heard_s = self.changed_s = self.known_s = -float("inf")
        self.on_change: Callable[[], None] = lambda: None
        self.is_bit_command = section == "commands" and name != "replaced_tool"
        self._convert = values.as_flag if self.is_bit_command else _converter(section, name)
        # YAML reads a bare `off` as false.
        self._map = {
            values.as_text(key): "off" if name == "execution" and meant is False else meant
            for key, meant in settings.map.items()
        }

    def take(self, raw: object, stamp_s: float | None = None) -> None:
        """None is a value that the device calls unknown. `stamp_s` is its Unix time."""
        self.heard_s = now_s = time.monotonic()
        if raw is None:
            self.trouble.clear()
            return self.forget()
        if not isinstance(raw, Value):
            return self.fail("it is not a single number or text")
        meant = self._map.get(values.as_text(raw), raw) if self._map else raw
        try:
            value = self._convert(meant)
        except ValueError as error:
            return self.fail(f"{str(raw)[:40]!r} {error}")
        self.trouble.clear()
        if value != self.value:
            age_s = 0 if stamp_s is None else time.time() - stamp_s
            self.shown = values.as_text(meant)
            self._change(value, now_s - age_s if 0 < age_s < BELIEVED_FOR_S else now_s)
        return None

    def pulse(self, raw: object) -> None:
        """For a message that is only ever sent as a command."""
        for value in (False, raw, False) if self.is_bit_command else (raw,):
            self.take(value)

    def push(self, raw: object) -> None:
        """A button may send only `true`, but a stuck bit that is sent again must not act."""
        if self.is_bit_command and time.monotonic() - self.heard_s > QUIET_S:
            self.take(False)
        self.take(raw)

    def fail(self, text: str) -> None:
        self.trouble.set(text)
        self.forget()

    def forget(self) -> None:
        if self.value is not None:
            self.shown = ""
            self._change(None, time.monotonic())

    def _change(self, value: Any, time_s: float) -> None:
        if self.value is None:
            self.known_s = time_s
        self.value, self.changed_s = value, time.monotonic()
        if self.section in ("channels", "context"):
            self.held.set(value, time_s)
        self.on_change()
