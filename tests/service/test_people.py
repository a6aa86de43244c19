"""Who may enter, and finding, exporting and erasing people."""

import contextlib
import time
import uuid
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from faceward import Applicant, Client
from faceward.v1.people_pb2 import PERSON_STATUS_BANNED, PERSON_STATUS_SUSPENDED
from tests.support import refused
from tools.testbed.service import enroll_crowd, eventually, orl, vector


@pytest.fixture
def site(collection):
    """An admin's client for a collection of the people p0 to p39."""
    client = collection()
    enroll_crowd(client)
    return client


@pytest.fixture
def key(server):
    """Makes a client with a new key that is limited to another client's collection."""
    with contextlib.ExitStack() as stack:

        def make(admin, role, **settings):
            name = f"k-{uuid.uuid4().hex[:12]}"
            secret = admin.create_key(name, role, admin.collection, **settings).secret
            return stack.enter_context(Client(server.target, api_key=secret))

        yield make


def enters(door, person_id):
    return door.identify(vector=vector(person_id, 1)).person_id == person_id


def soon():
    return datetime.now(UTC) + timedelta(seconds=2)


def wait_for_the_purge(admin, expiry):
    """Until a purge has run that was due at this time."""
    admin.enroll("witness", vectors=[vector("witness")], expire_time=max(expiry, soon()))
    entries = lambda: admin.audit(collection=admin.collection, person_id="witness")  # noqa: E731
    eventually(lambda: any(entry.action == "expire_person" for entry in entries()))


def test_status_start_time_and_groups_decide_who_enters_at_which_door(site, key):
    anywhere, north = key(site, "door"), key(site, "door", groups=["North"])
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    site.update_person("p0", status="suspended", groups=["north"])
    site.update_person("p1", status="banned", groups=["north"])
    site.update_person("p2", start_time=tomorrow, groups=["north"])
    site.update_person("p3", groups=["south"])
    site.enroll("new", vectors=[vector("new")], groups=["south", "north"])

    people = ["p0", "p1", "p2", "p3", "p4", "new"]
    assert [p for p in people if enters(anywhere, p)] == ["p3", "p4", "new"]
    assert [p for p in people if enters(north, p)] == ["new"]
    site.update_person("p0", status="active")
    site.update_person("p2", start_time=datetime.now(UTC))
    site.update_person("new", groups=[])
    assert [p for p in people if enters(north, p)] == ["p0", "p2"]


def test_a_start_after_the_expiry_is_refused(site):
    day = timedelta(days=1)
    with refused("INVALID_ARGUMENT", saying="could never enter"):
        site.update_person("p0", start_time=soon() + 2 * day, expire_time=soon() + day)


def test_only_an_officer_or_an_admin_bans_or_lifts_a_ban(site, key):
    enroller, officer = key(site, "enroller"), key(site, "officer")
    with refused("PERMISSION_DENIED"):
        enroller.update_person("p0", status="banned")
    with refused("PERMISSION_DENIED"):
        enroller.enroll("new", vectors=[vector("new")], status="banned")
    assert officer.update_person("p0", status="banned").status == PERSON_STATUS_BANNED

    for change in ({"status": "active"}, {"status": "suspended"}, {"expire_time": soon()}):
        with refused("PERMISSION_DENIED", saying="banned"):
            enroller.update_person("p0", **change)
    for person_id in ("p0", "p0\u200b", "visitor"):
        with refused("BANNED", "FAILED_PRECONDITION", saying="p0"):
            enroller.enroll(person_id, vectors=[vector("p0", 2)])
    with refused("BANNED"):
        site.enroll("visitor", vectors=[vector("p0", 2)], override_guards=True)
    assert site.get_person("p0").photo_count == 1
    officer.update_person("p0", status="active")
    assert enters(site, "p0")


