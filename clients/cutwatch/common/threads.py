"""For work that may hang, such as on a frozen database."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future


async def in_thread[T](work: Callable[[], T]) -> T:
    """As `asyncio.to_thread`, whose threads would keep the process from ending."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
