"""What is known of one machine, in a form that can be merged.

Facts come from the stream, the API, the store and a client's checkpoint, in any order. Of two under
one key the later revised holds, so nothing has to wait for the store.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

from cutwatch.runtime import limits
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.checkpoint_pb2 import Checkpoint
from cutwatch.v1.store_pb2 import Entry, Fact

Save = Callable[[Entry], None]
NOTHING = Fact()


class Facts:
    def __init__(
        self, machine: str, save: Save | None, on_alarm: Callable[[pb.Alarm], None]
    ) -> None:
        self.machine, self._save, self._on_alarm = machine, save, on_alarm
        self._facts: dict[str, Fact] = {}
        self._packed: bytes | None = None
        self.open_alarms: dict[str, pb.Alarm] = {}
        """By key."""

    def __iter__(self) -> Iterator[Fact]:
        return iter(self._facts.values())

    def get(self, key: str) -> Fact:
        """Not to be edited. An empty one if there is none."""
        return self._facts.get(key, NOTHING)

    def put(self, key: str, **kind: Any) -> None:
        revised_ns = max(time.time_ns(), self.get(key).revised_ns + 1)
        self.merge(Fact(key=key, revised_ns=revised_ns, **kind), is_stored=False)

    def merge(self, fact: Fact, is_stored: bool) -> None:
        held = self.get(fact.key)
        earlier, later = (held, fact) if fact.revised_ns > held.revised_ns else (fact, held)
        if is_open(earlier.alarm) and earlier.alarm.alarm_id != later.alarm.alarm_id:
            self._supersede(earlier)
        if later is held:
            return
        self._facts.pop(fact.key, None)
        self._facts[fact.key], self._packed = fact, None
        if not is_stored:
            self.save(fact.revised_ns, fact=fact)
        if fact.HasField("alarm"):
            self._take_alarm(fact, is_stored)
        if len(self._facts) > limits.MAX_FACTS:
            self._forget_oldest()

    def save(self, revised_ns: int, **kind: Any) -> None:
        if self._save:
            self._save(Entry(machine=self.machine, revised_ns=revised_ns, **kind))

    def packed(self) -> bytes:
        """As a part of a checkpoint."""
        if self._packed is None:
            self._packed = Checkpoint(facts=self._facts.values()).SerializeToString()
        return self._packed

    def _take_alarm(self, fact: Fact, is_stored: bool) -> None:
        self.open_alarms.pop(fact.key, None)
        if is_open(fact.alarm):
            self.open_alarms[fact.key] = fact.alarm
        if not is_stored:
            self.save(fact.revised_ns, alarm=fact.alarm)
        self._on_alarm(fact.alarm)

    def _supersede(self, fact: Fact) -> None:
        """Closes its row in the store, unless that has a later revision, as it mostly has."""
        self.save(fact.revised_ns + 1, alarm=revised(fact.alarm, state=pb.ALARM_STATE_CLEARED))

    def _forget_oldest(self) -> None:
        """Only tools and warnings can be many, and only their keys have a slash."""
        oldest = self._facts.pop(next(key for key in self._facts if "/" in key))
        if self.open_alarms.pop(oldest.key, None):
            self._supersede(oldest)


def is_open(alarm: pb.Alarm) -> bool:
    return alarm.state not in (pb.ALARM_STATE_UNSPECIFIED, pb.ALARM_STATE_CLEARED)


def revised(alarm: pb.Alarm, **changes: Any) -> pb.Alarm:
    """The next revision. A change to None clears the field."""
    fields: dict[str, Any] = {field.name: value for field, value in alarm.ListFields()}
    fields.update(changes, revision=alarm.revision + 1)
    return pb.Alarm(**fields)
