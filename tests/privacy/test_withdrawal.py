"""Only a new consent undoes a withdrawal, and nothing more is done with that person's face."""

import io
from datetime import UTC, datetime

import pytest
from PIL import Image

from faceward import Applicant, Reason
from faceward.spaces.fitted.generation import MINIMUM_PEOPLE
from faceward.v1.sync_pb2 import (
    CHANGE_JOINER,
    CHANGE_RETURNER,
    STANDING_CONSENT_WITHDRAWN,
    ListedPerson,
)
from tests.events.test_kept_faces import events_of
from tests.support import refused
from tools.testbed.service import orl, vector


def import_reason(client, person_id, consent):
    row = Applicant(person_id, vectors=[vector(person_id)], consent=consent, staff_list="default")
    [outcome] = client.enroll_many([row])
    return outcome.reason


def test_neither_reactivating_nor_any_other_word_lifts_a_withdrawal(crowd):
    admin, door, enroller = crowd
    admin.update_person("p0", consent="form-1", status="suspended")
    enroller.sync_people([ListedPerson(person_id="p0", standing=STANDING_CONSENT_WITHDRAWN)])
    for client in (enroller, admin):
        assert client.update_person("p0", status="active").barred_reason == "SUSPENDED"
    for text in ("form-1", "", "not signed", "awaiting", "Nein", "widerrufen"):
        enroller.sync_people([ListedPerson(person_id="p0", details={"consent": text})])
        assert not door.identify(vector=vector("p0", 1)), text
    enroller.update_person("p0", consent="form-2")
    assert door.identify(vector=vector("p0", 1)).person_id == "p0"


@pytest.mark.parametrize("text", ["not signed 2026", "widerrufen 01.05.2026", "awaiting form 7"])
def test_other_words_are_not_stored_as_a_consent_for_having_a_number(crowd, text):
    with refused(Reason.INVALID_ARGUMENT, saying="is no consent"):
        crowd[0].enroll("new", vectors=[vector("new")], consent=text)


def test_a_withdrawal_outlives_the_erasure_until_there_is_a_new_consent(crowd):
    admin, _, enroller = crowd
    admin.update_person("p0", consent="form-1")
    admin.update_person("p0", consent_withdrawn=True)
    admin.delete_person("p0")
    for text in (None, "", "form-1", "yes"):
        assert import_reason(enroller, "p0", text) == "CONSENT_REQUIRED"
    assert enroller.enroll("p0", vectors=[vector("p0")], consent="form-2").photo_count == 1


@pytest.mark.parametrize(
    ("withdrawn", "respelt"),
    [
        ("004217", "4217"),
        ("signed 1 May 2024", "Signed 2024-05-01"),
        ("form-2291", "https://hr.example/consents/2291.pdf"),
        ("form-2291", "yes"),
        ("form-2291", "1"),
    ],
)
def test_a_respelt_consent_is_not_new_before_or_after_the_erasure(crowd, withdrawn, respelt):
    admin, _, _ = crowd
    admin.update_person("p0", consent=withdrawn)
    admin.update_person("p0", consent_withdrawn=True)
    with refused(Reason.CONSENT_REQUIRED):
        admin.update_person("p0", consent=respelt)
    admin.delete_person("p0")
    with refused(Reason.CONSENT_REQUIRED):
        admin.enroll("p0", vectors=[vector("p0")], consent=respelt)


def test_after_the_erasure_no_import_enrolls_them_on_an_older_date(crowd):
    admin, _, enroller = crowd
    admin.update_person("p0", consent="2024-05-01")
    admin.update_person("p0", consent_withdrawn=True)
    admin.delete_person("p0")
    for text in ("1 May 2024", "2024-05-01T00:00:00Z", "2023-01-20", "form-7 2024-06-01"):
        [synced] = enroller.sync_people(
            [ListedPerson(person_id="p0", details={"consent": text})]
        ).people
        assert (synced.reason, import_reason(enroller, "p0", text)) == ("CONSENT_REQUIRED",) * 2
    assert not import_reason(enroller, "p0", datetime.now(UTC).date().isoformat())


def test_moving_a_collection_loses_no_withdrawal_and_no_erased_ban(crowd, collection):
    admin, moved = crowd[0], collection()
    for person_id in ("p0", "p1"):
        admin.update_person(person_id, consent_withdrawn=True)
    admin.update_person("p2", status="banned")
    for person_id in ("p1", "p2", "p3"):
        admin.delete_person(person_id)
    list(admin.copy_collection(admin.collection, moved.collection))
    assert [import_reason(moved, f"p{number}", None) for number in range(4)] == [
        *("CONSENT_REQUIRED", "CONSENT_REQUIRED", "ERASED_WHILE_SHUT_OUT", "")
    ]
    admin.update_person("p0", consent="form-2")
    list(admin.copy_collection(admin.collection, moved.collection))
    assert moved.get_person("p0").consent == "form-2"


