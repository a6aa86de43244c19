"""Where the settings say that the data is, and what operators do to it without a server."""

import contextlib
from datetime import datetime
from pathlib import Path

from faceward.app.replay.report import Report
from faceward.errors import FacewardError, Reason
from faceward.settings import Settings
from faceward_storage import backup, clock
from faceward_storage.audit_trail import audit
from faceward_storage.database import Database, Write
from faceward_storage.encryption import master_key
from faceward_storage.engines.engine import sqlite_url


def database_url(settings: Settings) -> str:
    return settings.database or sqlite_url(settings.home / "faceward.db")


def master_key_file(settings: Settings) -> Path:
    return settings.master_key_file or settings.home / "master.key"


def open_database(settings: Settings, *, create: bool) -> Database:
    url = database_url(settings)
    if settings.master_key_file is None and not url.startswith("sqlite"):
        raise FacewardError(
            Reason.INVALID_SETTING,
            "On PostgreSQL the master key must be given. Make one with `faceward master-key create "
            "FILE` and name it in FACEWARD_MASTER_KEY_FILE, the same for every replica.",
        )
    # A named key that is missing is a mistake, not a first start.
    create_key = settings.master_key_file is None
    key_file = master_key_file(settings)
    traces = [key_file, settings.admin_key_file] if create_key else [settings.admin_key_file]
    return Database.open(url, key_file, create=create, create_key=create_key, traces=traces)


def restore(
    settings: Settings,
    file: Path,
    audit_file: Path | None = None,
    *,
    accept_damage: bool = False,
    accept_gaps: bool = False,
) -> tuple[backup.Summary, Report | None]:
    """The backup and the audit file's later changes are stored together, or not at all."""
    report = None

    def amend(copy: Database) -> None:
        nonlocal report
        if audit_file:
            from faceward.app.replay.restore import replay  # slow to import

            report = replay(copy, settings, audit_file, accept_gaps=accept_gaps)

    url, key_file = database_url(settings), master_key_file(settings)
    return backup.restore(file, url, key_file, accept_damage=accept_damage, amend=amend), report


def _record(write: Write, action: str, outcome: str = "OK") -> None:
    audit.add(write.connection, [audit.AuditRecord(write.now, "", action, outcome=outcome)])


def release_purges(settings: Settings) -> datetime | None:
    """Trusts this machine's clock. Returns when the site last ran, if purges were held."""
    with (
        contextlib.closing(open_database(settings, create=False)) as database,
        database.write() as write,
    ):
        if not clock.has_leapt(write):
            return None
        last_ran = clock.recorded_time(write)
        clock.record(write)
        outcome = f"held since {last_ran.isoformat(timespec='seconds')}"
        _record(write, "release_purges", outcome)
        return last_ran


def recover_admin_key(settings: Settings) -> Path:
    from faceward.app.admin import keys  # slow to import, and the other commands do not need it

    with (
        contextlib.closing(open_database(settings, create=False)) as database,
        database.write() as write,
    ):
        keys.issue_admin_key(write, settings.admin_key_file)
    return settings.admin_key_file


def rotate_master_key(settings: Settings, new_file: Path | None) -> Path:
    """To the key in `new_file`, or else to a new key in place. Returns where the old key is."""
    file = master_key_file(settings)
    with contextlib.closing(open_database(settings, create=False)) as database:
        retired = file if new_file else master_key.begin_rotation(file)
        with database.write() as write:
            data_keys = master_key.unwrap(write.connection, file)
            master_key.wrap(write.connection, new_file or file, data_keys)
            _record(write, "rotate_master_key")
        database.scrub()
    if new_file is None:
        master_key.end_rotation(file)
    return retired
