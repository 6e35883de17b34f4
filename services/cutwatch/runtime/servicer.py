"""What each of the six inner services provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from cutwatch.runtime.engines import Runtime


class _Loaded[LoadedT](dict[str, LoadedT]):
    def __missing__(self, key: str) -> LoadedT:
        raise LookupError(f"this replica does not hold {key}")


class Servicer[LoadedT](ABC):
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.loaded: dict[str, LoadedT] = _Loaded()
        """What `load` made of each supply, by the key that jobs name."""

    @property
    def waits(self) -> bool:
        """Its jobs wait for another process."""
        return False

    def warm_up(self) -> None:  # noqa: B027
        """Slow work that needs no supply, to be done before the replica is ready."""

    @abstractmethod
    def load(self, supply: Any) -> LoadedT:
        """Raises if the supply cannot be used. It runs in a thread, beside `handle`."""

    @abstractmethod
    def handle(self, jobs: Sequence[Any]) -> Sequence[Any]:
        """One result for each job."""