def test_whoever_a_copy_refuses_stays_shut_out_there(crowd, collection):
    admin, moved = crowd[0], collection()
    admin.update_person("p0", consent="form-1")
    admin.update_person("p0", status="banned", consent_withdrawn=True)
    admin.update_person("p1", status="banned")
    admin.update_person("p2", status="suspended")
    moved.update_collection(require_consent=True)
    list(admin.copy_collection(admin.collection, moved.collection))
    assert [import_reason(moved, f"p{number}", "form-1") for number in range(4)] == [
        *("CONSENT_REQUIRED", "ERASED_WHILE_SHUT_OUT", "ERASED_WHILE_SHUT_OUT", "")
    ]
    moved.update_collection(require_consent=False)
    list(admin.copy_collection(admin.collection, moved.collection))
    reasons = [moved.get_person(f"p{number}").barred_reason for number in range(3)]
    assert reasons == ["BANNED", "BANNED", "SUSPENDED"]


def test_a_ban_after_a_withdrawal_brings_their_face_to_the_copy(crowd, collection):
    admin, moved = crowd[0], collection()
    for change in ({"consent_withdrawn": True}, {"status": "banned"}):
        admin.update_person("p0", **change)
        list(admin.copy_collection(admin.collection, moved.collection))
    with refused(Reason.BANNED):
        moved.enroll("day-pass", vectors=[vector("p0", 1)])
    assert moved.update_person("p0", lift_ban=True).barred_reason == "SUSPENDED"


def test_a_file_with_their_former_id_does_not_enroll_someone_who_withdrew(crowd):
    admin, door, enroller = crowd
    admin.update_person("p0", consent="form-1")
    admin.rename_person("p0", "rehired")
    admin.update_person("rehired", consent_withdrawn=True)
    for text in (None, "yes", "form-1", "2024-05-01", "form-2"):
        assert import_reason(enroller, "p0", text) == "CONSENT_REQUIRED"
    assert not door.identify(vector=vector("p0", 1))
    assert not import_reason(enroller, "newcomer", None)


def test_no_route_gives_someone_who_withdrew_a_second_id_but_an_admins_override(crowd, collection):
    admin, door, enroller = crowd
    face, other = [vector("p0", 1)], collection()
    admin.update_person("p0", status="suspended", consent_withdrawn=True)
    with refused(Reason.CONSENT_REQUIRED, saying="someone who has withdrawn"):
        enroller.enroll("day-pass", vectors=face)
    with refused(Reason.CONSENT_REQUIRED, saying="person update"):
        enroller.enroll("day-pass", vectors=face, consent="form-2")
    with refused(Reason.CONSENT_REQUIRED):
        admin.enroll("p1", vectors=face, replace_photos=True)
    other.enroll("day-pass", vectors=face)
    [copied] = admin.copy_collection(other.collection, admin.collection)
    [batched] = enroller.enroll_many([Applicant("day-pass", vectors=face)])
    assert (copied.reason, batched.reason) == ("CONSENT_REQUIRED",) * 2
    assert not door.identify(vector=vector("p0", 2))
    assert admin.enroll("twin", vectors=face, override_guards=True).photo_count == 1


@pytest.mark.parametrize("is_erased", [False, True])
def test_no_consent_that_they_gave_before_undoes_a_withdrawal(crowd, collection, is_erased):
    admin, copy = crowd[0], collection()
    for text in ("form-101 2024-05-01", "form-102", "yes"):
        admin.update_person("p0", consent=text)
    list(admin.copy_collection(admin.collection, copy.collection))
    admin.update_person("p0", consent="form-103")
    admin.update_person("p0", consent_withdrawn=True)
    records = admin.export_person("p0").records
    [own] = (each for each in records if each.collection == admin.collection)
    assert own.former_consents == ["yes", "form-102", "form-101 2024-05-01"]
    if is_erased:
        admin.delete_person("p0", everywhere=True)

    def give(client, text):
        if is_erased:
            return client.enroll("p0", vectors=[vector("p0")], consent=text)
        return client.update_person("p0", consent=text)

    for client in (admin, copy):
        for text in ("form-101", "20240501", "Form 102", "Form 103"):
            with refused(Reason.CONSENT_REQUIRED):
                give(client, text)
    give(admin, "form-104")
    assert admin.identify(vector=vector("p0", 1)).person_id == "p0"


@pytest.mark.parametrize("is_erased", [False, True])
@pytest.mark.parametrize("then", ["", " 2024-05-01"])
@pytest.mark.parametrize("old", ["form-101", "signed on paper"])
def test_an_import_that_adds_to_an_earlier_consent_needs_a_later_date(crowd, old, then, is_erased):
    admin, _, enroller = crowd
    for text in (old, old + then):
        admin.update_person("p0", consent=text)
    admin.update_person("p0", consent_withdrawn=True)
    if is_erased:
        admin.delete_person("p0")
    for more, change in (("scan_0042.pdf", None), (datetime.now(UTC).date(), not is_erased)):
        row = ListedPerson(person_id="p0", details={"consent": f"{old} {more}"})
        [synced] = enroller.sync_people([row]).people
        assert {CHANGE_RETURNER: True, CHANGE_JOINER: False}.get(synced.change) == change


