"""Each cause that shuts someone out stands by itself, and a write says what it expects."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from faceward import Applicant
from faceward.v1 import people_pb2
from faceward.v1.sync_pb2 import CHANGE_JOINER
from tests.service.staff import NEXT_YEAR, enters, expire, join, row, sync
from tests.support import refused
from tools.testbed.service import enroll_crowd, eventually, raw_stub, vector


@pytest.fixture
def site(collection):
    client = collection()
    enroll_crowd(client)
    return client


def test_an_old_reading_lifts_no_ban_and_restores_no_group(site):
    seen = site.update_person("p0", status="suspended", groups=["north", "lab"])
    site.update_person("p0", status="banned", groups=["north"])
    for change in ({"status": "active"}, {"groups": ["north", "lab", "south"]}):
        with refused("ETAG_MISMATCH", "ABORTED"):
            site.update_person("p0", etag=seen.etag, **change)
    with refused("INVALID_ARGUMENT", saying="both banned and suspended"):
        site.update_person("p0", status="active")
    assert site.get_person("p0").groups == ["north"]
    assert not enters(site, "p0")


def test_an_update_whose_reply_was_lost_can_be_sent_again(site):
    etag = site.get_person("p0").etag
    site.enroll("p0", vectors=[vector("p0", 2)])
    first, again = (site.update_person("p0", etag=etag, status="banned") for _ in range(2))
    assert first == again
    assert first.etag == next(site.list_people()).etag != etag


def test_of_two_updates_on_one_reading_one_is_stored(site):
    etag = site.get_person("p0").etag
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(site.update_person, "p0", etag=etag, name=name) for name in "ABCD"]
    assert [call.exception().reason for call in calls if call.exception()] == ["ETAG_MISMATCH"] * 3


def test_each_cause_is_lifted_only_by_its_own_action(site):
    sync(site, row("p0", consent="form-101"))
    sync(site)
    site.update_person("p0", status="banned", consent_withdrawn=True)
    assert len(site.update_person("p0", status="suspended").barred_causes) == 4
    for causes_left, lift in zip(
        (3, 2, 1, 0),
        (
            lambda: site.update_person("p0", lift_ban=True),
            lambda: site.update_person("p0", status="active"),
            lambda: sync(site, row("p0", consent="form-101")),
            lambda: site.update_person("p0", consent="form-102"),
        ),
        strict=True,
    ):
        assert not enters(site, "p0")
        lift()
        lift()
        assert len(site.get_person("p0").barred_causes) == causes_left
    assert enters(site, "p0")


def test_an_enrollment_can_demand_a_new_or_an_existing_id(site):
    with refused("PERSON_EXISTS", "ALREADY_EXISTS"):
        site.enroll("p0", vectors=[vector("p0", 2)], expect="new")
    with refused("PERSON_NOT_FOUND"):
        site.enroll("new", vectors=[vector("new")], expect="existing")
    for _ in range(2):  # as after a lost reply
        site.enroll("new", vectors=[vector("new")], expect="new", request_id="once")
    assert site.enroll("new", vectors=[vector("new", 2)], expect="existing").photo_count == 2
    site.update_person("p0", status="banned")
    with refused("BANNED"):
        site.enroll("p0", vectors=[vector("p0", 2)], expect="new")


def test_no_file_lifts_an_expiry_that_was_set_by_hand(site, server):
    officer = site.create_key(site.collection, "officer", site.collection).secret
    sync(site, row("p0"))
    with server.client(site.collection, api_key=officer) as client:
        expire(client, "p0")
    for rows in ([], [row("p0", never_expires=True)], [row("p0", expire_time=NEXT_YEAR)]):
        sync(site, *rows)
        assert not enters(site, "p0")
    assert site.get_person("p0").barred_reason == "EXPIRED"


@pytest.mark.parametrize("status", ["suspended", None])
def test_no_import_brings_back_someone_who_was_erased_at_an_expiry_set_by_hand(site, status):
    sync(site, row("p0"))
    expire(site, "p0", status=status)
    entries = partial(site.audit, collection=site.collection, person_id="p0")
    for _ in range(2):  # while they wait for the purge, and after it
        assert sync(site, row("p0")).people[0].reason == join(site, "p0") == "ERASED_WHILE_SHUT_OUT"
        eventually(lambda: "expire_person" in [entry.action for entry in entries()])
    site.enroll("p0", vectors=[vector("p0")])
    assert enters(site, "p0")
    site.delete_person("p0")
    assert sync(site, row("p0")).people[0].change == CHANGE_JOINER


@pytest.mark.parametrize("text", ["not signed", "Nein", "widerrufen", "withdrawn 2026-05-01"])
def test_no_call_stores_a_refusal_as_a_consent(site, text):
    with refused("INVALID_ARGUMENT", saying="no consent"):
        site.enroll("new", vectors=[vector("new")], consent=text)
    assert sync(site, row("p0", consent=text)).people[0].reason == "INVALID_ARGUMENT"


def test_a_consent_that_was_withdrawn_is_known_after_an_erasure_however_it_is_spelt(site):
    site.update_person("p0", consent="Form 7, 2026-05-01")
    site.update_person("p0", consent_withdrawn=True)
    site.delete_person("p0")
    for text in (None, "yes", "form-007 01/05/2026"):
        assert join(site, "p0", consent=text) == "CONSENT_REQUIRED"
    assert not join(site, "p0", consent="form-8")


def test_a_blank_clears_what_that_list_set_and_its_end_date_erases_nobody(site):
    assert not join(site, "new", expire_time=NEXT_YEAR, groups=["north"], badges=["1"])
    assert not site.get_person("new").HasField("purge_time")
    site.update_person("new", groups=["north", "lab"], badges=["1", "2"])
    site.sync_people([row("new", groups=["canteen"])], staff_list="lunch")

    [synced] = sync(site, row("new", never_expires=True, groups=[], badges=[])).people

    assert synced.changed_fields == ["expire_time", "groups", "badges"]
    person = site.get_person("new")
    assert not person.HasField("expire_time")
    assert (person.groups, person.badges) == (["canteen", "lab"], ["2"])
    assert not sync(site, staff_list="lunch").missing


def test_a_group_that_is_removed_by_hand_goes_whoever_set_it(site):
    sync(site, row("p0", groups=["north", "lab"]))
    assert site.update_person("p0", groups=["north"]).groups == ["north"]


def test_one_list_does_not_undo_what_another_says(site):
    sync(site, row("p0"), row("p1", "STANDING_LEFT"), staff_list="contractors")
    sync(site, staff_list="contractors")
    sync(site, row("p0"), row("p1", "STANDING_ACTIVE"))
    site.update_person("p0", status="active")
    assert not enters(site, "p0")
    assert not enters(site, "p1")
    assert site.update_person("p0", leave_lists="contractors").staff_list == "staff"
    assert enters(site, "p0")


def test_a_banned_person_who_leaves_stays_out_when_the_ban_is_lifted(site):
    sync(site, row("p0", name="First Name"))
    site.update_person("p0", status="banned")
    sync(site, row("p0", name="First Alias"))
    sync(site)
    assert site.update_person("p0", lift_ban=True).name == "First Name"
    assert not enters(site, "p0")


def test_a_badge_has_one_holder_and_a_list_can_move_its_own(site):
    site.update_person("p9", badges=["009"])
    with refused("BADGE_EXISTS", "ALREADY_EXISTS", saying="p9"):
        site.update_person("p0", badges=[" 009\u200b"])
    newcomers = [Applicant(i, vectors=[vector(i)], badges="7") for i in ("a", "b")]
    assert [outcome.reason for outcome in site.enroll_many(newcomers)] == ["", "BADGE_EXISTS"]

    sync(site, *(row(f"p{n}", badges=str(n)) for n in range(4)))
    swapped = sync(
        site, row("p0", badges="1"), row("p1", badges="0"), row("p2", badges=["3", "009"], name="N")
    )

    assert [each.reason for each in swapped.people] == ["", "", "BADGE_EXISTS"]
    held = [
        (person.badges, person.name) for person in map(site.get_person, ("p0", "p1", "p2", "p3"))
    ]
    assert held == [(["1"], ""), (["0"], ""), (["3"], "N"), ([], "")]


def test_details_stand_either_in_their_message_or_beside_it(site, server):
    request = people_pb2.UpdatePersonRequest(
        collection=site.collection, person_id="p0", status="PERSON_STATUS_BANNED"
    )
    with raw_stub(server) as (stub, metadata):
        assert stub.UpdatePerson(request, metadata=metadata).person.barred_reason == "BANNED"
        request.details.name = "N"
        with pytest.raises(Exception, match="must stand there too"):
            stub.UpdatePerson(request, metadata=metadata)
