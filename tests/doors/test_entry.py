"""What a door is told of people who may not enter, and what the events say."""

from datetime import UTC, datetime, timedelta

import pytest

from faceward import Decision, Liveness
from faceward.gallery.visit import VISIT_FRAMES
from faceward.v1 import recognition_pb2
from tools.testbed.made_up import at_cosine
from tools.testbed.service import enroll_crowd, eventually, metric, raw_stub, vector

BARS = {
    "SUSPENDED": {"status": "suspended", "groups": ["staff"]},
    "BANNED": {"status": "banned", "groups": ["staff"]},
    "NOT_YET_VALID": {"start_time": datetime.now(UTC) + timedelta(days=9), "groups": ["staff"]},
    "NOT_IN_GROUP": {"groups": ["visitors"]},
}


@pytest.fixture
def admin(collection):
    client = collection()
    enroll_crowd(client)
    return client


def frame(admin, person, shot=1):
    probe = {"values": vector(person, shot).tolist()}
    return recognition_pb2.IdentifyStreamRequest(collection=admin.collection, vector=probe)


def last_event(admin):
    event = next(admin.events(collection=admin.collection))
    return recognition_pb2.Decision.Name(event.decision), event.reason, event.candidate


@pytest.mark.parametrize("reason", BARS)
def test_someone_who_may_not_enter_is_answered_as_a_stranger_is(admin, server, reason):
    admin.update_person("p1", **BARS[reason])
    admin.update_person("p2", groups=["staff"])
    secret = admin.create_key(admin.collection, "door", groups=["staff"]).secret

    def visit(person):
        with raw_stub(server, secret) as (stub, metadata):
            frames = (frame(admin, person, shot) for shot in range(20))
            return list(stub.IdentifyStream(frames, metadata=metadata))

    with server.client(admin.collection, api_key=secret) as door:
        assert door.identify(vector=vector("p2", 1)).person_id == "p2"
        for ask in (
            lambda person: door.identify(vector=vector(person, 1)),
            lambda person: door.verify(person, vector=vector(person, 1)),
            visit,
        ):
            assert ask("stranger") == ask("p1")
            assert last_event(admin) == ("DECISION_NO_MATCH", reason, "p1")
    assert [answer.frames for answer in visit("p1")] == [VISIT_FRAMES]


def test_a_banned_person_is_counted_and_an_admin_is_told_why_there_is_no_match(admin, server):
    admin.update_person("p1", status="banned")
    before = metric(server, "faceward_banned_people_total")
    result = admin.identify(vector=vector("p1", 1))
    assert (result.decision, result.person_id, result.reason) == ("NO_MATCH", None, "BANNED")
    assert result.scores.candidate == "p1"
    admin.verify("p1", vector=vector("stranger"))
    assert metric(server, "faceward_banned_people_total") == before + 1


def test_a_near_miss_and_a_claim_have_a_candidate_and_a_stranger_has_none(admin, door_to):
    door, own = door_to(admin), vector("p1") / (vector("p1") ** 2).sum() ** 0.5
    faces = (at_cosine(own, cosine / 100) for cosine in range(95, 0, -1))
    missed = next(result for face in faces if not (result := door.identify(vector=face)))
    assert last_event(admin) == ("DECISION_NO_MATCH", "NEAR_MISS", "p1")
    assert missed == door.identify(vector=vector("stranger"))
    assert last_event(admin) == ("DECISION_NO_MATCH", "", "")
    assert missed == door.verify("nobody", vector=vector("p1", 1))
    assert last_event(admin) == ("DECISION_NO_MATCH", "PERSON_NOT_FOUND", "nobody")


def test_a_visit_of_two_faces_is_refused_and_recorded(admin, door_to):
    result = door_to(admin).identify_visit(vectors=[vector("stranger")] * 15 + [vector("p1", 1)])
    assert (result.decision, result.reason) == (Decision.UNUSABLE, "SEVERAL_PEOPLE")
    assert result.liveness is Liveness.NOT_CHECKED
    assert last_event(admin) == ("DECISION_UNUSABLE", "SEVERAL_PEOPLE", "p1")


def test_a_visit_whose_stream_breaks_is_still_recorded(admin, server):
    admin.update_person("p1", status="banned")
    broken = recognition_pb2.IdentifyStreamRequest(vector={"values": [1]})
    with raw_stub(server) as (stub, metadata), pytest.raises(Exception, match="1 values"):
        list(stub.IdentifyStream(iter([frame(admin, "p1"), broken]), metadata=metadata))
    assert eventually(lambda: last_event(admin)) == ("DECISION_NO_MATCH", "BANNED", "p1")


def test_a_visit_whose_stream_breaks_is_no_entry_even_for_someone_who_may_enter(admin, server):
    """The visit stays undecided while its person is suspended."""
    admin.update_person("p1", status="suspended")
    before = metric(server, "faceward_stage_seconds_count", stage="decide")

    def frames():
        yield frame(admin, "p1")
        eventually(lambda: metric(server, "faceward_stage_seconds_count", stage="decide") > before)
        admin.update_person("p1", status="active")
        yield recognition_pb2.IdentifyStreamRequest(vector={"values": [1]})

    with raw_stub(server) as (stub, metadata), pytest.raises(Exception, match="1 values"):
        list(stub.IdentifyStream(frames(), metadata=metadata))
    decision, _, candidate = eventually(lambda: last_event(admin))
    assert (decision, candidate) == ("DECISION_NO_MATCH", "p1")


def test_a_visit_does_not_outlive_its_collection(admin, server):
    """The visit stays undecided while its person is suspended."""
    admin.update_person("p1", status="suspended")
    before = metric(server, "faceward_stage_seconds_count", stage="decide")

    def frames():
        yield frame(admin, "p1")
        eventually(lambda: metric(server, "faceward_stage_seconds_count", stage="decide") > before)
        admin.delete_collection(admin.collection, force=True)
        admin.create_collection(space="vector", dimension=len(vector("p1")))
        enroll_crowd(admin)

    with raw_stub(server) as (stub, metadata):
        (answer,) = stub.IdentifyStream(frames(), metadata=metadata)
    assert answer.result.decision == recognition_pb2.DECISION_NO_MATCH
    assert answer.result.detail == "The collection has changed."
