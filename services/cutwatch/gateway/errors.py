import grpc

from cutwatch.client.errors import CutwatchError
from cutwatch.runtime import limits


class StreamError(CutwatchError):
    """Ends one call with a status."""

    def __init__(self, text: str, code: grpc.StatusCode = grpc.StatusCode.INVALID_ARGUMENT) -> None:
        super().__init__(text)
        self.code = code
        self.is_resumable = code == grpc.StatusCode.UNAVAILABLE


def suspension() -> StreamError:
    return StreamError("The call is suspended; call again to resume.", grpc.StatusCode.UNAVAILABLE)


def check_label(what: str, text: str) -> None:
    if len(text) > limits.MAX_LABEL_CHARS:
        raise StreamError(f"The {what} is longer than {limits.MAX_LABEL_CHARS} characters.")


def check_name(what: str, text: str) -> None:
    check_label(what, text)
    if not text or not text.isprintable():
        raise StreamError(f"The {what} must be printable text, and not empty.")


def too_many(limit: int, what: str) -> StreamError:
    return StreamError(
        f"The gateway is at its limit of {limit} {what}.", grpc.StatusCode.RESOURCE_EXHAUSTED
    )
