from contextlib import closing
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select, text, update

from faceward.app.admin.store import database_url, master_key_file, open_database
from faceward.settings import Settings
from faceward_storage import backup, collections, history, master_key, people, photos, tables
from faceward_storage.engine import Engine, sqlite_url
from faceward_storage.errors import DamagedError, RefusedError
from faceward_storage.people import PersonRecord
from faceward_storage.photos import PhotoRecord


@pytest.fixture
def settings(new_store):
    return Settings(**new_store())


@pytest.fixture
def database(settings):
    """Collections `c` and `d`, each with the people `a` and `b`, who have one photo each."""
    with closing(open_database(settings, create=True)) as opened:
        with opened.write() as write:
            for name in "cd":
                record = collections.CollectionRecord(
                    name, name, "pca", "1", {}, 0.1, 0.1, write.now
                )
                collections.create(write, record)
                rows = [PersonRecord(i, write.now, "N", template=i.encode()) for i in "ab"]
                people.add(write, name, rows)
                photos.add(write, name, [PhotoRecord(i, "1", 0, write.now, b"crop") for i in "ab"])
        yield opened


def everything(settings):
    with closing(Engine(database_url(settings))) as engine, engine.snapshot() as connection:
        return [connection.execute(select(table)).all() for table in tables.metadata.sorted_tables]


def test_the_migrations_arrive_at_the_declared_tables(database):
    with database.read() as session:
        options = {"version_table": "faceward_version"}
        context = MigrationContext.configure(session.connection, opts=options)
        assert compare_metadata(context, tables.metadata) == []


def test_a_failed_write_leaves_nothing(database, settings):
    before = everything(settings)
    with pytest.raises(ZeroDivisionError), database.write() as write:
        people.erase(write, "c", ["a"])
        raise ZeroDivisionError
    assert everything(settings) == before


def test_erasing_takes_the_photos_along_and_leaves_a_tombstone(database):
    with database.write() as write:
        people.erase(write, "c", ["a"])
        collections.erase(write, "d")
    with database.read() as session:
        left = session.connection.execute(select(tables.photos)).all()
        assert [(row.collection_id, row.person_id) for row in left] == [("c", "b")]
        assert set(history.deletions(session, write.previous.number)) == {("c", "a"), ("d", None)}


@pytest.mark.parametrize("thief", [("c", "b"), ("d", "a")])
@pytest.mark.parametrize("column", ["sealed_template", "sealed_details", "sealed_crop"])
def test_a_sealed_value_opens_for_its_owner_alone(database, thief, column):
    table = tables.photos if column == "sealed_crop" else tables.people
    with database.write() as write:
        stolen = write.connection.scalar(
            select(table.c[column]).filter_by(collection_id="c", person_id="a")
        )
        theirs = update(table).filter_by(collection_id=thief[0], person_id=thief[1])
        write.connection.execute(theirs, {column: stolen})
        assert people.get(write, "c", ["a"])["a"].template == b"a"
        if table is tables.people:
            assert people.get(write, thief[0], [thief[1]])[thief[1]].damaged
        else:
            with pytest.raises(DamagedError):
                photos.of(write, thief[0], [thief[1]], crops=True)


def test_a_missing_or_wrong_master_key_changes_nothing(database, settings):
    before, file = everything(settings), master_key_file(settings)
    file.unlink()
    with pytest.raises(RefusedError, match="cannot be read"):
        open_database(settings, create=True)
    assert not file.exists()
    master_key.create(file)
    with pytest.raises(RefusedError, match="not this database's"):
        open_database(settings, create=True)
    file.write_text("hunter2")
    with pytest.raises(RefusedError, match="is no master key"):
        open_database(settings, create=True)
    assert everything(settings) == before


def test_a_key_file_saved_on_windows_opens(database, settings):
    file = master_key_file(settings)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().strip() + b"\r\n")
    with closing(open_database(settings, create=False)) as again, again.read() as session:
        assert people.get(session, "c", ["a"])["a"].name == "N"


def test_a_rotation_that_stops_half_way_locks_nobody_out(database, settings):
    master_key.begin_rotation(master_key_file(settings))
    with closing(open_database(settings, create=False)) as again, again.read() as session:
        assert people.get(session, "c", ["a"])["a"].template == b"a"


def test_a_database_from_a_newer_release_is_refused_untouched(database, settings, tmp_path):
    with database.note() as session:
        session.connection.execute(text("UPDATE faceward_version SET version_num = '99'"))
    before = everything(settings)
    with pytest.raises(RefusedError, match="newer release"):
        open_database(settings, create=True)
    with pytest.raises(RefusedError, match="newer release"):
        backup.back_up(database_url(settings), tmp_path / "backup")
    assert everything(settings) == before


def test_a_cut_off_backup_restores_nothing(database, settings, tmp_path):
    file, target = tmp_path / "backup", tmp_path / "new.db"
    backup.back_up(database_url(settings), file)
    with pytest.raises(RefusedError, match="never overwrites"):
        backup.back_up(database_url(settings), file)
    for content in (file.read_bytes()[:-8192], b"", b"not a database" * 100):
        file.write_bytes(content)
        with pytest.raises(RefusedError, match="not a whole backup"):
            backup.restore(file, sqlite_url(target))
    assert not target.exists()


def test_one_owner_holds_the_lease_until_it_ends(database):
    minute = timedelta(minutes=1)
    with database.note() as session:
        asks = [("x", minute), ("y", minute), ("x", timedelta(0)), ("y", minute)]
        assert [collections.lease(session, "c", *ask) for ask in asks] == [True, False, True, True]


@pytest.mark.parametrize("url", ["faceward.db", "mysql://user:hunter2@127.0.0.1/x", "sqlite://"])
def test_another_kind_of_url_is_refused_without_repeating_it(url):
    with pytest.raises(RefusedError, match="must look like") as caught:
        Engine(url)
    assert "hunter2" not in str(caught.value)
