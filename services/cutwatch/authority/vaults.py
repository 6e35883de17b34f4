"""Where an authority keeps its files: one named set for itself, and one for each holder."""

import tempfile
from pathlib import Path
from typing import Protocol

from cutwatch.common.addresses import KUBERNETES

Files = dict[str, bytes]


class Vault(Protocol):
    def read(self, name: str) -> Files:
        """Empty if there is no such set."""

    def write(self, name: str, files: Files) -> None:
        """Afterwards the set holds just these."""


class Folders:
    def __init__(self, root: Path) -> None:
        self._root = root

    def read(self, name: str) -> Files:
        folder = self._root / name
        files = folder.iterdir() if folder.exists() else []
        return {file.name: file.read_bytes() for file in files if file.is_file()}

    def write(self, name: str, files: Files) -> None:
        (folder := self._root / name).mkdir(0o700, parents=True, exist_ok=True)
        for file, content in files.items():
            # Only its owner can read it, and a running service never sees half of it.
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                draft.write(content)
            Path(draft.name).replace(folder / file)
        for file in self.read(name).keys() - files:
            (folder / file).unlink()


def open_vault(place: str) -> Vault:
    if place.startswith(KUBERNETES):
        from cutwatch.authority.secret_vault import Secrets  # brings the Kubernetes client

        return Secrets(place)
    return Folders(Path(place))