def test_no_other_photo_of_a_banned_person_enrolls_as_a_visitor(collection):
    client, people = collection("sface"), orl()
    for person_id in ("s10", "s11", "s12"):
        client.enroll(person_id, people[person_id][0])
    client.update_person("s10", status="banned")
    visitors = [Applicant(f"v{n}", photo) for n, photo in enumerate(people["s10"][1:])]
    outcomes = list(client.enroll_many([*visitors, Applicant("s13", people["s13"][0])]))
    assert [outcome.reason for outcome in outcomes] == ["BANNED"] * len(visitors) + [""]


def test_enrolling_lifts_no_suspension(site, key):
    enroller = key(site, "enroller")
    site.update_person("p0", status="suspended")
    with refused("INVALID_ARGUMENT", saying="does not lift"):
        enroller.enroll("p0", vectors=[vector("p0", 2)], status="active")
    with refused("ALREADY_ENROLLED"):
        enroller.enroll("again", vectors=[vector("p0", 2)])
    enroller.enroll("p0", vectors=[vector("p0", 2)])
    assert site.get_person("p0").status == PERSON_STATUS_SUSPENDED


def test_an_expiry_erases_neither_a_banned_person_nor_anyone_earlier_than_was_set(site, key):
    enroller, officer, door = (key(site, role) for role in ("enroller", "officer", "door"))
    next_year = soon() + timedelta(days=365)
    site.update_person("p2", expire_time=next_year)
    expiry = soon() + timedelta(seconds=1)
    enroller.update_person("p0", expire_time=expiry)
    officer.update_person("p1", expire_time=expiry)
    enroller.enroll("p2", vectors=[vector("p2")], expire_time=expiry)
    site.update_person("p3", expire_time=expiry)
    for visitor in ("visitor", "banned"):
        enroller.enroll(visitor, vectors=[vector(visitor)], expire_time=expiry)
    officer.update_person("banned", status="banned")
    wait_for_the_purge(site, expiry)

    people = ["p0", "p1", "p2", "p3", "visitor", "banned"]
    assert not any(enters(client, person) for person in people for client in (door, site))
    kept = {person.person_id: person for person in site.list_people()}
    assert [person for person in people if person in kept] == ["p0", "p1", "p2", "banned"]
    assert kept["p2"].purge_time.ToDatetime(UTC) == next_year
    with refused("NOT_THIS_PERSON"):
        enroller.enroll("p0", vectors=[vector("someone else")])
    with refused("BANNED"):
        enroller.enroll("visitor", vectors=[vector("banned", 2)])

    site.update_person("p0", never_expires=True)
    assert enters(door, "p0")
    officer.update_person("banned", status="active")
    with refused("PERSON_NOT_FOUND"):
        site.get_person("banned")


def test_the_audit_trail_says_which_fields_changed_and_holds_no_name(site):
    site.update_person("p0", name="Secret", consent="form 7", status="banned")
    site.enroll("p1", vectors=[vector("p1")], name="Secret", groups=["north"])
    site.update_person("p2", expire_time=datetime(2999, 1, 1, tzinfo=UTC))
    newest = [entry.outcome for entry in site.audit(collection=site.collection)][:3]
    assert newest == [
        "changed expire_time: 2999-01-01T00:00:00+00:00; purge_time: 2999-01-01T00:00:00+00:00",
        "0 added, 0 refused, changed name; groups: north",
        "changed name; consent; status: banned",
    ]


def test_invisible_characters_make_no_second_id(collection):
    client = collection()
    for shot, person_id in enumerate(["007", "007\u200b", "\ufeff007", "0\xad0\u200d7"]):
        assert client.enroll(person_id, vectors=[vector("007", shot)]).person_id == "007"
    assert client.get_person("\u2060007").photo_count == 4
    with refused("INVALID_ARGUMENT", saying="invisible"):
        client.enroll("\u200b", vectors=[vector("other")])
    persian = "\u0645\u06cc\u200c\u0631\u0648\u0645"
    assert client.enroll(persian, vectors=[vector("other")]).person_id == persian


