"""JSON and packed messages. Each machine has its own connection, and so its own last will."""

import asyncio
import contextlib
import json
import time
from functools import partial
from typing import Any

import aiomqtt

from cutwatch.adapters import binary
from cutwatch.adapters.blocks import BlockInput, counter_of, side_by_side
from cutwatch.adapters.messages import Mailbox, as_json
from cutwatch.adapters.mqtt.broker import connected, subscribe
from cutwatch.adapters.mqtt.settings import Mqtt, TopicBlocks
from cutwatch.adapters.port import Link, Port
from cutwatch.adapters.tags import TagInput
from cutwatch.adapters.troubles import WiringError
from cutwatch.adapters.verdict import unjudged
from cutwatch.v1.decision_pb2 import REASON_CODE_ADAPTER_STOPPED

MAX_MESSAGE_BYTES = 16 * 2**20


def links(settings: Mqtt, ports: dict[str, Port]) -> list[Link]:
    made = []
    for machine, port in ports.items():
        prefix = settings.machines[machine].outputs if port.may_write else None
        mailbox = Mailbox(port, "changes") if prefix else None
        made.append(Link(partial(_run, settings, port, prefix, mailbox), [port]))
    return made


async def _run(settings: Mqtt, port: Port, prefix: str | None, mailbox: Mailbox | None) -> None:
    last_words = unjudged(port.machine.name, REASON_CODE_ADAPTER_STOPPED, "the adapter is gone")
    will = aiomqtt.Will(f"{prefix}/decision", as_json(last_words), qos=1) if prefix else None
    inputs: list[BlockInput | TagInput] = [*port.sources, *port.tags]
    async with connected(settings, will) as client, asyncio.TaskGroup() as tasks:
        await subscribe(client, sorted({each.settings.at for each in inputs}))
        port.link.clear()
        for tag in port.tags:
            tag.heard_s = time.monotonic()  # while we were away, it was not quiet but unheard
        tasks.create_task(port.expire_channels())
        if prefix and mailbox:
            tasks.create_task(_publish(client, port, prefix, mailbox))
        async for message in client.messages:
            for each in inputs:
                # What the broker has retained is of any age. Context holds until it changes.
                is_context = isinstance(each, TagInput) and each.section == "context"
                if each.settings.at == message.topic.value and (is_context or not message.retain):
                    _take(each, message.payload)


def _take(each: BlockInput | TagInput, payload: bytes) -> None:
    if isinstance(each, BlockInput):
        with each.guarded():
            _take_block(each, payload)
    elif not (field := each.settings.field):
        text = payload[:MAX_MESSAGE_BYTES].decode("utf-8-sig", "replace").strip()
        each.push(text[1:-1] if text[:1] == text[-1:] == '"' else None if text == "null" else text)
    else:
        try:
            # A message may carry only the fields that have changed.
            with contextlib.suppress(KeyError):
                each.push(_field(_parsed(payload), field))
        except WiringError as error:
            each.fail(str(error))


def _take_block(source: BlockInput, payload: bytes) -> None:
    settings: TopicBlocks = source.settings
    if len(payload) > MAX_MESSAGE_BYTES:
        raise WiringError(f"a message is larger than {MAX_MESSAGE_BYTES} bytes")
    if settings.format == "packed":
        if len(payload) < (size := binary.size_of(settings.counter_type)):
            raise WiringError("a message is shorter than its counter")
        counter = binary.decode(payload[:size], settings.counter_type, settings.byte_order).item()
        rows = source.rows_of(binary.decode(payload[size:], settings.type, settings.byte_order))
        return source.take(rows, counter)
    try:
        content = _parsed(payload)
        if isinstance(settings.channels, dict):
            rows = side_by_side([_field(content, name) for name in settings.addresses])
        else:
            rows = source.rows_of(_field(content, settings.samples))
        return source.take(rows, counter_of(_field(content, settings.counter)))
    except KeyError as error:
        raise WiringError(f"a message has no field {error.args[0]}") from None


def _parsed(payload: bytes) -> Any:
    try:
        return json.loads(payload[:MAX_MESSAGE_BYTES])
    except ValueError, RecursionError:
        raise WiringError("a message is not JSON") from None


def _field(content: Any, path: str) -> Any:
    if isinstance(content, dict) and path in content:
        return content[path]
    name, dot, rest = path.partition(".")
    if not (dot and isinstance(content, dict) and name in content):
        raise KeyError(path)
    return _field(content[name], rest)


async def _publish(client: aiomqtt.Client, port: Port, prefix: str, mailbox: Mailbox) -> None:
    """Nothing is retained, so that no one is handed an old OK."""
    async with contextlib.aclosing(port.changes()) as changes:
        async for _ in changes:
            for output in mailbox.due():
                kind = output.WhichOneof("kind") or ""
                # A decision that a broker keeps for an absent client would come as if current.
                qos = 0 if kind == "decision" else 1
                await client.publish(f"{prefix}/{kind}", as_json(getattr(output, kind)), qos)
                mailbox.sent([output])
