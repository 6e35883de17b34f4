"""Ctrl-C and SIGTERM."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from typing import Any

INTERRUPTED = 130


def run_until_stopped(
    work: Coroutine[Any, Any, None], loop: Callable[[], asyncio.AbstractEventLoop] | None = None
) -> bool:
    """Run `work`, and let it clean up after Ctrl-C or SIGTERM. False if it was stopped so."""

    async def stoppable() -> bool:
        task = asyncio.create_task(work)

        def stop() -> None:
            if not task.cancelling():  # a second Ctrl-C must not cut the clean-up short
                task.cancel()

        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop)
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
        return not task.cancelled()

    try:
        with asyncio.Runner(loop_factory=loop) as runner:
            return runner.run(stoppable())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
