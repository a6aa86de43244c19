import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from sqlalchemy import Pool, event

from faceward.app.admin.store import open_database
from faceward.settings import Settings
from faceward_storage.engines import erasure, sqlite
from faceward_storage.engines.sqlite_log_lock import log_lock
from faceward_storage.engines.sqlite_pages import PageFile
from faceward_storage.errors import LockedError, RefusedError
from tools.testbed.service import eventually


@pytest.fixture
def settings(tmp_path):
    return Settings(tmp_path)


@pytest.fixture
def file(settings):
    return settings.home / "faceward.db"


def test_an_old_sqlite_is_refused_by_naming_the_version_needed(settings, file, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(RefusedError, match=r"needs SQLite 3\.35 or newer.* has 3\.34\.1"):
        open_database(settings, create=True)
    assert not file.exists()


@pytest.mark.parametrize("loss", ["emptied", "deleted", "replaced by one with no tables"])
def test_a_lost_file_beside_the_master_key_is_not_a_new_site(settings, file, loss):
    open_database(settings, create=True).close()
    file.unlink()
    if loss != "deleted":
        file.touch()
    if loss.startswith("replaced"):
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
    before = {each: each.read_bytes() for each in settings.home.iterdir()}
    with pytest.raises(RefusedError, match=r"empty or missing.*master\.key.*faceward restore"):
        open_database(settings, create=True)
    assert {each: each.read_bytes() for each in settings.home.iterdir()} == before


def test_a_lock_that_another_process_keeps_is_named_and_shown_until_it_ends(
    settings, file, monkeypatch
):
    monkeypatch.setattr(sqlite, "BUSY_MS", 50)
    with closing(open_database(settings, create=True)) as database:
        with closing(sqlite3.connect(file, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(LockedError, match="locked by another process"), database.write():
                pass
            with pytest.raises(LockedError):
                database.finish_erasures()
            assert database.is_locked_out
        database.finish_erasures()
        assert not database.is_locked_out


def content(file):
    """Read by another process, since closing a file drops all of this one's locks on it."""
    read = "import sys; [sys.stdout.buffer.write(open(f, 'rb').read()) for f in sys.argv[1:]]"
    files = [file, f"{file}-wal"]
    return subprocess.check_output([sys.executable, "-S", "-c", read, *files])


class Rows:
    """A table whose rows keep changing size, and so move between pages."""

    def __init__(self, database, name):
        self.database, self.name, self.chance = database, name, random.Random(name)
        self.values = {}
        with database.note() as session:
            create = f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, value BLOB)"
            session.connection.exec_driver_sql(create)

    def churn(self, count):
        changed = {}
        for number in self.chance.choices(range(2000), k=count):
            # Some are long enough for overflow pages, and look like the header of a page.
            filler = b"\x0d\0\0\0\0\x0f\0\0" * self.chance.choice([1, 9, 30, 70] * 20 + [1500])
            changed[number] = self.name.encode() * 4 + filler
        with self.database.note() as session:
            put = f"INSERT OR REPLACE INTO {self.name} VALUES (?, ?)"
            session.connection.exec_driver_sql(put, list(changed.items()))
        self.values |= changed

    def stored(self):
        with self.database.read() as session:
            return dict(session.connection.exec_driver_sql(f"SELECT * FROM {self.name}").all())


def erase_leaving_strays(database, file):
    """Returns the table. Its remaining rows keep the pages with the stray copies in use."""
    rows = Rows(database, "secret")
    for _ in range(10):
        rows.churn(1000)
    with database.write() as write:
        hide = "UPDATE secret SET value = zeroblob(length(value))"
        write.connection.exec_driver_sql(hide)
        write.erases = True
    database.scrub()
    assert b"secret" * 3 in content(file), "no row left a stray copy, so this shows nothing"
    return rows


def is_swept(database):
    database.finish_erasures()
    with database.read() as session:
        return not session.connection.exec_driver_sql("PRAGMA user_version").scalar()


@pytest.mark.parametrize("auto_vacuum", ["NONE", "FULL"])
def test_a_sweep_removes_stray_copies_for_good_and_harms_no_write_beside_it(
    settings, file, monkeypatch, auto_vacuum
):
    monkeypatch.setattr(erasure, "PAGES_PER_STEP", 16)
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(f"PRAGMA auto_vacuum = {auto_vacuum}; VACUUM")
    with (
        closing(open_database(settings, create=True)) as database,
        closing(open_database(settings, create=True)) as other_replica,
        ThreadPoolExecutor(1) as pool,
    ):
        busy = Rows(other_replica, "busy")
        busy.churn(2000)
        secret = erase_leaving_strays(database, file)
        cached = secret.stored()

        sweeping = pool.submit(eventually, lambda: is_swept(database), 120)
        while not sweeping.done():
            busy.churn(20)
            assert busy.stored() == busy.values
        sweeping.result()

        # Changing every page writes back whatever a cache still holds of it.
        with database.note() as session:
            session.connection.exec_driver_sql(
                "UPDATE secret SET value = randomblob(length(value))"
            )
            assert session.connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        assert b"secret" * 3 not in content(file)
        assert secret.stored().keys() == cached.keys()


def test_a_sweep_holds_the_write_lock_for_a_few_pages_at_a_time(settings, file, monkeypatch):
    monkeypatch.setattr(erasure, "PAGES_PER_STEP", 16)
    clear, steps = PageFile.clear, []

    def clear_and_ask_for_a_write(self, pages):
        steps.append((len(pages), pool.submit(write)))
        clear(self, pages)

    def write():
        with database.write():
            return len(steps)

    monkeypatch.setattr(PageFile, "clear", clear_and_ask_for_a_write)
    with closing(open_database(settings, create=True)) as database, ThreadPoolExecutor(1) as pool:
        erase_leaving_strays(database, file)
        eventually(lambda: is_swept(database), 120)
        assert {pages for pages, _ in steps} == {16}
        assert steps[0][1].result() < len(steps)


def test_a_sweep_waits_for_a_long_reader_without_disturbing_it(settings, file):
    with closing(open_database(settings, create=True)) as database:
        secret = erase_leaving_strays(database, file)
        with database.read() as reader:
            count = "SELECT count(*) FROM secret"
            assert reader.connection.exec_driver_sql(count).scalar() == len(secret.values)
            with database.note() as session:
                session.connection.exec_driver_sql("DELETE FROM secret WHERE id < 10")
            assert not is_swept(database)
            assert reader.connection.exec_driver_sql(count).scalar() == len(secret.values)
        eventually(lambda: is_swept(database), 120)
        assert b"secret" * 3 not in content(file)


def test_no_checkpoint_begins_while_another_process_could_commit(settings, file):
    """SQLite before 3.51.3 can then lose the commit. A checkpoint may also follow any commit."""
    unguarded, seen = [], set()

    def look(statement):
        if "wal_checkpoint" in statement or statement == "COMMIT":
            seen.add(statement)
            with suppress(LockedError), log_lock(file, 0):
                unguarded.append(statement)

    def trace(connection, *_):
        connection.set_trace_callback(look)

    with closing(open_database(settings, create=True)) as database:
        event.listen(Pool, "checkout", trace)
        try:
            erase_leaving_strays(database, file)
            eventually(lambda: is_swept(database), 120)
        finally:
            event.remove(Pool, "checkout", trace)
    assert seen == {"COMMIT", *(f"PRAGMA wal_checkpoint({x})" for x in ("PASSIVE", "TRUNCATE"))}
    assert unguarded == []
