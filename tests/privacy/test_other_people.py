"""One person's data reaches nobody else, and goes with them."""

import io
import json
import threading
import uuid
import zipfile

import pytest

from faceward import Applicant, Reason
from faceward.spaces.fitted.generation import MINIMUM_PEOPLE
from tests.events.test_events import with_key
from tests.events.test_kept_faces import events_of
from tests.support import refused
from tools.testbed.service import orl, vector


def kept(admin):
    return [event.has_face for event in reversed(events_of(admin))]


def test_an_export_holds_only_the_faces_that_matched_its_subject(faces):
    admin, door, photos = faces
    assert door.identify(photos[0][0]).person_id == "p0"
    assert not door.verify("p0", photos[1][0])
    admin.update_person("p0", status="suspended")
    door.identify(photos[0][0])
    admin.update_collection(stranger_rate=1e-9)
    next(p for p in photos[0] if not door.identify(p) and events_of(admin)[0].reason == "NEAR_MISS")
    assert all(kept(admin))

    told = admin.export_person("p0").events
    assert all(each.event.has_face == bool(each.face) for each in told)
    assert {(each.event.reason, each.event.only_claimed, bool(each.face)) for each in told[:1]} == {
        ("NEAR_MISS", False, False)
    }
    assert [(each.event.only_claimed, bool(each.face)) for each in told[-2:]] == [
        (True, False),
        (False, True),
    ]
    admin.update_collection(stranger_rate=1e-3)
    barred = admin.export_person("p0").events[-3]
    assert (barred.event.reason, bool(barred.face)) == ("SUSPENDED", True)


def enroll_with_a_wrong_photo_and_let_both_in(faces):
    admin, door, photos = faces
    admin.enroll("p0", photos[5][:1], override_guards=True)
    for photo in (photos[0][0], photos[5][0]):
        assert door.identify(photo).person_id == "p0"
    return admin.get_person("p0").photos[1].photo_id


@pytest.mark.parametrize("way", ["replace", "delete_photo"])
def test_the_faces_that_matched_a_wrong_photo_go_with_it(faces, way):
    admin, door, photos = faces
    wrong = enroll_with_a_wrong_photo_and_let_both_in(faces)
    admin.update_person("p0", status="suspended")
    door.identify(photos[5][0])
    door.identify(photos[1][0])
    assert kept(admin) == [True] * 4
    if way == "replace":
        admin.enroll("p0", photos[0][:1], replace_photos=True)
    else:
        admin.delete_photo("p0", wrong)
    assert kept(admin) == [True, False, False, True]
    assert [bool(each.face) for each in admin.export_person("p0").events] == [False, False, True]


def test_a_reused_id_inherits_no_event_name_activity_or_export(crowd):
    admin, door, _ = crowd
    person_id = uuid.uuid4().hex
    admin.enroll(person_id, vectors=[vector("first")], name="First", groups=["north"])
    for shot in (1, 2):
        door.identify(vector=vector("first", shot))
    admin.delete_person(person_id)
    assert len(admin.export_person(person_id).events) == 2
    admin.enroll(person_id, vectors=[vector("second")], name="Second")
    assert not admin.get_person(person_id).HasField("last_seen_time")
    door.identify(vector=vector("second", 1))

    new, *old = events_of(admin)
    assert [(e.name, e.still_enrolled) for e in (new, *old)] == [("Second", True)] + [
        ("", False)
    ] * 2
    for wanted in ({"person_id": person_id}, {"name": "second"}):
        assert list(admin.events(collection=admin.collection, **wanted)) == [new]
    assert admin.get_person(person_id).recent_matches == 1
    for is_erased in (False, True):
        held = admin.export_person(person_id)
        assert [each.event.event_id for each in held.events] == [new.event_id]
        changes = [e for e in held.audit_entries if e.action in ("enroll", "delete_person")]
        assert [e.action for e in changes] == ["delete_person"] * is_erased + ["enroll"]
        assert "north" not in str(held)
        if not is_erased:
            admin.delete_person(person_id)


def test_an_export_follows_a_rename_and_leaves_out_an_earlier_holder_elsewhere(crowd, collection):
    admin, door, _ = crowd
    old_id, new_id, other = uuid.uuid4().hex, uuid.uuid4().hex, collection()
    other.enroll(new_id, vectors=[vector("earlier")])
    other.delete_person(new_id)
    admin.enroll(old_id, vectors=[vector("own")])
    door.identify(vector=vector("own", 1))
    events_of(admin)
    admin.rename_person(old_id, new_id)
    file = io.BytesIO()
    assert admin.download_person(new_id, file) == [other.collection]
    archive = zipfile.ZipFile(file)
    entries, events = (json.loads(archive.read(f"{name}.json")) for name in ("audit", "events"))
    assert [(e["action"], e["person_id"]) for e in entries] == [
        ("rename_person", new_id),
        ("enroll", old_id),
    ]
    assert len(events) == 1


