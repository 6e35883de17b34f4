"""Judges a recording in this process, with the gateway's own pipeline and the services' code."""

import asyncio
from collections.abc import AsyncIterator, Callable

from cutwatch.client.chunking import Chunker
from cutwatch.gateway.observer import NoObserver
from cutwatch.gateway.pipeline import Pipeline
from cutwatch.recordings.recording import Recording
from cutwatch.runtime.bundles import Bundle, Manifest
from cutwatch.runtime.calls import InProcess
from cutwatch.runtime.catalog import SERVICES
from cutwatch.runtime.engines import DEFAULT_RUNTIME, Runtime
from cutwatch.runtime.loaded import LoadedProfile, load_profile
from cutwatch.runtime.trained import NAME
from cutwatch.training.matching import matched
from cutwatch.training.trace import Trace
from cutwatch.v1.decision_pb2 import Output
from cutwatch.v1.gateway_pb2 import STREAM_MODE_REPLAY, MonitorResponse, Open
from cutwatch.v1.signal_pb2 import Chunk


class OfflineStream:
    def __init__(self, profile: LoadedProfile, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        self._profile = profile
        self._backends = {s: InProcess(s, profile, runtime) for s in SERVICES.values()}

    async def run(self, recording: Recording, take: Callable[[Output], None]) -> None:
        """The recording must have been fitted to the profile's channels."""
        opening = Open(
            machine="recording",
            stream_id="offline",
            mode=STREAM_MODE_REPLAY,
            duration_s=recording.duration_s,
        )
        pipeline = Pipeline(opening, self._profile, self._backends, NoObserver())
        chunker = Chunker(pipeline.opened)

        async def chunks() -> AsyncIterator[Chunk]:
            for piece in recording.pieces():
                if isinstance(piece, float):
                    chunker.skip(piece)
                    continue
                for chunk in chunker.chunks(chunker.arrange(piece)):
                    yield chunk

        async def collect(response: MonitorResponse) -> None:
            for output in response.outputs:
                take(output)

        await pipeline.run(chunks(), collect, suspended=asyncio.Event())


class OfflineJudge:
    def __init__(self, bundle: Bundle[Manifest], runtime: Runtime = DEFAULT_RUNTIME) -> None:
        self.bundle, self._runtime = bundle, runtime
        self._streams: dict[tuple[str, ...], OfflineStream] = {}

    def judge(self, recording: Recording) -> Trace:
        profile, recording = matched([self.bundle], recording)
        names = tuple(channel.name for channel in profile.channels)
        if names not in self._streams:
            loaded = load_profile(NAME, profile, [self.bundle])
            self._streams[names] = OfflineStream(loaded, self._runtime)
        trace = Trace(self.bundle.manifest, recording.notes)
        asyncio.run(self._streams[names].run(recording, trace.add))
        return trace
