"""A device's single values, as the text, numbers and states that the gateway takes."""

from cutwatch.v1 import signal_pb2 as pb

Value = bool | int | float | str

# Our own words, and those of MTConnect.
EXECUTION = {
    word: state
    for state, words in {
        pb.EXECUTION_STATE_RUNNING: "running active",
        pb.EXECUTION_STATE_FEED_HOLD: "feed_hold interrupted optional_stop program_stopped wait",
        pb.EXECUTION_STATE_SETUP: "setup",
        pb.EXECUTION_STATE_STOPPED: "stopped ready program_completed",
        pb.EXECUTION_STATE_OFF: "off",
    }.items()
    for word in words.split()
}
TRUTHS = {"true": True, "on": True, "false": False, "off": False}


def as_text(value: Value) -> str:
    """The same for 7, 7.0 and "7", so that a tool keeps its name whatever type carries it."""
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        value = int(value)
    return str(value).partition("\0")[0].strip().encode(errors="replace").decode()


def as_number(value: Value) -> float:
    try:
        return float(value)
    except ValueError, OverflowError:
        raise ValueError("is not a number") from None


def as_flag(value: Value) -> bool:
    word = as_text(value).casefold()
    return TRUTHS[word] if word in TRUTHS else abs(as_number(value)) > 0


def as_execution(value: Value) -> int:
    """A bare number is refused: taking "running" for "stopped" would hide alarms."""
    if (word := as_text(value).casefold()) not in EXECUTION:
        raise ValueError("needs a `map` to running, feed_hold, setup, stopped or off")
    return EXECUTION[word]
