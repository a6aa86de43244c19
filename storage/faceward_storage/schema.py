"""Which format a database has, and bringing it up to date."""

from pathlib import Path

from sqlalchemy import Connection, column, func, inspect, select, table

from faceward_storage.errors import RefusedError

FORMATS = ("1", "2", "3")  # the revisions in migrations/, oldest first
VERSION_TABLE = "faceward_version"
MIGRATIONS = Path(__file__).with_name("migrations")
MIGRATION_LOCK = int.from_bytes(b"faceward")


def version(connection: Connection) -> str | None:
    """None for an empty database. One from a newer release is refused."""
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    found: str | None = connection.scalar(select(table(VERSION_TABLE, column("version_num"))))
    if found is not None and found not in FORMATS:
        raise RefusedError(
            f"The database has format {found}, from a newer release of Faceward. "
            "It was left untouched; upgrade Faceward to open it."
        )
    return found


def lock(connection: Connection) -> None:
    """Makes simultaneous first starts take turns. A SQLite transaction does so by itself."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))


def upgrade(connection: Connection, to: str = FORMATS[-1]) -> None:
    from alembic import command  # slow to import, and most starts do not need it
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, to)
