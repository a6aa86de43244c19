"""Which version of the schema a database has, and bringing it up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from faceward_storage.errors import RefusedError

VERSION_TABLE = "faceward_version"
MIGRATIONS = Path(__file__).with_name("migrations")
MIGRATION_LOCK = int.from_bytes(b"faceward")


def version(connection: Connection) -> str | None:
    """None for an empty database. One from a newer release is refused."""
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    found = context.get_current_revision()
    known = {script.revision for script in ScriptDirectory(str(MIGRATIONS)).walk_revisions()}
    if found is not None and found not in known:
        raise RefusedError(
            f"The database has format {found}, from a newer release of Faceward. "
            "It was left untouched; upgrade Faceward to open it."
        )
    return found


def lock(connection: Connection) -> None:
    """Makes simultaneous first starts take turns. A SQLite transaction does so by itself."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))


def upgrade(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
