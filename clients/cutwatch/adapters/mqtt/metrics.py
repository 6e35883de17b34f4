"""Values as Sparkplug B metrics."""

import time
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from cutwatch.adapters.troubles import WiringError
from cutwatch.v1.sparkplug_pb2 import SparkplugMetric, SparkplugPayload

REBIRTH, BIRTH_NUMBER = "Node Control/Rebirth", "bdSeq"
SEQUENCE_WRAP = 256
INT32, INT64, DOUBLE, BOOLEAN, STRING, FLOAT_ARRAY = 3, 4, 10, 11, 12, 30
SIGNED_BITS = {1: 8, 2: 16, INT32: 32, INT64: 64}
# Little-endian, whatever the examples of version 3.0.0 show.
ARRAYS = dict(enumerate(["i1", "<i2", "<i4", "<i8", "u1", "<u2", "<u4", "<u8", "<f4", "<f8"], 22))


def parsed(payload: bytes) -> SparkplugPayload:
    try:
        return SparkplugPayload.FromString(payload)
    except DecodeError:
        raise WiringError("a message is not Sparkplug B") from None


def value_of(metric: SparkplugMetric) -> Any:
    if metric.is_null or not (field := metric.WhichOneof("value")):
        return None
    value, datatype = getattr(metric, field), metric.datatype
    if datatype in ARRAYS and field == "bytes_value":
        is_whole = len(value) % np.dtype(ARRAYS[datatype]).itemsize == 0
        return np.frombuffer(value, ARRAYS[datatype]) if is_whole else None
    if datatype in SIGNED_BITS and isinstance(value, int):
        half = 1 << SIGNED_BITS[datatype] - 1
        return (value + half) % (2 * half) - half
    return value


def metric_of(name: str, value: Any) -> SparkplugMetric:
    metric = SparkplugMetric(name=name, timestamp=time.time_ns() // 10**6)
    match value:
        case bool():
            metric.datatype, metric.boolean_value = BOOLEAN, value
        case int() if name == BIRTH_NUMBER:
            metric.datatype, metric.long_value = INT64, value
        case int():
            metric.datatype, metric.int_value = INT32, value % 2**32
        case float():
            metric.datatype, metric.double_value = DOUBLE, value
        case str():
            metric.datatype, metric.string_value = STRING, value
        case _:
            metric.datatype, metric.bytes_value = FLOAT_ARRAY, np.asarray(value, "<f4").tobytes()
    return metric


def payload_of(values: dict[str, Any], seq: int | None = None) -> bytes:
    metrics = [metric_of(name, value) for name, value in values.items()]
    stamp_ms = time.time_ns() // 10**6
    return SparkplugPayload(timestamp=stamp_ms, metrics=metrics, seq=seq).SerializeToString()
