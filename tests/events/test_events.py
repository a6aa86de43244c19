"""Events through a real server: what they hold, their filters, and following them."""

import csv
import io
import uuid
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from faceward import Reason
from faceward.v1 import events_pb2
from faceward.v1.recognition_pb2 import Decision
from tests.support import refused
from tools.testbed.service import enroll_crowd, raw_stub, vector


def with_key(server, client, role, **options):
    name = f"{role}-{uuid.uuid4().hex[:8]}"
    secret = client.create_key(name, role, [client.collection], **options).secret
    keyed = server.client(client.collection, api_key=secret)
    keyed.name = name
    return keyed


@pytest.fixture
def site(server, collection):
    admin = collection()
    enroll_crowd(admin)
    return admin, with_key(server, admin, "door"), with_key(server, admin, "officer")


def told(events):
    return [(Decision.Name(e.decision)[9:], e.person_id, e.candidate, e.reason) for e in events]


def test_an_event_says_who_was_refused_and_why_though_the_door_learns_neither(site):
    admin, door, officer = site
    admin.update_person("p1", name="名前")
    admin.update_person("p2", status="suspended")
    answers = [door.identify(vector=vector(i, 1)) for i in ("p1", "p2", "stranger")]
    assert answers[1] == answers[2]
    events = list(officer.events())
    assert told(events) == [
        ("NO_MATCH", "", "", ""),
        ("NO_MATCH", "", "p2", "SUSPENDED"),
        ("MATCH", "p1", "", ""),
    ]
    assert {event.door for event in events} == {door.name}
    assert events[2].name == "名前"


def test_each_filter_and_every_page_size_give_what_a_plain_search_gives(server, site):
    admin, door, officer = site
    other = with_key(server, admin, "door")
    admin.update_person("p2", status="banned")
    for shot in range(3):
        for client, person in [(door, "p1"), (other, "p1"), (door, "p2"), (other, "stranger")]:
            client.identify(vector=vector(person, shot))
    every = list(officer.events())
    middle = every[5].time.ToDatetime(UTC)
    assert len(every) == 12
    for wanted, test in [
        ({"door": door.name}, lambda e: e.door == door.name),
        ({"person_id": "p2"}, lambda e: e.candidate == "p2"),
        ({"reason": "BANNED"}, lambda e: e.candidate == "p2"),
        ({"decision": "MATCH", "door": other.name}, lambda e: e.person_id and e.door == other.name),
        ({"person_id": "p1", "decision": "NO_MATCH"}, lambda e: False),
        ({"since": middle}, lambda e: e in every[:6]),
        ({"until": middle}, lambda e: e in every[6:]),
    ]:
        assert list(officer.events(**wanted)) == list(filter(test, every)), wanted

    request = events_pb2.ListEventsRequest(filter={"collection": admin.collection}, page_size=5)
    with raw_stub(server) as (stub, key):
        paged = list((page := stub.ListEvents(request, metadata=key)).events)
        while page.next_page_token:
            request.page_token = page.next_page_token
            paged += (page := stub.ListEvents(request, metadata=key)).events
    assert paged == every

    [traffic] = [each for each in officer.count_events() if each.door == door.name]
    assert (traffic.decisions, traffic.reasons) == ({"MATCH": 3, "NO_MATCH": 3}, {"BANNED": 3})


def test_a_limited_key_sees_no_event_of_another_collection(site, collection):
    _, _, officer = site
    other = collection()
    other.identify(vector=vector("p1"))
    [event] = other.events(collection=other.collection)
    assert list(officer.events()) == officer.count_events() == []
    with refused(Reason.PERMISSION_DENIED):
        list(officer.events(collection=other.collection))
    with refused(Reason.EVENT_NOT_FOUND):
        officer.get_event(event.event_id)


def test_following_goes_on_from_the_past_or_a_cursor_with_no_gap_and_no_repeat(site):
    _, door, officer = site
    began = datetime.now(UTC) - timedelta(seconds=1)
    for person in ("p0", "p1"):
        door.identify(vector=vector(person, 1))
    from_start, from_now = officer.events(since=began, follow=True), officer.events(follow=True)
    for person in ("p2", "stranger", "p3"):
        door.identify(vector=vector(person, 1))
    followed = list(islice(from_start, 5))
    assert [event.person_id for event in followed] == ["p0", "p1", "p2", "", "p3"]
    assert list(islice(from_now, 3)) == followed[2:]
    resumed = officer.events(follow=True, cursor=followed[0].event_id, decision="MATCH")
    assert [event.person_id for event in islice(resumed, 3)] == ["p1", "p2", "p3"]


def test_a_follower_gets_the_events_of_every_replica_and_outlasts_a_restart(serve, new_store):
    store = new_store()
    first, second = serve(**store), serve(**store)
    with first.client("c") as admin, second.client("c") as elsewhere:
        admin.create_collection(space="vector", dimension=64)
        enroll_crowd(admin)
        elsewhere.update_person("p0", name="x")  # a write, after which this replica is current
        following = admin.events(follow=True)
        for number in range(20):
            (admin, elsewhere)[number % 2].identify(vector=vector(f"p{number}", 1))
        seen = list(islice(following, 20))
        first.stop()
        elsewhere.identify(vector=vector("p20", 1))
        first.start()
        seen.append(next(following))
    assert sorted(event.person_id for event in seen) == sorted(f"p{n}" for n in range(21))


def test_only_a_doors_match_counts_as_having_been_seen(site):
    admin, door, _ = site
    door.identify(vector=vector("p1", 1))
    door.identify(vector=vector("p1", 2))
    admin.identify(vector=vector("p2", 1))
    [last, _] = admin.events(collection=admin.collection, person_id="p1")
    people = {person.person_id: person for person in admin.list_people()}
    assert (people["p1"].last_seen_time, people["p1"].recent_matches) == (last.time, 2)
    assert not people["p2"].HasField("last_seen_time")


def test_the_command_prints_json_a_table_and_csv_whose_text_stays_text(site, cli):
    admin, door, _ = site
    admin.update_person("p1", name='=1+1, "x"')
    door.identify(vector=vector("p1", 1))
    door.identify(vector=vector("stranger"))
    filters = ("events", "--door", door.name, "--since", "-1h")
    rows = cli(*filters, "--json").rows
    assert [(r["decision"], r["person_id"], r["candidate"]) for r in rows] == [
        ("NO_MATCH", None, None),
        ("MATCH", "p1", None),
    ]
    [row] = csv.DictReader(io.StringIO(cli(*filters, "--csv", "--decision", "match").out))
    assert (row["door"], row["name"]) == (door.name, '\'=1+1, "x"')
    lines = cli(*filters, "--follow", "--limit", 2).out.splitlines()
    assert ["NO_MATCH" in line for line in lines] == [False, False, True]


@pytest.mark.parametrize(
    "wanted", [{"reason": "WHY"}, {"door": "a b"}, {"follow": True, "cursor": "x"}]
)
def test_a_filter_that_can_match_nothing_is_refused(collection, wanted):
    with refused(Reason.INVALID_ARGUMENT):
        next(collection().events(**wanted))
