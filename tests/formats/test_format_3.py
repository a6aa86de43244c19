"""Format 2 kept one status and one expiry. The migration tells whose they were."""

from contextlib import closing
from datetime import UTC, datetime

import sqlalchemy as sa

from faceward.app.admin.store import database_url
from faceward.settings import Settings
from faceward_storage import schema, tables
from faceward_storage.engine import Engine
from faceward_storage.entry_rights import Terms, from_json

END = datetime(2999, 1, 1, tzinfo=UTC)
THEN = datetime(2020, 1, 1, tzinfo=UTC)


def access(status="active", suspension=None, groups=()):
    return {"status": status, "suspension": suspension, "start_time": None, "groups": groups}


PEOPLE = {
    "ordinary": {},
    "visitor": {"expire_time": END, "purge_time": END, "access": access(groups=["lobby"])},
    "joiner": {"expire_time": END, "purge_time": END, "access": access(groups=["north"])},
    "ended by an officer": {"expire_time": THEN},
    "ended by an admin": {"expire_time": END, "purge_time": END},
    "ended by a sync": {"expire_time": END},
    "banned": {"access": access("banned")},
    "by_hand": {"access": access("suspended", "by_hand")},
    "left": {"access": access("suspended", "left")},
    "missing": {"access": access("suspended", "missing")},
    "consent_withdrawn": {"access": access("suspended", "consent_withdrawn")},
    "damaged": {"access": access("promoted"), "expire_time": THEN, "purge_time": THEN},
}
AUDIT = [
    ("sync_person", "ended by an admin"),
    ("update_person", "ended by an admin"),
    ("sync_person", "ended by a sync"),
]


def migrated(settings):
    with closing(Engine(database_url(Settings.load(**settings)))) as engine:
        engine.create_file()
        with engine.transaction() as connection:
            schema.upgrade(connection, "2")
            fill(connection)
            schema.upgrade(connection)
            return {row.person_id: row for row in connection.execute(sa.select(tables.people))}


def fill(connection):
    def insert(name, /, **values):
        types = {each.name: each.type for each in tables.metadata.tables[name].c}
        types |= tables.FORMER_COLUMNS.get(name, {})
        columns = (sa.column(each, types[each]) for each in values)
        connection.execute(sa.table(name, *columns).insert(), values)

    common = {"create_time": THEN, "revision": 1}
    texts = dict.fromkeys(("id", "name", "space", "model_version"), "c")
    numbers = ("stranger_rate", "verify_rate", "generation", "photos_revision", "fitted_revision")
    insert("collections", options={}, **texts, **dict.fromkeys(numbers, 0), **common)
    for person_id, values in PEOPLE.items():
        staff_list = None if person_id in ("ordinary", "visitor") else "staff"
        names = {"collection_id": "c", "person_id": person_id, "staff_list": staff_list}
        insert("people", photo_count=1, **names, **values, **common)
    for action, person_id in AUDIT:
        names = {"key": "k", "collection": "c", "action": action, "person_id": person_id}
        insert("audit", time=THEN, outcome="changed expire_time: 2999-01-01", **names)


def test_every_cause_and_date_goes_to_whoever_set_it(new_store):
    rows = migrated(new_store())
    damaged = rows.pop("damaged")
    rights = {person_id: from_json(row.rights) for person_id, row in rows.items()}

    assert (damaged.rights, damaged.purge_time) == ("damaged", None)
    assert rows["ordinary"].rights is None
    assert rights["banned"].is_banned
    for cause in ("by_hand", "left", "missing", "consent_withdrawn"):
        assert (rights[cause].suspensions, rights[cause].staff_lists) == ((cause,), ["staff"])
    assert {i: each.by_hand for i, each in rights.items() if each.by_hand != Terms()} == {
        "visitor": Terms(None, END, ("lobby",)),
        "ended by an officer": Terms(None, THEN),
        "ended by an admin": Terms(None, END),
    }
    assert rights["joiner"].listing("staff").terms == Terms(None, END, ("north",))
    assert rights["ended by a sync"].listing("staff").terms == Terms(None, END)
    assert {i for i, row in rows.items() if row.purge_time} == {"visitor", "ended by an admin"}


def test_those_who_have_left_count_as_leavers_from_the_upgrade(new_store):
    before, rows = datetime.now(UTC), migrated(new_store())
    times = {person_id: row.leave_time for person_id, row in rows.items() if row.leave_time}
    assert {i for i, time in times.items() if time == END} == {
        "visitor",
        "joiner",
        "ended by a sync",
    }
    left = {i for i, time in times.items() if before <= time < END}
    assert (left, len(times)) == ({"left", "missing", "consent_withdrawn"}, 6)
