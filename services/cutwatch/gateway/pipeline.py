"""One stream, from its chunks to its outputs."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

from cutwatch.gateway import budget
from cutwatch.gateway import opening as opening_checks
from cutwatch.gateway.caller import MAX_US, Caller, add_stages
from cutwatch.gateway.cuts import oldest_needed_hop
from cutwatch.gateway.dispatch import Dispatcher, Run
from cutwatch.gateway.errors import StreamError
from cutwatch.gateway.feeds import Feeds
from cutwatch.gateway.flight_recorder import FlightRecorder
from cutwatch.gateway.history import History
from cutwatch.gateway.intake import Intake
from cutwatch.gateway.judges import Judges
from cutwatch.gateway.logbook import Logbook
from cutwatch.gateway.machines import Machine
from cutwatch.gateway.observer import Observer, Passage
from cutwatch.gateway.state import SharedState
from cutwatch.gateway.timeline import Mark, Timeline
from cutwatch.runtime import limits
from cutwatch.runtime.calls import Backends, Call
from cutwatch.runtime.catalog import SEGMENTATION
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.gateway_pb2 import STREAM_MODE_LIVE, Ack, HopSamples, MonitorResponse, Open, Opened
from cutwatch.v1.signal_pb2 import Chunk, MachineEvent

Send = Callable[[MonitorResponse], Awaitable[None]]

# Enough that the other models go on while one runs out its deadline.
LIVE_RUNS_AHEAD = 16
REPLAY_RUNS_AHEAD = 3
ACK_EVERY_S = 1
# Segmentation is cheap and later hops depend on it, so it gets this long even for stale ones.
SEGMENTATION_GRACE_NS = 90 * 10**6


class Pipeline:
    """Its tasks read chunks, ingest and dispatch them, decide in order, and report cuts."""

    def __init__(
        self,
        opening: Open,
        profile: LoadedProfile,
        backends: Backends,
        observer: Observer,
        machine: Machine | None = None,
    ) -> None:
        """A live stream has a `machine`."""
        opening_checks.check_opening(opening)
        channels = opening_checks.client_channels(opening, profile)
        state = opening_checks.starting_state(opening, profile)
        self._state = SharedState(state)
        self._layout = layout = profile.layout
        self._observer = observer
        self._live = opening.mode == STREAM_MODE_LIVE
        self._caller = caller = Caller(backends, opening.machine, self._live)
        self._machine = machine
        self.resumed_since_ns = state.opened_ns if opening.checkpoint else 0
        self._logbook = machine.logbook if machine else Logbook(opening.machine)
        feeds = Feeds(profile)
        self._history = history = History(layout, oldest_needed_hop(state, feeds))
        self._recorder = machine and FlightRecorder(machine.name, history, machine.journal, profile)
        self._timeline = Timeline()
        self._replaced_by_hand: list[str] = []
        columns = opening_checks.columns_of(channels, profile)
        self._intake = Intake(profile, columns, state, history, self._timeline, caller)
        self._dispatcher = Dispatcher(profile, feeds, history, caller, state.next_hop)
        self._parts = (
            self._state,
            history,
            self._logbook,
            caller,
            observer,
            opening.duration_s > 0,
        )
        # The one that decides comes first, and after it those that wait for their turn.
        self._judges = deque([Judges(profile, feeds, *self._parts)])
        self._dispatching = self._reporting = self._judges[0]
        self._end_hop = layout.fastest.hop_of(round(opening.duration_s * layout.fastest.rate_hz))
        self._acked_hop, self._ack_hops = state.next_hop, layout.hops(ACK_EVERY_S)
        self._runs: asyncio.Queue[Run | Judges | StreamError | None] = asyncio.Queue(
            LIVE_RUNS_AHEAD if self._live else REPLAY_RUNS_AHEAD
        )
        self._reporter: asyncio.Task[None] | None = None
        self.opened = Opened(
            profile=profile.name,
            channels=channels,
            hop_ms=layout.hop_ms,
            first_hop=feeds.first_hop,
            max_chunk_bytes=limits.MAX_CHUNK_BYTES,
        )

    @property
    def profile(self) -> LoadedProfile:
        return self._judges[-1].profile

    @property
    def profiles_in_use(self) -> list[LoadedProfile]:
        return [judges.profile for judges in (*self._judges, self._reporting)]

    def change_to(self, profile: LoadedProfile) -> None:
        """From the first hop whose windows the history holds. It must take the same chunks."""
        while self._judges[-1] is not self._dispatching:
            self._judges.pop()
        self._judges.append(Judges(profile, Feeds(profile), *self._parts))

    def make_way_for(self, event: MachineEvent) -> None:
        """For one that comes by the API, between two hops."""
        self._judges[0].decider.make_way_for(event)
        if event.HasField("tool_replaced"):
            self._replaced_by_hand = [*self._replaced_by_hand[-16:], event.tool_replaced.tool]

    async def run(self, chunks: AsyncIterator[Chunk], send: Send, suspended: asyncio.Event) -> None:
        """Returns when the chunks have ended and all is sent. Cancelling it sends no more."""
        self._send_now, self._sending = send, asyncio.Lock()
        self._logbook.resume_from(self._state.now.facts)
        self._state.now.ClearField("facts")
        self._take_over(self._judges[0])
        try:
            async with asyncio.TaskGroup() as self._tasks:
                helpers = [self._intake.read(chunks), self._intake.suspend_when(suspended)]
                helpers += [self._announce()] if self._machine else []
                endless = [self._tasks.create_task(helper) for helper in helpers]
                self._tasks.create_task(self._dispatch())
                await self._decide()
                for task in endless:
                    task.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            if self._recorder:
                self._recorder.finish_alarm()

    def _take_over(self, judges: Judges) -> None:
        judges.decider.cuts.take_over()
        self._observer.profile = judges.profile.name
        self._logbook.observed.use(budget.model_of(judges.profile))
        if self._recorder:
            self._recorder.use(judges.profile)

    async def _announce(self) -> None:
        """Sends the changes of alarms that no hop has caused."""
        while await self._logbook.changed.wait():
            self._logbook.changed.clear()
            await self._send(MonitorResponse(outputs=self._logbook.take_unsaid()), [])

    async def _dispatch(self) -> None:
        try:
            async for ingested in self._intake.hops():
                for run in self._dispatcher.runs(ingested):
                    await self._runs.put(run)
                newest = self._judges[-1]
                if newest is not self._dispatching and self._dispatcher.can_use(newest.feeds):
                    self._dispatcher.use(newest.profile, newest.feeds)
                    self._dispatching, self._intake.signals_key = newest, newest.profile.signals_key
                    await self._runs.put(newest)
        except StreamError as error:
            await self._runs.put(error)
        else:
            await self._runs.put(None)

    async def _decide(self) -> None:
        while isinstance(item := await self._runs.get(), Run | Judges):
            if isinstance(item, Run):
                await self._decide_run(item)
            else:
                self._judges.popleft()
                self._take_over(item)
                if self._reporter is None or self._reporter.done():
                    self._reporting = item
        if item and item.is_resumable:
            self._acknowledge((response := MonitorResponse()).ack)
            await self._send(response, [])
        else:
            await self._wind_up()
        if item:
            raise item

    async def _decide_run(self, run: Run) -> None:
        state, judges = self._state.now, self._judges[0]
        decider = judges.decider
        marks = [self._timeline.take(hop) for hop in run.hops]
        segmentation = self._segment(run, marks)
        calls = [call for call in (segmentation, run.quality, run.anomaly) if call]
        await self._caller.finish(*reversed(calls))  # the slowest first, so that we wake once
        if segmentation.result is not None:
            state.segmentation.CopyFrom(segmentation.result.state)
        calls.insert(0, run.source.call)
        response, passages = MonitorResponse(), []
        eventful = False
        for hop, mark in zip(run.hops, marks, strict=True):
            queued = len(state.pending)
            if mark:
                decider.apply(mark, hop)
            if self._machine:
                self._machine.subscribers.publish_samples(partial(self._samples_of, hop, mark))
            delivered = hop >= judges.feeds.first_hop
            decision = response.outputs.add().decision if delivered else pb.Decision()
            draft = decider.draft(decision, hop, run, segmentation)
            if hop + 1 == self._end_hop:
                decider.cuts.close_with_stream()
            eventful |= len(state.pending) > queued
            # A replay waits, so that each verdict takes effect at the same hop every time.
            while state.pending and not self._live:
                passages.append(await judges.wear.report_oldest(response.outputs.add().cut_report))
            decider.finish(draft)
            if self._logbook.unsaid:
                response.outputs.extend(self._logbook.take_unsaid())
                eventful = True
            if self._machine and self._recorder:
                self._recorder.follow(decision, draft.sounded)
                if delivered:
                    self._machine.heartbeat.hear(decision)
            if judges.shadow:
                judges.shadow.compare_hop(decision)
            if delivered:
                passages.append(self._timed(decision, run, calls))
        state.next_hop = run.hops.stop
        if eventful or state.next_hop - self._acked_hop >= self._ack_hops:
            self._acknowledge(response.ack)
        await self._send(response, passages)
        if self._state.now.pending and (self._reporter is None or self._reporter.done()):
            self._reporter = self._tasks.create_task(self._report_cuts())

    def _samples_of(self, hop: int, mark: Mark | None) -> HopSamples:
        by_hand, self._replaced_by_hand = self._replaced_by_hand, []
        return HopSamples(
            stream_id=self._state.now.stream_id,
            hop=hop,
            blocks=self._history.blocks(range(hop, hop + 1)),
            replaced_tools=[*by_hand, *(mark.replaced_tools if mark else ())],
        )

    def _segment(self, run: Run, marks: list[Mark | None]) -> Call:
        """Asked only now, since each job needs the state that the one before it returned."""
        context, contexts = self._state.now.context, []
        for mark in marks:
            context = mark.context if mark and mark.context is not None else context
            contexts.append(context)
        state = self._state.now.segmentation
        job = self._judges[0].feeds.segmentation.job(self._history, run.hops, contexts, state)
        deadline_ns = max(run.deadline_ns, time.monotonic_ns() + SEGMENTATION_GRACE_NS)
        return self._caller.submit(SEGMENTATION, job, 1, deadline_ns)

    def _timed(self, decision: pb.Decision, run: Run, calls: list[Call]) -> Passage:
        source, now_ns = run.source, time.monotonic_ns()
        add_stages(decision, calls, source.arrived_ns)
        decision.total_us = min(MAX_US, (now_ns - source.arrived_ns) // 1000)
        late = self._live and now_ns > run.deadline_ns
        return Passage(decision, source.arrived_ns, calls, now_ns, source.traceparent, late)

    def _acknowledge(self, ack: Ack) -> None:
        state = self._state.now
        self._acked_hop = state.next_hop
        needed = min(oldest_needed_hop(state, judges.feeds) for judges in self._judges)
        needed = max(needed, self._history.first_hop)
        # The recorder holds more, but no client has to resend that.
        recorded = self._recorder.oldest_hop(state) if self._recorder else needed
        self._history.forget_before(min(needed, recorded))
        for group in self._layout.groups:
            start, end = group.start(needed), group.edge(state.next_hop)
            ack.needed.add(rate_hz=group.rate_hz, start=start, end=end)
        ack.checkpoint = self._state.save() + self._logbook.checkpoint()

    async def _report_cuts(self) -> None:
        while self._state.now.pending:
            response = MonitorResponse()
            self._reporting = judges = self._judges[0]
            passage = await judges.wear.report_oldest(response.outputs.add().cut_report)
            if self._recorder:
                self._recorder.keep_cut(response.outputs[0].cut_report)
            response.outputs.extend(self._logbook.take_unsaid())
            await self._send(response, [passage])
        self._reporting = self._judges[0]

    async def _wind_up(self) -> None:
        if self._history.end_hop < self._state.now.next_hop:
            return  # resumed, but its samples never came again
        decider = self._judges[0].decider
        decider.cuts.close_with_stream()
        for mark, hop in self._timeline.take_rest():
            decider.apply(mark, hop)
        if self._reporter:
            await self._reporter
        await self._report_cuts()
        await self._send(MonitorResponse(outputs=self._logbook.take_unsaid()), [])

    async def _send(self, response: MonitorResponse, passages: list[Passage]) -> None:
        if not response.outputs and not response.HasField("ack"):
            return
        for passage in passages:
            self._observer.before_sending(passage)
        async with self._sending:
            await self._send_now(response)
        self._observer.after_sending(passages)
