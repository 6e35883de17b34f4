"""The peers behind the SDK's interface, so that one generator loads and times all three."""

import asyncio
from contextlib import asynccontextmanager

import grpc
import numpy as np

from benchmarks.race.model import SHAPES
from cutwatch.client import Decision
from cutwatch.runtime.torchserve.remote import PREDICTIONS
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.torchserve_pb2 import TorchServeRequest, TorchServeResponse

triton = grpc.protos("benchmarks/race/triton.proto")


class PeerStream:
    """Cuts the windows, which a peer cannot, and joins the answers of its models."""

    hop_s, first_hop = 0.1, 4

    def __init__(self, channel, models):
        self._channel, self._models = channel, models
        self._window = np.empty((0, 8), np.float32)
        self._hop, self._finished = -1, False
        self._open, self._outputs, self._tasks = {}, asyncio.Queue(), set()
        self.last_answers = {}

    @classmethod
    @asynccontextmanager
    async def opened(cls, channel, models):
        stream = cls(channel, models)
        try:
            yield stream
        finally:
            for task in stream._tasks:
                task.cancel()

    async def tool_replaced(self):
        pass

    async def send(self, rows):
        self._hop, self._window = self._hop + 1, np.concatenate([self._window[-400:], rows])
        if self._hop >= self.first_hop:
            self._open[self._hop] = []
            for model in self._models:
                length, channels = SHAPES[model]
                await self._ask(model, self._hop, self._window[-length:, -channels:].tobytes())

    def finish(self):
        self._finished = True
        self._end_if_done()

    async def receive(self):
        return await self._outputs.get()

    def _start(self, work):
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def _answered(self, model, hop, scores):
        self.last_answers[model] = scores
        self._open[hop].append(bool(scores))
        if len(self._open[hop]) == len(self._models):
            decision = pb.Decision(hop=hop, able_to_monitor=all(self._open.pop(hop)))
            if not decision.able_to_monitor:
                decision.reasons.add(text="the peer refused the request")
            self._outputs.put_nowait(Decision.of(decision))
            self._end_if_done()

    def _end_if_done(self):
        if self._finished and not self._open:
            self._outputs.put_nowait(None)


class TorchServeStream(PeerStream):
    def __init__(self, channel, models):
        super().__init__(channel, models)
        self._predict = channel.unary_unary(
            PREDICTIONS, TorchServeRequest.SerializeToString, TorchServeResponse.FromString
        )

    async def _ask(self, model, hop, samples):
        async def call():
            request = TorchServeRequest(model=model, inputs={"samples": samples})
            try:
                scores = (await self._predict(request)).probabilities
            except grpc.RpcError:
                scores = b""
            self._answered(model, hop, scores)

        self._start(call())


class TritonStream(PeerStream):
    """A gRPC stream for each machine and model, which costs Triton less than separate calls."""

    def __init__(self, channel, models):
        super().__init__(channel, models)
        infer = channel.stream_stream(
            "/inference.GRPCInferenceService/ModelStreamInfer",
            triton.Request.SerializeToString,
            triton.Response.FromString,
        )
        self._calls = {model: infer() for model in models}
        for model, call in self._calls.items():
            self._start(self._read(model, call))

    async def _ask(self, model, hop, samples):
        tensor = triton.Tensor(name="samples", datatype="FP32", shape=[1, *SHAPES[model]])
        request = triton.Request(model=model, id=str(hop), inputs=[tensor], contents=[samples])
        await self._calls[model].write(request)

    async def _read(self, model, call):
        try:
            while (response := await call.read()) is not grpc.aio.EOF:
                self._answered(model, int(response.answer.id), b"".join(response.answer.contents))
        finally:
            call.cancel()
