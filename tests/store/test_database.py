"""The same on SQLite and on PostgreSQL."""

import asyncio
import random
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from cutwatch.common.settings import ConfigError
from cutwatch.runtime.keeping import MB, Keeping
from cutwatch.store import backup, database, reading, retention, tables, writing
from cutwatch.store.database import Database
from cutwatch.store.errors import UnfitStoreError
from cutwatch.store.ids import id_of
from cutwatch.store.journal import Journal
from cutwatch.store.outbox import Outbox, Parcel
from cutwatch.store.recent import RecentCuts, file_name
from cutwatch.v1.floor_pb2 import Filter, Recording
from cutwatch.v1.store_pb2 import Entry
from tests.support.next_release import add_migration
from tests.support.processes import cutwatch

ODD_TEXT = "'); DROP TABLE cuts; -- %s ? :x \\ \0 部品"


@pytest.fixture(params=["sqlite", "postgresql"])
def place(request, tmp_path):
    is_file = request.param == "sqlite"
    return (
        tmp_path / "cutwatch.db" if is_file else request.getfixturevalue("postgres").new_database()
    )


@pytest.fixture
def store(place):
    with closing(Database(place)) as opened:
        yield opened


def cut(name, at=1, part="", machine="m"):
    report = {"cut_id": name, "final": True, "end_time_ns": at, "context": {"part": part}}
    return Entry(machine=machine, revised_ns=at, cut=report)


def alarm(name, at=1, state="ALARM_STATE_CLEARED"):
    return Entry(machine="m", revised_ns=at, alarm={"alarm_id": name, "state": state})


def label(name, at=1, **fields):
    return Entry(machine="m", revised_ns=at, label={"event_id": name, "label": fields})


def signal(name, at=1, scores=(), size=1000):
    recording = {"event_id": name, "scores": scores, "blocks": [{"samples": bytes(size)}]}
    return Entry(machine="m", revised_ns=at, recording=recording)


def write(store, *entries):
    with store.transaction(writes=True) as connection:
        writing.write(connection, [entry.SerializeToString() for entry in entries], "test")


def ids(store, table):
    with store.transaction() as connection:
        return sorted(connection.scalars(sa.select(table.c.id)))


def page(store, table=tables.CUTS, may_read=None, **chosen):
    with store.transaction() as connection:
        return reading.page(connection, table, Filter(**chosen), may_read)


def test_gateways_that_start_together_migrate_to_the_schema_that_the_code_has(place, store):
    script = f"from cutwatch.store.database import *\nwith Database({place!r}).transaction(): pass"
    command = [sys.executable, "-c", script.replace("PosixPath", "Path")]
    assert [run.wait() for run in [subprocess.Popen(command) for _ in range(3)]] == [0] * 3
    with store.unchecked() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.SCHEMA) == []


def test_an_entry_written_again_or_late_changes_nothing(store):
    later, earlier = alarm("a", 2), alarm("a", 1, "ALARM_STATE_RAISED")
    for entries in ([cut("c", 1), later], [cut("c", 2), earlier], [later, later, earlier]):
        write(store, *entries)
    assert [found.entry for found in page(store)[0]] == [cut("c", 1)]
    assert [found.entry for found in page(store, tables.ALARMS)[0]] == [later]


def test_any_text_stays_text(store):
    write(store, cut(ODD_TEXT, part=ODD_TEXT), cut("other", part="%"))
    (found,), _ = page(store, part=ODD_TEXT, event_id=ODD_TEXT)
    assert found.entry.cut.context.part == ODD_TEXT and len(page(store, part="%")[0]) == 1


