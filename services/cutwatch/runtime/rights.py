"""What a client may do."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import Field

from cutwatch.runtime.profile import Label
from cutwatch.runtime.settings import Settings

# With no dot, so that no client's name can pass for a host's or a service's.
CLIENT_NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$"
ClientName = Annotated[str, Field(pattern=CLIENT_NAME)]
Use = Literal["write", "read", "replay"]


class Rights(Settings):
    """Each list holds names of machines, in which `*` stands for any text."""

    write: list[Label] = []
    """Live streams. It includes the other two."""
    read: list[Label] = []
    replay: list[Label] = []
    status: bool = False
    """May ask for the gateway's status, which names every profile and replica."""

    def allow(self, use: Use, machine: str) -> bool:
        return any(fnmatchcase(machine, name) for name in (*self.write, *getattr(self, use)))

    @property
    def machines(self) -> list[str]:
        return [*self.write, *self.read, *self.replay]


EVERYTHING = Rights(write=["*"], status=True)
