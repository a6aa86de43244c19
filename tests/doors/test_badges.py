"""Badges at the door: on a MATCH, and as the claim that Verify checks."""

import grpc
import pytest

from faceward import Decision, Identification
from faceward.cli.output import plain
from faceward.gallery.visit import VISIT_FRAMES
from faceward.v1.recognition_pb2 import VerifyStreamRequest
from tests.service.staff import row, sync
from tests.support import refused
from tools.testbed.service import enroll_crowd, orl, raw_stub, vector
from tools.testbed.web import RPC, web_client


@pytest.fixture
def admin(collection):
    client = collection()
    enroll_crowd(client)
    client.update_person("p1", badges=["0017", "spare"])
    return client


def frame(admin, person, **fields):
    probe = {"values": vector(person, 1).tolist()}
    return VerifyStreamRequest(collection=admin.collection, vector=probe, **fields)


def streamed(server, frames):
    with raw_stub(server) as (stub, metadata):
        return list(stub.VerifyStream(iter(frames), metadata=metadata))


def last_event(admin):
    event = plain(next(admin.events(collection=admin.collection)))
    return tuple(event[name] for name in ("method", "reason", "candidate", "only_claimed"))


def test_a_match_has_the_badge_that_was_shown_or_else_the_first(admin, door_to):
    door, face = door_to(admin), vector("p1", 1)
    matches = [
        door.identify(vector=face),
        door.identify_visit(vectors=[face]),
        door.verify("p1", vector=face),
        door.verify(badge=" spare", vector=face),
        door.verify_visit(badge="spare", vectors=[face]),
    ]
    assert [each.person_id for each in matches] == ["p1"] * 5
    assert [each.badge for each in matches] == ["0017"] * 3 + ["spare"] * 2
    assert door.identify(vector=vector("p2", 1)).badge is None


@pytest.mark.parametrize(
    ("held", "same", "others"),
    [
        ("4711", ["04711", "0x1267", "0X01267", "0b1001001100111", "12:4711"], ["12:47110"]),
        ("012:04711", ["12:4711", "4711", "0x1267"], ["13:4711", "0:4711", "4711:12"]),
        ("0:0", ["000", "00:0"], ["1:0"]),
        ("A-07", ["A-07"], ["A-7", "a-07"]),
    ],
)
def test_two_people_cannot_hold_one_card(admin, held, same, others):
    admin.update_person("p2", badges=[held])
    for badge in same:
        with refused("BADGE_EXISTS", saying="'p2'"):
            admin.update_person("p3", badges=[badge])
        with refused("BADGE_EXISTS", saying="'p2'"):
            admin.enroll("new", vectors=[vector("new")], badges=[badge])
    admin.update_person("p4", badges=others)
    admin.update_person("p4", badges=[])
    admin.update_person("p2", badges=same)  # One person may have it in every spelling.
    admin.update_person("p2", badges=same[-1:])
    with refused("BADGE_EXISTS", saying="'p2'"):
        admin.update_person("p3", badges=[held])
    admin.delete_person("p2")
    assert admin.update_person("p3", badges=same).badges == same


def test_a_bare_number_is_free_only_once_no_facility_has_it(admin):
    admin.update_person("p2", badges=["1:7"])
    admin.update_person("p3", badges=["2:7"])
    admin.rename_person("p3", "renamed")
    with refused("BADGE_EXISTS", saying="'renamed'"):
        admin.update_person("p2", badges=["7"])
    admin.update_person("renamed", badges=[])
    assert admin.update_person("p2", badges=["7"]).badges == ["7"]


def test_a_list_gives_a_card_to_one_person_and_can_move_it_under_another_spelling(admin):
    def reasons(*badges):
        rows = (row(f"p{n}", badges=badge) for n, badge in enumerate(badges, start=2))
        return [each.reason for each in sync(admin, *rows).people]

    assert reasons("1:7", "8", "07", "1:8", "2:7") == ["", "", "BADGE_EXISTS", "BADGE_EXISTS", ""]
    assert reasons("1:8", "01:7", "9", "10", "2:7") == [""] * 5
    assert [admin.get_person(i).badges for i in ("p2", "p3")] == [["1:8"], ["01:7"]]


def test_an_unknown_badge_a_wrong_face_and_a_suspension_look_alike(admin, door_to):
    door = door_to(admin)
    admin.update_person("p3", badges=["33"], status="suspended")
    for badge, face in [("17", "p1"), ("p1", "p1"), ("0017", "p2"), ("33", "p3")]:
        probe, plain_no = vector(face, 1), Identification(Decision.NO_MATCH)
        assert door.verify(badge=badge, vector=probe) == plain_no
        assert door.verify_visit(badge=badge, vectors=[probe] * 3) == plain_no


