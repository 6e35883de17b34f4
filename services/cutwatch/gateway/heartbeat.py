"""When a machine was last heard, and the warning for one that falls silent."""

import time

from cutwatch.gateway.alarms import CANNOT_JUDGE
from cutwatch.gateway.evidence import RESTING
from cutwatch.gateway.logbook import Logbook
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1 import store_pb2 as store

KEY = "activity"
QUIET_S = 1
SAVE_EVERY_S = 60
# One that another gateway has heard is known to us only by what that gateway saves.
UNHEARD_PATIENCE_S = 2.5 * SAVE_EVERY_S
SILENT = pb.Reason(code=pb.REASON_CODE_NO_SIGNAL, text="the machine has stopped sending")
ADVICE = "Check the machine's power, its data acquisition, its adapter and the network."


class Heartbeat:
    def __init__(self, logbook: Logbook) -> None:
        self._logbook = logbook
        self.latest: pb.Decision | None = None
        self._heard_s = self._saved_s = time.monotonic()
        self._is_unsaved = False

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self._heard_s

    @property
    def saved(self) -> store.Fact:
        return self._logbook.facts.get(KEY)

    def hear(self, decision: pb.Decision) -> None:
        self.latest, self._heard_s, self._is_unsaved = decision, time.monotonic(), True

    def disown(self) -> None:
        """Another gateway has the machine now."""
        self.latest, self._heard_s = None, time.monotonic()

    def _activity(self, has_ended: bool = False) -> store.Activity.ValueType:
        if self.latest is None:
            return self.saved.activity
        if self.latest.context.execution in RESTING:
            return store.ACTIVITY_RESTING
        return store.ACTIVITY_ENDED if has_ended else store.ACTIVITY_PRODUCING

    def save(self, has_ended: bool = False) -> None:
        if self.latest:
            self._logbook.facts.put(KEY, activity=self._activity(has_ended))
            self._logbook.observed.add()
        self._saved_s, self._is_unsaved = time.monotonic(), False

    def keep_saved(self) -> None:
        if self._is_unsaved and (
            self._activity() != self.saved.activity or self._heard_s - self._saved_s > SAVE_EVERY_S
        ):
            self.save()

    @property
    def is_quiet(self) -> bool:
        return self.silent_s > QUIET_S

    @property
    def is_expected(self) -> bool:
        """A client may end its stream, unless the machine is armed and so relied on."""
        activity = self.saved.activity
        return activity == store.ACTIVITY_PRODUCING or (
            activity == store.ACTIVITY_ENDED and self._logbook.arming.armed
        )

    def warn_if_overdue(self, profile: LoadedProfile) -> None:
        silent_s, patience_s = self.silent_s, profile.settings.cannot_judge_after_s
        if self.latest is None:
            silent_s = min(silent_s, time.time() - self.saved.revised_ns / 1e9)
            patience_s = max(patience_s, UNHEARD_PATIENCE_S)
        if silent_s <= patience_s + profile.layout.hop_s:
            return
        self.save()
        logbook, now_ns = self._logbook, time.time_ns()
        at = pb.Decision(
            machine=logbook.facts.machine,
            stream_id=f"silent-{now_ns // 10**6}",
            time_ns=now_ns,
            context=self.latest.context if self.latest else None,
            simulated=profile.settings.simulated,
        )
        logbook.alarms.sound(CANNOT_JUDGE, pb.ALARM_KIND_CANNOT_JUDGE, at, SILENT, ADVICE)
        logbook.facts.put(KEY, activity=store.ACTIVITY_RESTING)  # once for each silence
