"""`cutwatch backup` and `cutwatch restore`."""

import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from cutwatch.cli.printing import stderr
from cutwatch.common.settings import ConfigError
from cutwatch.store import backup
from cutwatch.store.database import FILE, Database
from cutwatch.store.errors import UnfitStoreError

NAMES = "cutwatch-????????T??????.??????Z.db"


def back_up(folder: Path, state: Path, url: str | None, keep: int | None) -> None:
    if not (url or (state / FILE).exists()):
        raise ConfigError(f"There is no store in {state}; give --state or --store.")
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"cutwatch-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z.db"
    with closing(Database(url or state / FILE)) as store:
        stderr.print(f"Wrote {file}: {_words(backup.back_up(store, file))}.")
    for old in sorted(folder.glob(NAMES))[:-keep] if keep else ():
        old.unlink()


def restore(file: Path, state: Path, url: str | None, set_aside: bool) -> None:
    if file.is_dir():
        if not (found := sorted(file.glob(NAMES))):
            raise ConfigError(f"{file} holds no backup.")
        file = found[-1]
    if not url:
        state.mkdir(0o700, parents=True, exist_ok=True)
        if set_aside:
            _set_aside_if_unfit(state)
    with closing(Database(url or state / FILE)) as store:
        stderr.print(f"Added {file} to {store.name}: {_words(backup.restore(file, store))}.")


def _set_aside_if_unfit(state: Path) -> None:
    try:
        with closing(Database(state / FILE)) as store, store.transaction() as connection:
            is_fit = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
    except UnfitStoreError:
        is_fit = False
    if not is_fit:
        folder = Path(tempfile.mkdtemp(prefix="set-aside-", dir=state))
        for file in state.glob(f"{FILE}*"):
            file.rename(folder / file.name)
        stderr.print(f"Moved the old store to {folder}.")


def _words(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items())