def test_an_erased_ids_export_has_nothing_of_those_before_and_after_a_rename(crowd):
    admin, door, _ = crowd
    freed, taken = uuid.uuid4().hex, uuid.uuid4().hex

    def enroll_and_enter(person_id, face):
        admin.enroll(person_id, vectors=[vector(face)], groups=[face])
        door.identify(vector=vector(face, 1))
        return events_of(admin)[0].event_id

    enroll_and_enter(taken, "north")
    admin.delete_person(taken)
    renamed = enroll_and_enter(freed, "south")
    admin.rename_person(freed, taken)
    newcomer = enroll_and_enter(freed, "west")
    for person_id, event_id, face in ((freed, newcomer, "west"), (taken, renamed, "south")):
        admin.delete_person(person_id)
        held = admin.export_person(person_id)
        assert [each.event.event_id for each in held.events] == [event_id]
        assert [each for each in ("north", "south", "west") if each in str(held)] == [face]


@pytest.mark.parametrize("way", ["one", "listed", "withdrawn"])
def test_the_faces_that_were_kept_as_a_strangers_go_with_their_person(faces, way):
    admin, door, photos = faces
    for shot in (1, 2):
        door.identify(photos[5][shot])  # before they were enrolled
    door.identify(photos[6][0])
    admin.enroll("late", photos[5][:1])
    door.verify("p1", photos[5][3])
    door.identify(photos[1][1])
    assert all(kept(admin))
    if way == "withdrawn":
        admin.update_person("late", consent_withdrawn=True)
    if way == "listed":
        admin.update_person("late", status="suspended")
        assert admin.delete_people(["late"], cause="by_hand").person_ids == ["late"]
    else:
        admin.delete_person("late")
    assert kept(admin) == [False, False, True, False, True]


def test_what_review_grouped_with_them_goes_though_no_door_would_match_it(faces):
    admin, door, photos = faces
    admin.update_collection(stranger_rate=1e-9)
    # The claim puts this stranger's tries under p0's name.
    door.verify("p0", photos[5][0])
    for photo in (photos[5][1], photos[6][0]):
        door.identify(photo)
    assert sorted([e.candidate for e in face] for face in admin.tries())[-1] == ["", "p0"]
    admin.delete_person("p0")
    assert kept(admin) == [False, False, True]


def test_an_erasure_everywhere_reaches_doors_that_never_knew_them(faces, collection):
    admin, door, photos = faces
    other, person_id = collection("sface"), uuid.uuid4().hex
    other.enroll(person_id, photos[5][:1])
    for photo in (photos[5][1], photos[6][0]):
        door.identify(photo)
    other.delete_person(person_id, everywhere=True)
    assert kept(admin) == [False, True]


def test_a_fitted_space_which_keeps_no_vectors_erases_their_faces_too(collection):
    *people, (_, late), (_, stranger) = list(orl().items())[: MINIMUM_PEOPLE + 2]
    admin = collection("pca")
    list(admin.enroll_many(Applicant(person, own[:3]) for person, own in people))
    admin.update_collection(keep_faces_days=1)
    admin.wait_until_settled()
    assert not admin.identify(late[0]) and not admin.identify(stranger[0])
    admin.enroll("late", late[:3])
    admin.wait_until_settled()
    assert admin.identify(late[0]).person_id == "late"
    assert [bool(each.face) for each in admin.export_person("late").events] == [True]
    admin.delete_person("late")
    assert kept(admin) == [False, True, False]


def test_dismissing_erases_the_face_and_is_safe_to_repeat(faces):
    admin, door, photos = faces
    door.identify(photos[5][0])
    [event] = events_of(admin)
    dismissed = admin.dismiss_event(event.event_id)
    assert admin.dismiss_event(event.event_id) == dismissed
    shown = admin.get_event(event.event_id)
    assert (shown.event, shown.event.has_face, shown.face) == (dismissed.event, False, b"")
    with refused(Reason.FACE_NOT_KEPT, saying="dismissed"):
        admin.confirm_event(event.event_id)


def test_erasing_people_while_doors_match_them_logs_no_id_and_loses_no_event(server, crowd):
    admin, door, _ = crowd
    ids = [f"secret-{n}" for n in range(20)]
    list(admin.enroll_many(Applicant(i, vectors=[vector(i)]) for i in ids))
    officer, done, calls = with_key(server, admin, "officer"), threading.Event(), []

    def keep_matching():
        while not done.is_set():
            calls.extend(door.identify(vector=vector(i, 1)) for i in ids[:3])
            officer.count_events()  # stores them

    (matching := threading.Thread(target=keep_matching)).start()
    try:
        while ids:
            admin.delete_person(ids[0])
            del ids[0]
    finally:
        done.set()
        matching.join()
    assert len(events_of(admin)) == len(calls)
    assert "secret-" not in server.log.read_text()
