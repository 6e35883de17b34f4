"""The parts of a pipeline that follow from its profile, and are replaced with it."""

from cutwatch.gateway.caller import Caller
from cutwatch.gateway.decisions import Decider
from cutwatch.gateway.feeds import Feeds
from cutwatch.gateway.history import History
from cutwatch.gateway.observer import Observer
from cutwatch.gateway.shadow import Shadow
from cutwatch.gateway.state import SharedState
from cutwatch.gateway.tools import Tools
from cutwatch.gateway.wear import WearJudge
from cutwatch.runtime.loaded import LoadedProfile


class Judges:
    def __init__(
        self,
        profile: LoadedProfile,
        state: SharedState,
        history: History,
        tools: Tools,
        caller: Caller,
        observer: Observer,
        is_recording: bool,
    ) -> None:
        self.profile = profile
        self.feeds = feeds = Feeds(profile)
        self.decider = Decider(profile, feeds, state, history, tools, is_recording)
        has_shadow = profile.shadows and caller.live
        self.shadow = Shadow(profile, history, caller, observer) if has_shadow else None
        self.wear = WearJudge(feeds.wear, state, history, tools, caller, self.shadow)
