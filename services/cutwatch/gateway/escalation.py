"""Posts an armed machine's alarm to the webhook, when no one has acknowledged it in time."""

import asyncio
import hashlib
import logging
import os
import re
import time
from collections.abc import Iterator
from functools import cached_property, partial

import urllib3
from google.protobuf.json_format import MessageToDict

from cutwatch.common.settings import ConfigError
from cutwatch.common.threads import in_thread
from cutwatch.common.tls import client_context
from cutwatch.gateway.machines import Machine
from cutwatch.gateway.site import Site
from cutwatch.runtime.keeping import WEBHOOK_URL
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.floor_pb2 import ACTION_KIND_ESCALATED

log = logging.getLogger(__name__)

URL_VARIABLE, TOKEN_VARIABLE = "CUTWATCH_WEBHOOK_URL", "CUTWATCH_WEBHOOK_TOKEN"
POLL_S, ANSWER_S = 0.5, 10
FIRST_PAUSE_S, LONGEST_PAUSE_S = 2, 120


class Escalator:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._secret_url = os.environ.get(URL_VARIABLE, "").strip()
        if self._secret_url and not re.fullmatch(WEBHOOK_URL, self._secret_url):
            raise ConfigError(f"{URL_VARIABLE} must be like https://HOST/PATH.")
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._retries: dict[str, tuple[float, float]] = {}
        """For each alarm that was refused: when to try again, and the pause before that."""

    async def keep_up(self) -> None:
        while True:
            await asyncio.sleep(POLL_S)
            url = self._secret_url or self._site.plant.webhook.url
            due = (
                {alarm.alarm_id: (machine, alarm) for machine, alarm in self._due()} if url else {}
            )
            self._retries = {key: retry for key, retry in self._retries.items() if key in due}
            self._site.webhook_fails = bool(self._retries)
            for machine, alarm in due.values():
                next_s, pause_s = self._retries.get(alarm.alarm_id, (0, FIRST_PAUSE_S / 2))
                is_waiting = alarm in machine.logbook.alarms.open.values()  # still, as we go on
                if url and is_waiting and time.monotonic() >= next_s:
                    await self._escalate(url, machine, alarm, min(LONGEST_PAUSE_S, 2 * pause_s))

    def _due(self) -> Iterator[tuple[Machine, pb.Alarm]]:
        webhook = self._site.plant.webhook
        kinds = [pb.AlarmKind.Value(f"ALARM_KIND_{kind.upper()}") for kind in webhook.kinds]
        before_ns = time.time_ns() - webhook.after_s * 1e9
        for machine in self._site.machines.known.values():
            for alarm in machine.logbook.alarms.open.values():
                if (
                    alarm.state == pb.ALARM_STATE_RAISED
                    and not alarm.escalated
                    and alarm.kind in kinds
                    and (arming := machine.logbook.arming).armed
                    and max(alarm.waiting_since_ns, arming.by.time_ns) <= before_ns
                    # One from display-only times goes out only if its cause is there since.
                    and (alarm.armed or alarm.active)
                    and self._site.is_ours(machine.name)
                ):
                    yield machine, alarm

    async def _escalate(self, url: str, machine: Machine, alarm: pb.Alarm, pause_s: float) -> None:
        if failure := await in_thread(partial(self._post, url, alarm)):
            if not self._retries:
                log.error("The webhook did not take %s: %s", alarm.alarm_id, failure)
            self._retries[alarm.alarm_id] = (time.monotonic() + pause_s, pause_s)
            return
        machine.logbook.alarms.note_escalated(alarm)
        by = pb.Signature(time_ns=time.time_ns())
        machine.logbook.note(ACTION_KIND_ESCALATED, alarm.alarm_id, by)
        machine.announce()

    @cached_property
    def _pool(self) -> urllib3.PoolManager:
        return urllib3.PoolManager(ssl_context=client_context())

    def _post(self, url: str, alarm: pb.Alarm) -> str:
        """Why it failed, in words that quote neither the URL nor the token."""
        key = hashlib.sha256(f"{alarm.alarm_id} {alarm.waiting_since_ns}".encode()).hexdigest()
        try:
            response = self._pool.request(
                "POST",
                url,
                json={"alarm": MessageToDict(alarm, always_print_fields_with_no_presence=True)},
                headers=self._headers | {"Idempotency-Key": key},
                timeout=ANSWER_S,
                retries=False,
                redirect=False,
                preload_content=False,
            )
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            return type(error).__name__
        response.close()
        return "" if 200 <= response.status < 300 else f"status {response.status}"
