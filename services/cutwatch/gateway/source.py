"""Reads the configuration, and knows whether any file behind the last attempt has changed."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cutwatch.common.settings import read_yaml
from cutwatch.runtime.bundles import BUNDLE_FILES, Bundle, read_bundle
from cutwatch.runtime.plant import Plant, PlantFile, read_plant

Marks = dict[Path, tuple[int, ...] | None]


class PlantSource:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.marks_read: Marks = {}

    def read_file(self) -> PlantFile:
        self.marks_read = self.marks_now()
        return read_yaml(PlantFile, self._path)

    def read(self) -> Plant:
        self.marks_read = marks = _marks([self._path])

        def read_marked(folder: Path) -> Bundle[Any]:
            marks.update(_marks(folder / name for name in BUNDLE_FILES))
            return read_bundle(folder)

        return read_plant(self._path, read_marked)

    def marks_now(self) -> Marks:
        return _marks(self.marks_read)


def _marks(files: Iterable[Path]) -> Marks:
    def mark(file: Path) -> tuple[int, ...] | None:
        try:
            facts = file.stat()
        except OSError:
            return None
        return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns

    return {file: mark(file) for file in files}
