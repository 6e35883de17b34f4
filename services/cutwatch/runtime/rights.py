"""What a client may do, and who may sign in to the page."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import Field

from cutwatch.common.settings import Settings
from cutwatch.runtime.profile import Label

# With no dot, so that no client's name can pass for a host's or a service's.
CLIENT_NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$"
ClientName = Annotated[str, Field(pattern=CLIENT_NAME)]
Use = Literal["write", "read", "replay", "operate", "arm"]
Role = Literal["viewer", "operator", "engineer"]
# In a trusted caller's metadata: the role that the page acts in, and the client that called first.
ROLE_KEY, CLIENT_KEY = "cutwatch-role", "cutwatch-client"

GIVEN_BY: dict[Use, tuple[Use, ...]] = {
    "write": ("write",),
    "replay": ("replay", "write"),
    "read": ("write", "read", "operate", "arm"),
    "operate": ("operate", "arm", "write"),
    "arm": ("arm",),
}


class Rights(Settings):
    """Each list holds names of machines, in which `*` stands for any text."""

    write: list[Label] = []
    """Live streams. It includes `replay` and `operate`."""
    read: list[Label] = []
    replay: list[Label] = []
    operate: list[Label] = []
    """Acknowledging, shelving, labelling and reporting events. It includes `read`."""
    arm: list[Label] = []
    """Arming and disarming. It includes `operate`."""
    status: bool = False
    """May ask for the gateway's status, which names every profile and replica."""

    def names_for(self, use: Use) -> list[str]:
        return [name for right in GIVEN_BY[use] for name in getattr(self, right)]

    def allow(self, use: Use, machine: str) -> bool:
        return any(fnmatchcase(machine, name) for name in self.names_for(use))

    @property
    def machines(self) -> list[str]:
        return [*self.names_for("read"), *self.replay]


EVERYTHING = Rights(write=["*"], arm=["*"], status=True)
OF_ROLE: dict[str, Rights] = {
    "viewer": Rights(read=["*"]),
    "operator": Rights(operate=["*"]),
    "engineer": Rights(arm=["*"]),
}


class User(Settings):
    role: Role
    password_hash: str = Field(pattern=r"^\$argon2id\$v=19\$m=\d+,t=\d+,p=\d+\$[\w+/]+\$[\w+/]+$")
    """From `cutwatch password`."""
