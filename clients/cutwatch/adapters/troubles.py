"""What is wrong now, said once in the log."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence

from cutwatch.client.errors import CutwatchError, first_of
from cutwatch.common.settings import ConfigError

log = logging.getLogger(__name__)

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.1, 2
# One that comes and goes with each message must not fill the log.
REPEAT_AFTER_S = 30
MAX_CHARS = 300


class LinkError(CutwatchError):
    """A connection has failed, and is made again."""


class WiringError(CutwatchError):
    """The device does not have, or does not take, what the config names."""


class InputEndedError(CutwatchError):
    """Standard input has no more, so the adapter stops."""


class Trouble:
    def __init__(self, subject: str, text: str = "") -> None:
        self._subject, self.text = subject, text
        self.latest = ""
        """It stays when the trouble has passed."""
        self._logged_s, self._is_logged = -float("inf"), False

    def __bool__(self) -> bool:
        return bool(self.text)

    def __str__(self) -> str:
        return f"{self._subject}: {self.text or self.latest}"

    def set(self, text: str) -> None:
        # A device's words stay on one line.
        self.text = self.latest = "".join(c if c.isprintable() else " " for c in text[:MAX_CHARS])
        if time.monotonic() - self._logged_s > REPEAT_AFTER_S:
            log.warning("%s", self)
            self._logged_s, self._is_logged = time.monotonic(), True

    def clear(self) -> None:
        if self.text and self._is_logged:
            log.info("%s: works again", self._subject)
        self.text, self._is_logged = "", False


def words_for(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "it does not answer"
    return (str(error) or type(error).__name__).rstrip(".")


async def keep_trying(
    work: Callable[[], Awaitable[object]],
    failed: Callable[[str], None],
    errors: Sequence[type[Exception]] = (Exception,),
) -> None:
    """Until `work` returns. Only a mistake in the config, or the input's end, ends it."""
    pause_s = FIRST_PAUSE_S
    while True:
        began_s = time.monotonic()
        try:
            await work()
            return
        except tuple(errors) as error:
            if isinstance(cause := first_of(error), ConfigError | InputEndedError):
                raise cause from None
            log.debug("The cause:", exc_info=True)
            failed(words_for(cause))
        has_worked = time.monotonic() - began_s > 2 * LONGEST_PAUSE_S
        pause_s = FIRST_PAUSE_S if has_worked else min(2 * pause_s, LONGEST_PAUSE_S)
        await asyncio.sleep(pause_s)
