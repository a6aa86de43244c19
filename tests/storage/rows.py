"""Reading and changing a database past the service."""

from contextlib import closing

from sqlalchemy import select, text

from faceward.app.admin.store import database_url
from faceward_storage import tables
from faceward_storage.engines.engine import Engine


def everything(settings):
    """The rows of each table, by its name."""
    with closing(Engine(database_url(settings))) as engine, engine.snapshot() as connection:
        return {
            name: sorted(connection.execute(select(table)), key=repr)
            for name, table in tables.metadata.tables.items()
        }


def execute(settings, *statements):
    with closing(Engine(database_url(settings))) as engine, engine.transaction() as connection:
        for statement in statements:
            connection.execute(text(statement) if isinstance(statement, str) else statement)
