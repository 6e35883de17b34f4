"""Errors that a user can act on, told apart by cause."""

import grpc

# The words that tell a store that is away from a gateway that is.
STORE_AWAY = (
    "The store is unavailable, so history and labels must wait; the gateway's log says why."
)


class CutwatchError(Exception):
    """Its message is one sentence that names the cause."""


class RefusedError(CutwatchError):
    """The gateway refused the input. Sending it again will not help."""

    def __init__(self, code: grpc.StatusCode, text: str) -> None:
        super().__init__(text)
        self.code = code


class UnreachableError(CutwatchError):
    """The gateway could not be reached, or did not come back in time."""


class MisuseError(CutwatchError):
    """The caller passed something that cannot be sent, or used a finished stream."""


def first_of(error: BaseException) -> BaseException:
    """The error that ended a task group."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
