import random
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlalchemy import JSON, insert

from faceward.app.admin.store import database_url, master_key_file
from faceward.settings import Settings
from faceward_storage import backup, tables
from faceward_storage.callers import api_keys
from faceward_storage.encryption import master_key
from faceward_storage.engines.engine import Engine, sqlite_url
from faceward_storage.errors import RefusedError
from tests.formats.sample import write_master_key
from tests.storage.rows import everything, execute

FORMAT_1 = Path(__file__).parents[1] / "formats" / "format-1.sqlite"
TIME = datetime(2030, 1, 2, 3, 4, 5, 678, UTC)


@pytest.fixture
def file(database, settings, tmp_path):
    backup.back_up(database_url(settings), tmp_path / "backup")
    return tmp_path / "backup"


def flipped(content, place, bit=0):
    return content[:place] + bytes([content[place] ^ 1 << bit]) + content[place + 1 :]


def sample_row(table):
    """With a value in every column, and references to what the `database` fixture holds."""
    by_type = {int: 7, float: 0.1, bool: True, bytes: b"\0\xff", str: "名"}
    row = {}
    for column in table.columns:
        if isinstance(column.type, tables.Instant | JSON):
            row[column.name] = ["a"] if isinstance(column.type, JSON) else TIME
        else:
            row[column.name] = by_type[column.type.python_type]
    references = {"collection_id": "c", "person_id": "a", "event_id": 1}
    return row | {name: value for name, value in references.items() if name in row}


def test_every_table_but_the_console_s_sessions_comes_back(database, settings, new_store, tmp_path):
    empty = [t for t in tables.metadata.sorted_tables if not everything(settings)[t.name]]
    execute(settings, *(insert(table).values(sample_row(table)) for table in empty))
    backup.back_up(database_url(settings), tmp_path / "backup")
    target = Settings(**new_store())

    backup.restore(tmp_path / "backup", database_url(target), master_key_file(settings))

    before, after = everything(settings), everything(target)
    assert all(before.values())
    assert {name for name in before if before[name] != after[name]} == {
        *("sessions", "head", "revisions", "audit")
    }
    assert after["sessions"] == []
    assert [row for row in after["audit"] if row.action != "restore"] == before["audit"]


def test_a_restore_marks_only_the_keys_that_it_revoked(database, settings, new_store, tmp_path):
    with database.write() as write:
        api_keys.add(write, api_keys.KeyRecord("1", "working", "door", [], TIME))
        api_keys.add(write, api_keys.KeyRecord("2", "stolen", "door", [], TIME, TIME))
    backup.back_up(database_url(settings), tmp_path / "backup")
    target = Settings(**new_store())
    backup.restore(tmp_path / "backup", database_url(target))
    working, stolen = everything(target)["api_keys"]
    assert working.revoke_time and working.revoked_by_restore
    assert (stolen.revoke_time, stolen.revoked_by_restore) == (TIME, False)


def test_a_cut_off_backup_restores_nothing(file, settings, tmp_path):
    with pytest.raises(RefusedError, match="never overwrites"):
        backup.back_up(database_url(settings), file)
    whole = file.read_bytes()
    for content in (whole[:-8192], whole[:-1], whole[:-48], b"", b"not a database" * 100):
        file.write_bytes(content)
        with pytest.raises(RefusedError, match=r"not a whole backup|is damaged"):
            backup.restore(file, sqlite_url(tmp_path / "new.db"))
    assert not (tmp_path / "new.db").exists()


def test_any_flipped_bit_is_refused_unless_damage_is_accepted(file, settings, tmp_path):
    whole, chance, target = file.read_bytes(), random.Random(0), tmp_path / "new.db"
    for place in (0, len(whole) - 40, len(whole) - 1, *chance.sample(range(len(whole)), 30)):
        file.write_bytes(flipped(whole, place, chance.randrange(8)))
        with pytest.raises(RefusedError, match=r"is damaged|not a whole backup"):
            backup.restore(file, sqlite_url(target), master_key_file(settings))
    assert not target.exists()
    file.write_bytes(flipped(whole, whole.index(everything(settings)["photos"][0].sealed_crop)))
    assert backup.restore(file, sqlite_url(target), accept_damage=True).people == 4


def test_a_wrong_or_missing_master_key_restores_nothing(file, tmp_path):
    key, target = tmp_path / "other.key", tmp_path / "new.db"
    with pytest.raises(RefusedError, match="cannot be read"):
        backup.restore(file, sqlite_url(target), key)
    master_key.create(key)
    with pytest.raises(RefusedError, match="is not this database's"):
        backup.restore(file, sqlite_url(target), key, accept_damage=True)
    assert not target.exists()


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sealed_template FROM people",
        "SELECT sealed_details FROM people WHERE sealed_details NOT NULL",
        "SELECT sealed_crop FROM photos WHERE sealed_crop NOT NULL",
        "SELECT substr(sealed_arrays, 1, 40) FROM generations",
        "SELECT CAST(expire_time AS BLOB) FROM people WHERE expire_time NOT NULL",
    ],
)
def test_a_format_1_backup_has_no_checksum_so_its_values_are_checked(tmp_path, query):
    file, whole = tmp_path / "backup", FORMAT_1.read_bytes()
    file.write_bytes(whole)
    with closing(Engine(sqlite_url(file))) as engine, engine.snapshot() as connection:
        value = connection.exec_driver_sql(query).scalar()
    file.write_bytes(whole.replace(value, flipped(value, 20), 1))
    with pytest.raises(RefusedError, match=r"is damaged|not a whole backup"):
        backup.restore(file, sqlite_url(tmp_path / "new.db"), write_master_key(tmp_path / "key"))
