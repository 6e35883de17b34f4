"""The parts of a pipeline that follow from its profile, and are replaced with it."""

from cutwatch.gateway.caller import Caller
from cutwatch.gateway.decisions import Decider
from cutwatch.gateway.feeds import Feeds
from cutwatch.gateway.history import History
from cutwatch.gateway.logbook import Logbook
from cutwatch.gateway.observer import Observer
from cutwatch.gateway.shadow import Shadow
from cutwatch.gateway.state import SharedState
from cutwatch.gateway.tolerances import Tolerances
from cutwatch.gateway.wear import WearJudge
from cutwatch.runtime.loaded import LoadedProfile


class Judges:
    def __init__(
        self,
        profile: LoadedProfile,
        feeds: Feeds,
        state: SharedState,
        history: History,
        logbook: Logbook,
        caller: Caller,
        observer: Observer,
        is_recording: bool,
    ) -> None:
        self.profile, self.feeds = profile, feeds
        heads = profile.quality.manifest.heads if profile.quality else []
        shared = (state, history, logbook, Tolerances(profile.settings, heads))
        self.decider = Decider(profile, feeds, *shared, is_recording)
        has_shadow = profile.shadows and caller.live
        self.shadow = Shadow(profile, history, caller, observer) if has_shadow else None
        self.wear = WearJudge(feeds.wear, *shared, caller, self.shadow)
