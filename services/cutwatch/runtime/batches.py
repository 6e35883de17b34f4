"""A service's side of the transport: one stream of batches, answered in order."""

import asyncio
import logging
import time
from collections.abc import Sequence
from typing import Any

import grpc

from cutwatch.runtime import limits
from cutwatch.runtime.catalog import Handler, Service
from cutwatch.runtime.engines import RuntimeDownError
from cutwatch.runtime.server import Listener

log = logging.getLogger(__name__)

MAX_BATCH_BYTES = 2 * limits.MAX_BLOCK_BYTES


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


async def serve_batches(service: Service, handler: Handler, port: int, slow: bool) -> None:
    async def stream(_: object, context: grpc.aio.ServicerContext[Any, Any]) -> None:
        while (request := await context.read()) is not grpc.aio.EOF:
            if slow:  # in a thread, so that health checks are still answered
                response = await asyncio.to_thread(answer, service, handler, request.jobs)
            else:
                response = answer(service, handler, request.jobs)
            await context.write(response)

    listener = Listener(service.name, service.full_name, port, MAX_BATCH_BYTES)
    method: Any = grpc.stream_stream_rpc_method_handler(
        stream, service.request_type.FromString, service.response_type.SerializeToString
    )
    listener.server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(service.full_name, {service.method_name: method})]
    )
    await listener.serve()
