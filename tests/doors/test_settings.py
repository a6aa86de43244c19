"""A door's hours, mode and closing, as doors, officers and admins meet them."""

import contextlib
import uuid
from datetime import UTC, datetime, timedelta

import grpc
import pytest

from faceward import Decision, Identification
from faceward.v1.recognition_pb2 import IdentifyStreamRequest
from tests.support import refused
from tools.testbed.service import Run, enroll_crowd, eventually, raw_stub, vector

ALWAYS = "Mon-Sun 00:00-24:00"
PLAIN_NO = Identification(Decision.NO_MATCH)
FACE = vector("p1", 1)


@pytest.fixture
def admin(collection):
    client = collection()
    enroll_crowd(client)
    client.update_person("p1", groups=["Staff"], badges=["17"])
    return client


@pytest.fixture
def new_key(server):
    """Makes a key for these collections, and returns its name and secret."""
    with server.client() as admin, contextlib.ExitStack() as stack:

        def make(role, *collections, **settings):
            name = f"{role}-{uuid.uuid4().hex[:12]}"
            stack.callback(admin.revoke_key, name)
            return name, admin.create_key(name, role, collections, **settings).secret

        yield make


def listed(client, name):
    return next((door for door in client.list_doors() if door.name == name), None)


def last_refusal(admin):
    event = next(admin.events(collection=admin.collection))
    return event.reason, event.candidate


def admission(admin, person_id, name):
    (found,) = (each for each in admin.get_person(person_id).doors if each.door == name)
    return found.admits, found.reason


def test_a_door_with_hours_admits_only_those_whom_they_cover(admin, door_to):
    door = door_to(admin, hours=f"staff={ALWAYS}", time_zone="Asia/Kolkata")
    assert door.identify(vector=FACE)
    assert door.identify(vector=vector("p2", 1)) == PLAIN_NO
    assert last_refusal(admin) == ("OUTSIDE_HOURS", "p2")
    assert admission(admin, "p1", door.name) == (True, "")
    assert admission(admin, "p2", door.name) == (False, "OUTSIDE_HOURS")
    assert listed(admin, door.name).reason == ""

    today = datetime.now(UTC).date()
    admin.update_key(door.name, holidays=[today + timedelta(days) for days in (-1, 0, 1)])
    assert door.verify_visit(badge="17", vectors=[FACE]) == PLAIN_NO
    assert last_refusal(admin) == ("OUTSIDE_HOURS", "p1")
    assert listed(admin, door.name).reason == "OUTSIDE_HOURS"
    admin.update_key(door.name, hours=[], holidays=[])
    assert door.identify(vector=vector("p2", 1))


def test_an_officer_closes_and_opens_a_door_and_both_are_audited(admin, door_to, new_key, server):
    door, other = door_to(admin), door_to(admin)
    name, secret = new_key("officer")
    with server.client(api_key=secret) as officer:
        with refused("KEY_NOT_FOUND"):
            officer.close_doors([other.name, "no-such-door"])
        with refused("INVALID_ARGUMENT"):
            officer.close_doors([])
        assert [each.closed for each in officer.close_doors(door.name).doors] == [True]
        assert door.identify(vector=FACE) == door.verify("p1", vector=FACE) == PLAIN_NO
        assert last_refusal(admin) == ("DOOR_CLOSED", "p1")
        assert admission(admin, "p1", door.name) == (False, "DOOR_CLOSED")
        assert other.identify(vector=FACE)
        admin.update_key(door.name, groups=["staff"])
        admin.rotate_key(door.name)
        assert listed(officer, door.name).reason == "DOOR_CLOSED"
        officer.open_doors(door.name)
    assert door.identify(vector=FACE)
    trail = [(entry.action, entry.outcome) for entry in admin.audit() if entry.key == name]
    assert trail == [("open_door", door.name), ("close_door", door.name)]


def test_an_old_reading_does_not_open_a_door_that_was_closed_again(admin, door_to):
    name = door_to(admin).name
    (first,) = admin.close_doors(name).doors
    admin.close_doors(name)
    with refused("ETAG_MISMATCH"):
        admin.open_doors(name, etags=[first.etag])
    read = listed(admin, name)
    assert read.closed
    for _ in range(2):  # as after a lost reply
        assert not admin.open_doors(name, etags=[read.etag]).doors[0].closed


def test_a_limited_officer_closes_only_doors_that_serve_nobody_else(admin, new_key, server):
    own = admin.collection
    inside, shared, outside, unlimited = (
        new_key("door", *collections)[0] for collections in ([own], [own, "lab"], ["lab"], [])
    )
    _, secret = new_key("officer", own)
    with server.client(api_key=secret) as officer:
        assert listed(officer, outside) is None
        seen = listed(officer, shared)
        assert (seen.collections, seen.missing_collections, seen.may_close) == ([own], [], False)
        for name, reason in ((shared, "PERMISSION_DENIED"), (outside, "KEY_NOT_FOUND")):
            for call in (officer.close_doors, officer.open_doors):
                with refused(reason):
                    call(name)
    run = Run("door", "close", "--all", "--json", target=server.target, api_key=secret)
    assert (run.status, [(row["name"], row["state"]) for row in run.rows]) == (
        3,
        [(inside, "closed")],
    )
    assert shared in run.err and unlimited in run.err and outside not in run.err
    assert [listed(admin, name).closed for name in (shared, outside, unlimited)] == [False] * 3


