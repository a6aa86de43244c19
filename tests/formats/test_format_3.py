"""Format 2 kept one status and one expiry. The migration tells whose they were."""

import functools
from contextlib import closing
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from faceward.app.admin.store import database_url
from faceward.settings import Settings
from faceward_storage import schema, tables
from faceward_storage.engines.engine import Engine
from faceward_storage.galleries.entry_rights import Terms, from_json

END = datetime(2999, 1, 1, tzinfo=UTC)
THEN = datetime(2020, 1, 1, tzinfo=UTC)
COMMON = {"create_time": THEN, "revision": 1}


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


def upgraded(settings, fill):
    with closing(Engine(database_url(Settings.load(**settings)))) as engine:
        engine.create_file()
        with engine.transaction() as connection:
            schema.upgrade(connection, "2")
            fill(functools.partial(insert_into, connection))
            schema.upgrade(connection)
            return connection.execute(sa.select(tables.people)).all()


def migrated(settings):
    return {row.person_id: row for row in upgraded(settings, fill)}


def insert_into(connection, name, /, **values):
    types = {each.name: each.type for each in tables.metadata.tables[name].c}
    types |= tables.FORMER_COLUMNS.get(name, {})
    columns = (sa.column(each, types[each]) for each in values)
    connection.execute(sa.table(name, *columns).insert(), values)


def add_collection(insert, name):
    texts = dict.fromkeys(("id", "name", "space", "model_version"), name)
    numbers = ("stranger_rate", "verify_rate", "generation", "photos_revision", "fitted_revision")
    insert("collections", options={}, **texts, **dict.fromkeys(numbers, 0), **COMMON)


def fill(insert):
    add_collection(insert, "c")
    for person_id, values in PEOPLE.items():
        staff_list = None if person_id in ("ordinary", "visitor") else "staff"
        names = {"collection_id": "c", "person_id": person_id, "staff_list": staff_list}
        insert("people", photo_count=1, **names, **values, **COMMON)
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


def test_a_withdrawal_that_a_ban_or_a_suspension_had_replaced_holds_again(new_store):
    withdrew = "changed status: suspended; suspension: consent_withdrawn"
    banned = "changed status: banned; suspension: none"
    stories = {
        "banned": (access("banned"), [withdrew, banned]),
        "suspended": (access("suspended", "by_hand"), [withdrew, "changed suspension: by_hand"]),
        "consented again": (access("banned"), [withdrew, "changed status: active", banned]),
    }

    def fill(insert):
        add_collection(insert, "c")
        for person_id, (stored, outcomes) in stories.items():
            names = {"collection_id": "c", "person_id": person_id}
            insert("people", photo_count=1, access=stored, **names, **COMMON)
            for outcome in outcomes:
                names = {"key": "k", "collection": "c", "person_id": person_id}
                insert("audit", time=THEN, action="update_person", outcome=outcome, **names)

    rights = {row.person_id: from_json(row.rights) for row in upgraded(new_store(), fill)}
    assert {i for i, each in rights.items() if each.withdrawal_time} == {"banned", "suspended"}
    assert (rights["banned"].is_banned, "by_hand" in rights["suspended"].suspensions) == (
        True,
        True,
    )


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


def test_a_copy_is_linked_to_its_source_and_takes_its_end_date_for_the_lists(new_store):
    day = timedelta(days=1)
    later = {  # the photo, the list, when they were enrolled, and what the audit trail says of it
        "copied": ("one", "staff", 3, "guards overridden, changed expire_time: 2999-01-01"),
        "copied before the trail starts": ("one", "staff", 1, None),
        "enrolled from the same file": ("one", "staff", 3, "1 added, 0 refused"),
        "on a list of its own": ("one", "other", 1, None),
        "someone else": ("another", "staff", 2, "guards overridden"),
    }

    def fill(insert):
        def add(collection, person_id, photo_id, staff_list, days):
            names = {"collection_id": collection, "person_id": person_id}
            names |= {"create_time": THEN + days * day}
            ends = {"expire_time": END, "purge_time": END}
            insert("people", photo_count=1, revision=1, staff_list=staff_list, **ends, **names)
            insert("photos", photo_id=photo_id, position=0, **names)

        for name in ("source", "copy"):
            add_collection(insert, name)
        for person_id, (photo_id, staff_list, days, outcome) in later.items():
            add("source", person_id, "one", "staff", 0)
            add("copy", person_id, photo_id, staff_list, days)
            if outcome:
                names = {"key": "k", "collection": "copy", "person_id": person_id}
                insert("audit", time=THEN + days * day, action="enroll", outcome=outcome, **names)

    linked = [row for row in upgraded(new_store(), fill) if row.origins]

    assert {row.person_id for row in linked} == {"copied", "copied before the trail starts"}
    for row in linked:
        assert (row.origins, row.purge_time) == (f"source/{THEN.timestamp()}", None)
        assert from_json(row.rights).by_hand == Terms()
        assert from_json(row.rights).listing("staff").terms == Terms(None, END, times_copied=True)


def test_a_copy_is_still_erased_at_an_expiry_that_was_set_by_hand_in_its_source(new_store):
    def fill(insert):
        for days, (collection, action, outcome) in enumerate(
            [
                ("source", "update_person", "changed expire_time: 2999-01-01"),
                ("copy", "enroll", "guards overridden"),
            ]
        ):
            add_collection(insert, collection)
            time = THEN + timedelta(days=days)
            names = {"collection_id": collection, "person_id": "p", "create_time": time}
            ends = {"expire_time": END, "purge_time": END}
            insert("people", photo_count=1, revision=1, staff_list="staff", **ends, **names)
            insert("photos", photo_id="one", position=0, **names)
            names = {"key": "k", "collection": collection, "person_id": "p"}
            insert("audit", time=time, action=action, outcome=outcome, **names)

    assert [row.purge_time for row in upgraded(new_store(), fill)] == [END, END]
