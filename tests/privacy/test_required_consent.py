"""With --require-consent, no route stores a face without it."""

import pytest

from faceward import Applicant, Reason
from faceward.v1.sync_pb2 import ListedPerson
from tests.events.test_kept_faces import events_of
from tests.support import refused
from tools.testbed.service import vector

# Without the setting, the last two are stored as references.
NOT_CONSENT = [None, "", "pending-2291", "widerrufen-12"]


@pytest.fixture
def strict(crowd):
    admin, _, _ = crowd
    admin.update_person("p0", consent="form-1")
    assert admin.update_collection(require_consent=True).require_consent
    return admin


def test_a_newcomer_needs_what_is_plainly_consent_whatever_else_is_asked(strict):
    for text in NOT_CONSENT:
        with refused(Reason.CONSENT_REQUIRED, saying="requires consent"):
            strict.enroll("new", vectors=[vector("new")], consent=text, override_guards=True)
    people = [
        Applicant(f"n{n}", vectors=[vector(f"n{n}")], consent=text)
        for n, text in enumerate([*NOT_CONSENT, "form-2291"])
    ]
    reasons = [outcome.reason for outcome in strict.enroll_many(people)]
    assert reasons == ["CONSENT_REQUIRED"] * len(NOT_CONSENT) + [""]
    for text in ("not signed", "awaiting", "Nein"):
        with refused(Reason.INVALID_ARGUMENT, saying="is no consent"):
            strict.enroll("new", vectors=[vector("new")], consent=text)
    assert strict.get_collection().people == 41


def test_someone_enrolled_without_it_keeps_their_access_and_gets_no_further_photo(strict):
    assert strict.identify(vector=vector("p1", 1)).person_id == "p1"
    with refused(Reason.CONSENT_REQUIRED):
        strict.enroll("p1", vectors=[vector("p1", 1)])
    with refused(Reason.CONSENT_REQUIRED):
        strict.enroll("p1", vectors=[vector("p1", 1)], replace_photos=True)
    assert strict.rename_person("p3", "renamed").person.consent == ""
    with refused(Reason.CONSENT_REQUIRED):
        strict.enroll("renamed", vectors=[vector("p3", 1)])
    assert strict.update_person("p1", status="banned").barred_reason == "BANNED"
    assert strict.enroll("p2", vectors=[vector("p2", 1)], consent="yes").photo_count == 2
    assert strict.enroll("p0", vectors=[vector("p0", 1)]).photo_count == 2


def test_a_consent_cannot_be_cleared_afterwards_but_can_be_withdrawn(strict):
    for text in NOT_CONSENT[1:]:
        with refused(Reason.CONSENT_REQUIRED):
            strict.update_person("p0", consent=text)
        with refused(Reason.CONSENT_REQUIRED):
            strict.enroll("p0", vectors=[vector("p0")], consent=text)
    assert strict.update_person("p0", consent_withdrawn=True).consent == "form-1"


def test_a_sync_names_joiners_without_it_and_applies_the_rest_of_a_row_that_clears_it(strict):
    rows = [
        ListedPerson(person_id="joiner"),
        ListedPerson(person_id="signed", details={"consent": "form-2"}),
        ListedPerson(person_id="p0", details={"consent": "", "groups": {"names": ["lab"]}}),
        ListedPerson(person_id="p1", details={"name": "Unsigned"}),
    ]
    for dry_run in (True, False):
        reasons = [each.reason for each in strict.sync_people(rows, dry_run=dry_run).people]
        assert reasons == ["CONSENT_REQUIRED", "", "CONSENT_REQUIRED", ""]
    person = strict.get_person("p0")
    assert (person.consent, person.groups) == ("form-1", ["lab"])


def test_a_copy_brings_only_those_who_consent_and_a_new_destination_requires_it_too(strict, cli):
    name = f"{strict.collection}-copy"
    try:
        assert cli("collection", "copy", strict.collection, name).status == 3
        copy = strict.get_collection(name)
        assert (copy.require_consent, copy.people) == (True, 1)
    finally:
        strict.delete_collection(name, force=True)


def test_turning_it_on_says_how_many_lack_it_and_the_list_names_them(crowd, cli):
    admin, _, _ = crowd
    for number, text in enumerate(["form-1", "2024-05-01", "form-3", "pending-2291"]):
        admin.update_person(f"p{number}", consent=text)
    admin.update_person("p2", consent_withdrawn=True)
    done = cli("collection", "update", admin.collection, "--require-consent", "on", "--json")
    assert (done.rows[0]["without_consent"], "lack consent: 38" in done.err) == (38, True)
    lacking = {person.person_id for person in admin.list_people(without_consent=True)}
    assert lacking == {f"p{n}" for n in range(2, 40)}


def test_a_miss_is_not_confirmed_for_someone_without_it(faces):
    admin, door, photos = faces
    admin.update_collection(stranger_rate=1e-9, require_consent=True)
    next(p for own in photos[:3] for p in own[1:] if not door.identify(p))
    miss = events_of(admin)[0]
    with refused(Reason.CONSENT_REQUIRED):
        admin.confirm_event(miss.event_id)
    admin.update_person(miss.candidate, consent="yes")
    assert admin.confirm_event(miss.event_id).enrollment.photo_count == 2
