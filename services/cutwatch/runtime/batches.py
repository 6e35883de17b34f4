"""Answers one batch, so that a job that fails takes no other with it."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from cutwatch.runtime.catalog import Service
from cutwatch.runtime.engines import RuntimeDownError

log = logging.getLogger(__name__)

Handler = Callable[[Sequence[Any]], Sequence[Any]]


def answer(service: Service, handler: Handler, jobs: Sequence[Any]) -> Any:
    started_ns = time.monotonic_ns()
    response = service.response_type()
    if jobs:
        _add_results(response, handler, jobs[:])
    response.compute_us = (time.monotonic_ns() - started_ns) // 1000
    return response


def _add_results(response: Any, handler: Handler, jobs: Sequence[Any]) -> None:
    try:
        results = handler(jobs)
    except Exception as error:
        if len(jobs) == 1 or isinstance(error, RuntimeDownError):
            log.warning("A job failed: %r", error)
            for _ in jobs:
                response.results.add(error=str(error) or type(error).__name__)
            return
        # One machine's bad input must not fail the others in its batch.
        for job in jobs:
            _add_results(response, handler, [job])
    else:
        for result in results:
            response.results.add().CopyFrom(result)