def test_only_an_admin_by_hand_uses_the_id_of_someone_who_was_erased_while_banned(crowd):
    admin, _, enroller = crowd
    for person_id, status in (("p0", "banned"), ("p1", "suspended")):
        admin.update_person(person_id, status=status)
        admin.delete_person(person_id)
        [outcome] = admin.enroll_many([Applicant(person_id, vectors=[vector(person_id)])])
        assert outcome.reason == "ERASED_WHILE_SHUT_OUT"
    with refused(Reason.ERASED_WHILE_SHUT_OUT):
        enroller.enroll("p0", vectors=[vector("p0")])
    with refused(Reason.ERASED_WHILE_SHUT_OUT):
        enroller.rename_person("p2", "p0")
    enroller.update_person("p2", consent_withdrawn=True)
    with refused(Reason.ERASED_WHILE_SHUT_OUT):
        enroller.rename_person("p2", "p0")
    assert enroller.enroll("p1", vectors=[vector("p1")]).photo_count == 1
    assert admin.enroll("p0", vectors=[vector("p0")]).photo_count == 1


def test_where_consent_is_required_a_copy_still_takes_groups_away_but_adds_no_photo(
    crowd, collection
):
    admin, copy = crowd[0], collection()
    admin.update_person("p0", groups=["lab"])
    list(admin.copy_collection(admin.collection, copy.collection))
    copy.update_collection(require_consent=True)
    before = copy.get_person("p0").photo_count
    admin.update_person("p0", groups=[])
    admin.enroll("p0", vectors=[vector("p0", 7)])
    outcomes = {e.person_id: e for e in admin.copy_collection(admin.collection, copy.collection)}
    assert outcomes["p0"].photos[-1].reason == "CONSENT_REQUIRED"
    assert (copy.get_person("p0").groups, copy.get_person("p0").photo_count) == ([], before)


def test_no_event_names_someone_who_withdrew_unless_they_are_banned(crowd):
    admin, door, _ = crowd
    for person_id in ("p0", "p1"):
        admin.update_person(person_id, name="N", badges=[person_id], consent_withdrawn=True)
    admin.update_person("p1", status="banned")
    door.identify(vector=vector("p0", 1))
    door.verify("p0", vector=vector("p0", 1))
    door.identify(vector=vector("p1", 1))
    banned, *others = events_of(admin)
    assert (banned.candidate, banned.reason) == ("p1", "BANNED")
    assert [("p0" in (e.person_id, e.candidate), e.name) for e in others] == [(False, "")] * 2


def test_their_face_is_not_kept_as_a_strangers_but_a_strangers_is(faces):
    admin, door, photos = faces
    admin.update_person("p0", consent_withdrawn=True)
    dark = io.BytesIO()
    Image.open(photos[0][0]).point(lambda level: level // 14).save(dark, "PNG")
    door.identify(photos[0][1])
    door.verify("p0", photos[0][2])
    door.verify("p1", photos[0][3])
    assert door.identify(dark.getvalue()).reason == "TOO_DARK"
    door.identify(photos[5][0])
    assert [event.has_face for event in events_of(admin)] == [True, False, False, False, False]


def test_their_earlier_misses_leave_review_and_nothing_is_made_of_their_face(faces):
    admin, door, photos = faces
    admin.update_collection(stranger_rate=1e-9)
    next(p for own in photos[:3] for p in own[1:] if not door.identify(p))
    miss = events_of(admin)[0]
    assert len(list(admin.tries())) == 1
    admin.update_person(miss.candidate, consent_withdrawn=True)
    assert list(admin.tries()) == []
    with refused(Reason.CONSENT_REQUIRED):
        admin.confirm_event(miss.event_id)
    with refused(Reason.CONSENT_REQUIRED):
        admin.spanning_trees(miss.candidate)


@pytest.mark.parametrize("spare", [0, 1])
def test_a_fitted_space_neither_fits_on_nor_counts_someone_who_withdrew(collection, spare):
    people = list(orl().items())[: MINIMUM_PEOPLE + spare]
    admin, (leaving, files) = collection("pca"), people[0]
    list(admin.enroll_many(Applicant(person, own[:2]) for person, own in people))
    admin.wait_until_settled()
    admin.update_person(leaving, consent_withdrawn=True)
    refitted = admin.wait_until_settled()
    if spare:
        never_enrolled = collection("pca")
        list(never_enrolled.enroll_many(Applicant(person, own[:2]) for person, own in people[1:]))
        expected = never_enrolled.wait_until_settled()
        assert (refitted.dimension, refitted.calibration) == (
            expected.dimension,
            expected.calibration,
        )
    else:
        with refused(Reason.GALLERY_TOO_SMALL, saying="not counting 1 who withdrew"):
            admin.identify(files[0])
    admin.update_person(leaving, consent="form-2")
    admin.wait_until_settled()
    assert admin.identify(files[0]).person_id == leaving