def test_a_search_finds_ids_and_names_and_follows_changes(site):
    found = lambda query: [person.person_id for person in site.list_people(query)]  # noqa: E731
    site.update_person("p7", name="Éast Wing-Guard")
    assert found("wing EAS") == found("p7 gu") == ["p7"]
    assert found("p3") == ["p3", *(f"p3{n}" for n in range(10))]
    site.update_person("p7", name="West")
    site.enroll("badge-0042", vectors=[vector("b")], name="Western")
    assert (found("wing"), found("west"), found("004")) == (
        [],
        ["p7", "badge-0042"],
        ["badge-0042"],
    )
    site.delete_person("p7")
    assert found("west") == ["badge-0042"]


def test_a_search_goes_on_over_pages(collection):
    client = collection()
    people = [Applicant(f"n{i}", vectors=[vector(f"n{i}")], name="Night Nurse") for i in range(130)]
    assert not any(outcome.reason for outcome in client.enroll_many(people))
    found = [person.person_id for person in client.list_people("n")]
    assert sorted(found) == sorted(person.person_id for person in people)


def test_the_list_shows_when_each_was_last_seen_and_ranks_the_missed(site, key):
    door, before = key(site, "door"), time.time()
    assert enters(door, "p0")
    seen = eventually(lambda: site.get_person("p0").last_seen_time.seconds)
    assert int(before) <= seen <= time.time()
    assert [p.person_id for p in site.list_people() if p.HasField("last_seen_time")] == ["p0"]

    site.update_collection(stranger_rate=1e-9)  # which leaves room below the interval

    def near_miss(person_id):
        for weight in np.arange(0.1, 4, 0.02):
            probe = vector(person_id) + weight * vector(f"not {person_id}")
            if not site.identify(vector=probe):
                return probe
        raise AssertionError("every probe matched")

    for person_id in ("p1", "p2", "p2"):
        assert not door.identify(vector=near_miss(person_id))
    ranked = lambda: [(p.person_id, p.recent_misses) for p in site.list_people(most_missed=True)]  # noqa: E731
    eventually(lambda: ranked() == [("p2", 2), ("p1", 1)])


def test_a_delete_names_the_collections_that_still_hold_the_id(collection, key):
    clients = sorted((collection() for _ in range(3)), key=lambda client: client.collection)
    person_id, (first, *others) = uuid.uuid4().hex, [client.collection for client in clients]
    for client in clients:
        client.enroll(person_id, vectors=[vector("a")])
    assert clients[0].update_person(person_id, status="banned").also_in == others
    assert key(clients[0], "admin").get_person(person_id).also_in == []

    deleted = clients[0].delete_person(person_id)
    assert (deleted.erased_from, deleted.still_in) == ([first], others)
    with refused("PERSON_NOT_FOUND", saying=others[1]):
        clients[0].delete_person(person_id)
    limited = key(clients[1], "admin").delete_person(person_id, everywhere=True)
    assert (limited.erased_from, limited.still_in) == ([others[0]], [])
    assert clients[0].delete_person(person_id, everywhere=True).erased_from == [others[1]]


def test_an_export_has_every_collection_and_all_events_over_pages(site, collection, key):
    person_id, other, door = uuid.uuid4().hex, collection(), key(site, "door")
    for client in (site, other):
        client.enroll(person_id, vectors=[vector(person_id)], name="N")
    for _ in range(1001):
        door.identify(vector=vector(person_id))
    door.identify(vector=vector("p0"))

    held = site.export_person(person_id)
    assert {record.collection for record in held.records} == {site.collection, other.collection}
    embedding = vector(person_id) / np.linalg.norm(vector(person_id))
    assert list(held.records[0].embeddings[0].values) == pytest.approx(embedding, abs=1e-6)
    assert len({each.event.event_id for each in held.events}) == len(held.events) == 1001
    assert [entry.action for entry in held.audit_entries] == ["enroll", "enroll"]

    site.delete_person(person_id, everywhere=True)
    held = site.export_person(person_id)
    assert not held.records
    assert {"export_person", "delete_person"} <= {entry.action for entry in held.audit_entries}
    with refused("PERSON_NOT_FOUND"):
        site.export_person(uuid.uuid4().hex)
    with refused("PERMISSION_DENIED"):
        key(site, "officer").export_person("p0")