def visit_under_way(admin, server, secret, change):
    """The answers to a visit of p1 whose door changes after a first frame, too poor to decide."""
    fair = 0.5 * FACE + 0.5 * vector("stranger")

    def frames():
        for label, face in (("before", FACE), ("during", fair)):
            probe = {"values": face.tolist()}
            yield IdentifyStreamRequest(collection=admin.collection, vector=probe, visit_id=label)
        eventually(lambda: answers)
        change()
        probe = {"values": FACE.tolist()}
        yield IdentifyStreamRequest(collection=admin.collection, vector=probe, visit_id="during")

    answers = []
    with raw_stub(server, secret) as (stub, metadata):
        for answer in stub.IdentifyStream(frames(), metadata=metadata):
            answers.append((answer.result.person_id, answer.result.reason, answer.frames))
    return answers


def test_closing_and_a_change_of_mode_stop_a_visit_that_is_under_way(admin, server, new_key):
    name, secret = new_key("door")

    def visit(change):
        return visit_under_way(admin, server, secret, change)

    assert visit(lambda: None) == [("p1", "", 1), ("p1", "", 2)]
    assert visit(lambda: admin.close_doors(name)) == [("p1", "", 1), ("", "", 2)]
    assert last_refusal(admin) == ("DOOR_CLOSED", "p1")
    admin.open_doors(name)
    with pytest.raises(grpc.RpcError, match="can only verify"):
        visit(lambda: admin.update_key(name, mode="badge-and-face"))


def test_a_badge_and_face_key_can_only_verify(admin, door_to):
    door = door_to(admin, mode="badge-and-face")
    for call in (lambda: door.identify(vector=FACE), lambda: door.identify_visit(vectors=[FACE])):
        with refused("PERMISSION_DENIED", saying="can only verify"):
            call()
    assert door.verify(badge="17", vector=FACE) and door.verify_visit(badge="17", vectors=[FACE])
    assert door.get_own_key().permissions == ["DECIDE", "DESCRIBE"]
    lacking = [
        each.lacks_badge
        for person_id in ("p1", "p2")
        for each in admin.get_person(person_id).doors
        if each.door == door.name
    ]
    assert lacking == [False, True]
    admin.update_key(door.name, mode="face")
    assert door.identify(vector=FACE)


def test_a_door_that_identifies_is_offline_once_its_key_can_only_verify(admin, door_to):
    door = door_to(admin)
    assert not door.report_watcher(0)
    admin.update_key(door.name, mode="badge-and-face")
    assert "can only verify" in door.report_watcher(0)
    assert not listed(admin, door.name).watcher.online
    assert not door.report_watcher(0, verifies=True)
    assert listed(admin, door.name).watcher.online


def test_groups_are_counted_as_people_change_and_leave(admin, new_key):
    name, _ = new_key("door", admin.collection, groups=["staff", "lab"])

    def groups():
        return [(group.name.lower(), group.people) for group in admin.list_groups()]

    assert listed(admin, name).empty_groups == ["lab"]
    admin.update_person("p2", groups=["lab", "staff", "STAFF"])
    admin.enroll("p2", vectors=[vector("p2", 2)])
    assert groups() == [("lab", 1), ("staff", 2)]
    assert listed(admin, name).empty_groups == []
    admin.update_person("p1", groups=[])
    assert groups() == [("lab", 1), ("staff", 1)]
    admin.delete_person("p2")
    assert (groups(), listed(admin, name).empty_groups) == ([], ["lab", "staff"])


def test_the_commands_set_hours_and_tell_of_what_looks_wrong(admin, new_key, cli, monkeypatch):
    name, _ = new_key("door", admin.collection, "deleted")
    monkeypatch.setenv("TZ", "Europe/Oslo")
    run = cli("key", "update", name, "--hours", f"Stafff={ALWAYS}", "--holiday", "2030-12-25")
    assert "Nobody is in the group 'Stafff'" in run.err and "Europe/Oslo" in run.err
    assert (
        f"{name}: no, OUTSIDE_HOURS"
        in cli("person", "show", "p1", "--collection", admin.collection).out
    )

    monkeypatch.setenv("TZ", "Asia/Tokyo")
    run = cli("key", "update", name, "--hours", f"staff={ALWAYS}", "--json")
    assert (run.err, run.rows[0]["time_zone"]) == ("", "Europe/Oslo")
    run = cli("door", "list")
    assert f"staff={ALWAYS}" in run.out
    assert f"{name} is for the collection deleted, which does not exist" in run.err
    (key,) = cli("key", "update", name, "--no-hours", "--mode", "badge-and-face", "--json").rows
    assert (key["hours"], key["holidays"], key["mode"]) == ([], [], "badge-and-face")
