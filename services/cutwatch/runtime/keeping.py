"""The configuration's `history` and `webhook`."""

from typing import Literal

from pydantic import Field, NonNegativeFloat

from cutwatch.common.settings import Settings

MB = 2**20
Kind = Literal["anomaly", "wear", "quality", "cannot_judge"]
WEBHOOK_URL = r"^https?://[^\s/]\S*$"


class Keeping(Settings):
    keep_days: float = Field(default=365, gt=0, le=36_500)
    """Older events are removed, unless they are labelled or still open."""
    recordings_mb: NonNegativeFloat = 2048
    """In the store, for the signal of alarms, unclear cuts and labelled cuts."""
    recent_cuts_mb: NonNegativeFloat = 1024
    """On each gateway's disk, for the signal of the latest other cuts."""
    buffer_mb: float = Field(default=512, ge=1)
    """On each gateway's disk, for events that wait for the store."""

    @property
    def keep_ns(self) -> int:
        return round(self.keep_days * 86_400e9)


class Webhook(Settings):
    url: str | None = Field(default=None, pattern=WEBHOOK_URL)
    """CUTWATCH_WEBHOOK_URL takes its place, for one that is a secret."""
    after_s: NonNegativeFloat = 300
    """How long an armed machine's alarm may go unacknowledged."""
    kinds: list[Kind] = ["anomaly", "wear", "quality", "cannot_judge"]
