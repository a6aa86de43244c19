"""A migration that stops part-way leaves SQLite's file as the release before wrote it."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from faceward_storage import schema
from tests.formats.sample import write_master_key

FORMAT_2 = Path(__file__).parents[1] / "formats" / "format-2.sqlite"
OPEN = """
import logging, os, resource, signal, sys
from pathlib import Path
from sqlalchemy import Engine, event
from faceward.api import logs
from faceward_storage.database import Database

@event.listens_for(Engine, "before_cursor_execute")
def interfere(connection, cursor, statement, *_):
    if "DROP COLUMN" in statement:
        cursor.execute("PRAGMA cache_size = 1")  # so that changed pages reach the disk at once
    if statement.startswith("UPDATE faceward_version"):  # the migration's last step
        {}

logging.basicConfig()
logging.root.handlers[0].setFormatter(logs.JsonFormatter())
home = Path(sys.argv[1])
Database.open(f"sqlite:///{{home}}/faceward.db", home / "key", create=False, create_key=False)
"""


@pytest.fixture
def file(tmp_path):
    write_master_key(tmp_path / "key")
    return Path(shutil.copy(FORMAT_2, tmp_path / "faceward.db"))


def migrate(file, interference="pass"):
    command = [sys.executable, "-c", OPEN.format(interference), file.parent]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    return done.returncode, [json.loads(e) for e in done.stderr.splitlines() if e.startswith("{")]


def contents(file):
    with closing(sqlite3.connect(file)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return list(connection.iterdump())


@pytest.mark.full
def test_a_killed_migration_changes_nothing_and_the_next_is_logged(file):
    before = contents(file)

    status, [started] = migrate(file, "os.kill(os.getpid(), signal.SIGKILL)")

    assert status == -signal.SIGKILL
    assert file.with_name("faceward.db-wal").stat().st_size  # It had begun to write.
    assert contents(file) == before
    status, [started, finished] = migrate(file)
    assert (status, finished["message"]) == (0, "migration finished")
    assert (started["from_format"], started["to_format"]) == ("2", schema.FORMATS[-1])
    assert finished["seconds"] > 0
    assert contents(file) != before


def test_a_migration_whose_commit_cannot_be_written_changes_nothing_and_says_so(file):
    before = contents(file)

    status, [_, failed] = migrate(file, "resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))")

    assert (status, failed["level"]) == (1, "error")
    assert "keeps its old format" in failed["message"]
    assert contents(file) == before
