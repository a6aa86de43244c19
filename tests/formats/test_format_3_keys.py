from contextlib import closing
from datetime import UTC, datetime

import sqlalchemy as sa

from faceward.app.admin.store import database_url
from faceward.settings import Settings
from faceward_storage import schema, tables
from faceward_storage.engines.engine import Engine

END = datetime(2999, 1, 1, tzinfo=UTC)


def test_an_overlap_that_format_2_promised_goes_on(new_store):
    rotations = {"overlapping": ("old", END), "leaked": (None, END), "never rotated": (None, None)}
    same = {"role": "door", "collections": [], "create_time": END, "revision": 1}
    rows = [
        {"digest": name, "name": name, "previous_digest": digest, "overlap_end_time": end, **same}
        for name, (digest, end) in rotations.items()
    ]
    with closing(Engine(database_url(Settings.load(**new_store())))) as engine:
        engine.create_file()
        with engine.transaction() as connection:
            schema.upgrade(connection, "2")
            connection.execute(
                sa.Table("api_keys", sa.MetaData(), autoload_with=connection).insert(), rows
            )
            schema.upgrade(connection)
            keys = connection.execute(sa.select(tables.api_keys)).all()

    assert {key.name: key.old_secrets for key in keys} == {
        "overlapping": {"old": END.timestamp()},
        "leaked": {},
        "never rotated": {},
    }
    assert all((key.hours, key.mode, key.close_time) == ([], "face", None) for key in keys)
