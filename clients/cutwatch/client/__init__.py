"""The Cutwatch SDK. It needs only grpcio, protobuf and NumPy.

`Client` and `Stream` block; they wrap `AsyncClient` and `AsyncStream`, which do the work. A stream
cuts arrays into chunks (`chunking`, `gathering`), keeps them until the gateway lets go (`backlog`),
resumes after a break (`connection`), and hands back typed results (`outputs`). `channels` and
`credentials` connect it. A client also has the calls of `floor`, for alarms and history, which
`sheets` writes as CSV.
"""

from cutwatch.client.asynchronous import AsyncClient, AsyncStream
from cutwatch.client.blocking import Client, Stream
from cutwatch.client.errors import CutwatchError, MisuseError, RefusedError, UnreachableError
from cutwatch.client.floor import signals_of
from cutwatch.client.outputs import (
    Alarm,
    Anomaly,
    CutReport,
    Decision,
    MachineWarning,
    Output,
    Phase,
    Quality,
    Reason,
    Region,
    Status,
    ToolWear,
    Wear,
)
from cutwatch.client.sheets import history_csv
from cutwatch.v1.signal_pb2 import Context

__all__ = [
    "Alarm",
    "Anomaly",
    "AsyncClient",
    "AsyncStream",
    "Client",
    "Context",
    "CutReport",
    "CutwatchError",
    "Decision",
    "MachineWarning",
    "MisuseError",
    "Output",
    "Phase",
    "Quality",
    "Reason",
    "RefusedError",
    "Region",
    "Status",
    "Stream",
    "ToolWear",
    "UnreachableError",
    "Wear",
    "history_csv",
    "signals_of",
]