def test_an_unknown_badge_takes_as_many_frames_as_a_wrong_face(admin, server):
    frames = [
        frame(admin, "p2", badge=badge, visit_id=badge)
        for badge in ("0017", "unknown")
        for _ in range(VISIT_FRAMES + 1)
    ]
    assert [each.frames for each in streamed(server, frames)] == [VISIT_FRAMES] * 2


def test_events_say_the_method_and_whether_the_person_was_only_claimed(admin, door_to, cli):
    door = door_to(admin)
    door.identify(vector=vector("p1", 1))
    assert last_event(admin) == ("FACE", "", "", False)
    door.verify_visit("p1", vectors=[vector("p2", 1)])
    assert last_event(admin) == ("ID_AND_FACE", "", "p1", True)
    door.verify(badge="0017", vector=vector("p2", 1))
    assert last_event(admin) == ("BADGE_AND_FACE", "", "p1", True)
    door.verify(badge="unknown", vector=vector("p2", 1))
    assert last_event(admin) == ("BADGE_AND_FACE", "PERSON_NOT_FOUND", "", False)
    admin.update_person("p1", status="suspended")
    door.verify_visit(badge="0017", vectors=[vector("p1", 1)])
    assert last_event(admin) == ("BADGE_AND_FACE", "SUSPENDED", "p1", False)
    assert "p1 (badge only claimed)" in cli("events", "--collection", admin.collection).out


def test_a_claim_is_an_id_or_a_badge_and_a_visit_has_one(admin, server):
    for claim in ({}, {"person_id": "p1", "badge": "0017"}, {"badge": " "}):
        with refused("INVALID_ARGUMENT"):
            admin.verify(vector=vector("p1"), **claim)
        with refused("INVALID_ARGUMENT"):
            admin.verify_visit(vectors=[vector("p1")], **claim)
    with pytest.raises(grpc.RpcError, match="one claim"):
        streamed(server, [frame(admin, "p2", badge="0017"), frame(admin, "p2", person_id="p2")])
    (answer,) = streamed(server, [frame(admin, "p2", badge="0017"), frame(admin, "p2")])
    assert (answer.frames, answer.result.person_id) == (2, "")


def test_each_further_face_that_tries_a_badge_is_judged_more_strictly(admin, server):
    frames = [frame(admin, "p1", badge="0017", attempt=n, visit_id=str(n)) for n in range(4)]
    bars = [each.result.scores.interval_low for each in streamed(server, frames)]
    assert bars == sorted(set(bars)) and len(bars) == 4
    with pytest.raises(grpc.RpcError, match="attempts"):
        streamed(server, [frame(admin, "p1", badge="0017", attempt=11)])


def test_a_visit_fits_in_one_message_over_http(admin, server):
    def post(method, count, **claim):
        visit = {"vectors": [{"values": vector("p1", 1).tolist()}] * count, "visit_id": "v7"}
        return web.post(
            RPC + method, json={"collection": admin.collection, "visit": visit, **claim}
        )

    with web_client(server, server.admin_key) as web:
        assert post("Identify", 2).json()["result"]["badge"] == "0017"
        assert post("Verify", 2, badge="spare").json()["result"]["personId"] == "p1"
        assert post("Verify", 3, person_id="p2").json()["result"]["decision"] == "DECISION_NO_MATCH"
        assert post("Identify", 0).json()["reason"] == "INVALID_ARGUMENT"
        assert post("Identify", VISIT_FRAMES + 1).json()["reason"] == "LIMIT_EXCEEDED"
    assert [event.visit_id for event in admin.events(collection=admin.collection)] == ["v7"] * 3


def test_a_form_and_the_command_verify_a_visit_by_badge(collection, server, cli):
    admin, own, other = collection("sface"), orl()["s10"], orl()["s11"]
    admin.enroll("s10", own[:3], badges=["0017"])
    where = {"collection": admin.collection, "badge": "0017", "visit_id": "v"}

    with web_client(server, server.admin_key) as web:
        for photos, badge in ((own[3:5], "0017"), (other[:2], None)):
            files = [("frame", photo.read_bytes()) for photo in photos]
            assert web.post("/v1/verify", params=where, files=files).json()["badge"] == badge
    run = cli(
        "verify",
        "--badge",
        "0017",
        "--collection",
        admin.collection,
        "--visit",
        "--json",
        *own[3:5],
    )

    assert (run.status, run.rows[0]["person_id"]) == (0, "s10")


def test_the_copy_command_names_a_badge_that_someone_else_holds(admin, collection, cli):
    other = collection()
    other.enroll("local", vectors=[vector("local")], badges=["17"])
    run = cli("collection", "copy", admin.collection, other.collection)
    assert run.status == 3
    assert "p1: The badge '0017'" in run.err and "'local'" in run.err
    assert "0 could not be copied, and 1 went without a badge" in run.err
    assert other.get_person("p1").badges == ["spare"]