def test_pages_hold_each_row_once_and_only_of_machines_that_may_be_read(store):
    facts = [Entry(machine=name, revised_ns=1, fact={"key": "k"}) for name in "mn"]
    write(store, *facts, *(cut(f"c{n}", n // 4, machine=name) for n in range(10) for name in "mn"))
    seen, token = [], ""
    while token or not seen:
        found, token = page(store, may_read="m".__eq__, page_size=3, page_token=token)
        seen += [(each.entry.machine, each.entry.cut.cut_id) for each in found]
    assert seen == [("m", f"c{n}") for n in reversed(range(10))]


def test_retention_spares_what_is_new_labelled_or_open(store):
    write(store, cut("old"), cut("new", 9), cut("measured"), cut("taken back"), signal("old"))
    write(store, label("measured", vb_mm=0), label("taken back"), signal("measured"))
    write(store, alarm("closed"), alarm("open", state="ALARM_STATE_RAISED"))
    with store.transaction(writes=True) as connection:
        retention.remove_older(connection, before_ns=5)
    assert ids(store, tables.CUTS) == ["measured", "new"] and ids(store, tables.ALARMS) == ["open"]
    assert ids(store, tables.RECORDINGS) == ["measured"]


def test_the_quota_takes_unclear_cuts_first_then_old_alarms_and_never_a_labelled_one(store):
    write(store, signal("labelled", 1, [1]), label("labelled", finding="FINDING_TRUE_FAULT"))
    write(store, signal("old", 2, [1]), signal("new", 3, [1]), signal("unclear", 4))
    for quota, kept in (
        (3500, ["labelled", "new", "old"]),
        (2500, ["labelled", "new"]),
        (0, ["labelled"]),
    ):
        with store.transaction(writes=True) as connection:
            retention.keep_quota(connection, quota)
        assert ids(store, tables.RECORDINGS) == kept


@pytest.mark.parametrize("works_with", ["0001", "0002"])
def test_a_release_goes_on_after_a_newer_one_only_if_its_migration_says_so(
    place, store, works_with, tmp_path, monkeypatch
):
    write(store, cut("before"))
    add_migration(shutil.copytree(database.MIGRATIONS, tmp_path / "next"), works_with)
    with monkeypatch.context() as next_release, closing(Database(place)) as newer:
        next_release.setattr(database, "MIGRATIONS", tmp_path / "next")
        write(newer, cut("during"))
    with closing(Database(place)) as older:
        if works_with == "0001":
            write(older, cut("after"))
            assert ids(older, tables.CUTS) == ["after", "before", "during"]
        else:
            with pytest.raises(UnfitStoreError, match="schema 0002, of a newer Cutwatch"):
                write(older, cut("after"))
        backup.back_up(older, tmp_path / "backup.db")
    with closing(Database(tmp_path / "backup.db")) as copy, copy.unchecked() as connection:
        assert connection.exec_driver_sql("SELECT shift FROM cuts WHERE id = 'before'").all()


def test_a_backup_of_either_kind_is_restored_into_the_other(place, store, postgres, tmp_path):
    write(store, cut("c", part=ODD_TEXT), label("c", ra_um=1.5), signal("c"), alarm("a", 1))
    other = postgres.new_database() if isinstance(place, Path) else tmp_path / "other.db"
    backup.back_up(store, tmp_path / "backup.db")
    with closing(Database(other)) as target:
        write(target, alarm("a", 2, "ALARM_STATE_SHELVED"))
        for _ in range(2):
            backup.restore(tmp_path / "backup.db", target)
        assert page(target) == page(store) and page(target)[0][0].recorded
        assert page(target, tables.ALARMS)[0][0].entry.revised_ns == 2


def test_a_damaged_store_is_refused_by_name_and_set_aside_for_a_backup(tmp_path):
    (state := tmp_path / "state").mkdir()
    with closing(Database(state / "cutwatch.db")) as store:
        write(store, cut("c"))
    for _ in range(2):
        cutwatch("backup", tmp_path / "backups", "--state", state, "--keep=1")
    (state / "cutwatch.db").write_bytes(damaged := b"not a database" * 100)
    done = cutwatch("serve", "gateway", "--port=0", "--state", state, check=False)
    assert f"The store {state}/cutwatch.db cannot be used" in done.stderr and done.returncode
    (file,) = (tmp_path / "backups").iterdir()
    assert cutwatch("restore", file, "--state", state, check=False).returncode
    assert "cuts 1" in cutwatch("restore", file.parent, "--state", state, "--set-aside").stderr
    assert [old.read_bytes() for old in state.glob("set-aside-*/cutwatch.db")] == [damaged]


@pytest.mark.parametrize("url", ["mysql://u:secret@h/d", "secret", "postgresql://u:se@secret@h/d"])
def test_a_wrong_url_is_refused_without_being_quoted(url):
    with pytest.raises(ConfigError, match="must be like postgresql://") as refusal:
        Database(url)
    assert "secret" not in str(refusal.value)


def test_an_entry_that_the_database_refuses_holds_up_no_other(postgres, tmp_path):
    async def stored():
        journal = Journal(tmp_path, postgres.new_database(), Keeping)
        for name in ("a", random.Random(0).randbytes(20_000).hex(), "b"):  # too long for an index
            journal.add(cut(name))
        found, _ = await journal.ask(lambda store: reading.page(store, tables.CUTS, Filter(), None))
        await journal.close()
        return [each.entry.cut.cut_id for each in found], journal.dropped

    assert asyncio.run(stored()) == (["b", "a"], 1)


def test_a_full_buffer_drops_signal_then_old_reports_and_keeps_alarms(tmp_path):
    outbox, dropped = Outbox(tmp_path), 0
    outbox.add([Parcel.of(alarm("first"))], MB)
    for number in range(40):
        entries = [cut(f"c{number}", part="x" * 50_000), signal(f"s{number}", size=50_000)]
        dropped += outbox.add([*map(Parcel.of, entries)], MB)
    kept = [id_of(Entry.FromString(data)) for data in Outbox(tmp_path).next_batch().values()]
    assert kept[0] == "first" and kept[1:] == [f"c{n}" for n in range(41 - len(kept), 40)]
    assert dropped == 81 - len(kept) < 70 and outbox.used_bytes <= MB


def test_the_buffer_keeps_the_latest_revision_and_the_first_report(tmp_path):
    entries = [alarm("a", 1), alarm("a", 3), alarm("a", 2), cut("c", 1), cut("c", 2)]
    (outbox := Outbox(tmp_path)).add([*map(Parcel.of, entries)], MB)
    assert [*map(Entry.FromString, outbox.next_batch().values())] == [entries[1], entries[3]]


def test_a_running_journal_keeps_to_its_settings(tmp_path):
    def left(connection):
        return [
            found.entry.cut.cut_id
            for found in reading.page(connection, tables.CUTS, Filter(), None)[0]
        ]

    async def run():
        journal = Journal(tmp_path, None, lambda: Keeping(keep_days=2, recordings_mb=0))
        for days in (1, 3):
            journal.add(cut(f"{days} days old", time.time_ns() - days * 86_400 * 10**9))
        journal.add(signal("1 days old", time.time_ns()))
        assert len(await journal.ask(left)) == 2 and not await journal.ask(retention.recorded_bytes)
        keeping_up = asyncio.create_task(journal.keep_up(list))
        while len(kept := await journal.ask(left)) == 2:
            await asyncio.sleep(0.05)
        keeping_up.cancel()
        return kept

    assert asyncio.run(run()) == ["1 days old"]


def test_recent_cuts_keep_their_quota_across_a_restart(tmp_path):
    for name in "abc":
        recording = Recording(blocks=[{"samples": bytes(1000)}], start_time_ns=1)
        RecentCuts(tmp_path).add({file_name("m", name): recording.SerializeToString()}, 2500)
    assert len(list(tmp_path.iterdir())) == 2 and RecentCuts(tmp_path).read("m", "c") == recording
    (tmp_path / file_name("m", "c")).write_bytes(recording.SerializeToString()[:-2])
    assert RecentCuts(tmp_path).read("m", "c") is None
