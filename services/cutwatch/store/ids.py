"""What tells one row of a machine from another."""

from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.store_pb2 import Entry


def cut_event_id(report: pb.CutReport) -> str:
    return report.cut_id if report.final else f"{report.cut_id}/block-{report.block}"


def id_of(entry: Entry) -> str:
    match entry.WhichOneof("kind"):
        case "cut":
            return cut_event_id(entry.cut)
        case "alarm":
            return entry.alarm.alarm_id
        case "action":
            return entry.action.action_id
        case "fact":
            return entry.fact.key
    return entry.label.event_id or entry.recording.event_id
