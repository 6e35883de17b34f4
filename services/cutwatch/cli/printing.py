"""Outputs as text and as JSON."""

import json

from google.protobuf.json_format import MessageToDict
from rich.console import Console
from rich.text import Text

from cutwatch.client import Alarm, CutReport, Decision, Quality, Status, ToolWear
from cutwatch.client.outputs import Notice

STYLES = {
    Status.OK: "green",
    Status.WARNING: "yellow",
    Status.CANNOT_JUDGE: "magenta",
    Status.ALARM: "bold white on red",
}

# Names from files and machines are text, never markup.
stdout = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_json(content: object) -> None:
    print(json.dumps(content, separators=(",", ":")), flush=True)


def print_decision(decision: Decision) -> None:
    print_json(MessageToDict(decision.message, always_print_fields_with_no_presence=True))


def status_text(status: Status) -> Text:
    return Text(status.name, STYLES[status])


def wear_words(wear: ToolWear | None) -> str:
    return f"{wear.state.name.lower()} {wear.vb_mm:.3f} mm" if wear else "not yet known"


def quality_words(quality: dict[str, Quality]) -> str:
    return ", ".join(f"{name} {head.label}" for name, head in quality.items())


def notice_text(notice: Notice, hop_s: float) -> Text:
    start, is_alarm = f"{(notice.hop + 1) * hop_s:6.1f} s  ", isinstance(notice, Alarm)
    if notice.state == "RAISED" and notice.active:
        status = status_text(Status.ALARM if is_alarm else Status.WARNING)
        again = notice.message.occurrences > 1
        return Text.assemble(start, status, " again" if again else f" {notice.reason.text}")
    state = "waits to be acknowledged" if notice.state == "RAISED" else notice.state.lower()
    return Text(f"{start}{'alarm' if is_alarm else 'warning'} {state}")


def event_text(event: CutReport | Notice, hop_s: float) -> Text:
    if isinstance(event, Notice):
        return notice_text(event, hop_s)
    facts = [
        quality_words(event.quality),
        "" if event.anomaly_score is None else f"anomaly score {event.anomaly_score:.2f}",
        f"tool {wear_words(event.wear)}" if event.wear else "",
        *(reason.text for reason in event.reasons[:1]),
    ]
    what = "cut" if event.final else "cut so far"
    return Text.assemble(
        f"{event.hops.stop * hop_s:6.1f} s  {what} of {len(event.hops) * hop_s:.1f} s: ",
        status_text(event.status),
        "".join(f"; {fact}" for fact in facts if fact),
    )
