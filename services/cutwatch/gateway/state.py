"""The state that a stream's parts share, kept in the form that it is checkpointed in."""

from cutwatch.v1.checkpoint_pb2 import Checkpoint


class SharedState:
    """Hold on to this, never to `now` or a part of it: `save` replaces the message."""

    def __init__(self, now: Checkpoint) -> None:
        self.now = now

    def save(self) -> bytes:
        # Protobuf frees nothing until the whole message goes, so one that is edited only grows.
        saved = self.now.SerializeToString()
        self.now = Checkpoint.FromString(saved)
        return saved
