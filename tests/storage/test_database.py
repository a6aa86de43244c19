import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import select, text, update

from faceward.app.admin.store import database_url, master_key_file, open_database
from faceward.settings import Settings
from faceward_storage import backup, history, schema, tables
from faceward_storage.encryption import master_key
from faceward_storage.engines.engine import Engine
from faceward_storage.errors import DamagedError, RefusedError
from faceward_storage.galleries import collections, people, photos
from tests.storage.rows import everything


def test_the_migrations_arrive_at_the_declared_tables(database):
    with database.read() as session:
        options = {"version_table": "faceward_version"}
        context = MigrationContext.configure(session.connection, opts=options)
        assert compare_metadata(context, tables.metadata) == []
    scripts = ScriptDirectory(str(schema.MIGRATIONS)).walk_revisions()
    assert tuple(script.revision for script in scripts)[::-1] == schema.FORMATS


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


def test_an_empty_database_beside_an_earlier_start_s_key_is_not_a_new_site(
    database, settings, new_store
):
    settings.admin_key_file.write_text("fw_old")
    lost = replace(settings, database=database_url(Settings(**new_store())))
    with pytest.raises(RefusedError, match=r"empty or missing.*admin\.key"):
        open_database(lost, create=True)
    settings.admin_key_file.unlink()
    open_database(replace(lost, master_key_file=master_key_file(settings)), create=True).close()


def test_opening_today_s_format_needs_neither_the_write_lock_nor_alembic(database, settings):
    script = (
        "import sys; from pathlib import Path; from faceward_storage.database import Database;"
        "Database.open(sys.argv[1], Path(sys.argv[2]), create=True, create_key=False);"
        "assert 'alembic' not in sys.modules"
    )
    with database.write() as write:
        schema.lock(write.connection)
        command = [sys.executable, "-c", script, database_url(settings), master_key_file(settings)]
        subprocess.run(command, check=True, timeout=60)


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
