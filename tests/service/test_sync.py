"""What a staff list does to enrolled people."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from faceward import Applicant
from faceward.v1.people_pb2 import Suspension
from faceward.v1.sync_pb2 import Change, ListedPerson
from tests.support import refused
from tools.testbed.service import enroll_crowd, vector

STAFF = [f"p{n}" for n in range(40)]
YESTERDAY = datetime.now(UTC) - timedelta(days=1)
NEXT_YEAR = datetime.now(UTC) + timedelta(days=365)


@pytest.fixture
def site(collection):
    """The staff, who came from an import, and a visitor."""
    client = collection()
    enroll_crowd(client)
    client.enroll("visitor", vectors=[vector("visitor")])
    assert changes(client.sync_people(listed())) == {}
    return client


def listed(without=(), **fields_by_id):
    person_ids = [each for each in dict.fromkeys([*STAFF, *fields_by_id]) if each not in without]
    return [ListedPerson(person_id=each, **fields_by_id.get(each, {})) for each in person_ids]


def changes(response):
    named = {
        person.person_id: Change.Name(person.change).removeprefix("CHANGE_")
        for person in (*response.people, *response.missing)
    }
    return {person_id: change for person_id, change in named.items() if change != "UNCHANGED"}


def suspended(site):
    return {
        person.person_id: Suspension.Name(person.suspension).removeprefix("SUSPENSION_")
        for person in site.list_people()
        if person.suspension
    }


@pytest.mark.parametrize("complete", [False, True])
def test_a_leaver_is_suspended_and_not_erased(site, complete):
    people = listed(
        p0={"expire_time": YESTERDAY},
        p1={"standing": "STANDING_LEFT"},
        p2={"standing": "STANDING_CONSENT_WITHDRAWN"},
        unknown={"standing": "STANDING_LEFT"},
    )
    assert changes(site.sync_people(people, complete=complete)) == dict.fromkeys(
        STAFF[:3], "LEAVER"
    )
    assert suspended(site) == {"p0": "LEFT", "p1": "LEFT", "p2": "CONSENT_WITHDRAWN"}
    assert not any(site.identify(vector=vector(person_id)) for person_id in STAFF[:3])
    assert not any(person.HasField("purge_time") for person in site.list_people())
    assert changes(site.sync_people(people, complete=complete)) == {}


def test_only_a_complete_list_suspends_the_missing_and_restores_them(site):
    site.sync_people(listed(without=["p0"]))
    assert suspended(site) == {}
    site.sync_people(listed(without=["p0"], p1={"standing": "STANDING_UNREADABLE"}), complete=True)
    assert suspended(site) == {"p0": "MISSING"}
    assert changes(site.sync_people(listed())) == {}
    assert changes(site.sync_people(listed(), complete=True)) == {"p0": "RETURNER"}
    assert site.identify(vector=vector("p0")).person_id == "p0"


def test_a_leaver_returns_by_a_row_that_says_so_and_consent_only_by_new_consent(site):
    left, withdrawn = {"standing": "STANDING_LEFT"}, {"standing": "STANDING_CONSENT_WITHDRAWN"}
    site.sync_people(listed(p0=left, p1=left, p2=withdrawn))
    site.sync_people(listed(without=["p2"]))
    active = {"standing": "STANDING_ACTIVE"}
    site.sync_people(listed(p0=active, p1={"expire_time": NEXT_YEAR}, p2=active))
    site.sync_people(listed(without=["p2"]), complete=True)
    site.sync_people(listed(), complete=True)
    assert suspended(site) == {"p2": "CONSENT_WITHDRAWN"}
    assert changes(site.sync_people(listed(p2={"consent": "form 2"}))) == {"p2": "RETURNER"}


def test_no_list_lifts_a_ban_or_a_suspension_set_by_hand(site):
    site.sync_people(listed(without=["p2"]), complete=True)
    for person_id, status in (("p0", "suspended"), ("p1", "banned"), ("p2", "suspended")):
        site.update_person(person_id, status=status)
    for standing in ("STANDING_CONSENT_WITHDRAWN", "STANDING_LEFT", "STANDING_ACTIVE"):
        site.sync_people(listed(without=STAFF[:3]), complete=True)
        fields = dict.fromkeys(STAFF[:3], {"standing": standing, "consent": "form-1"})  # noqa: RUF024
        site.sync_people(listed(**fields), complete=True)
    assert suspended(site) == {"p0": "BY_HAND", "p2": "BY_HAND"}
    assert not any(site.identify(vector=vector(person_id)) for person_id in STAFF[:3])


def test_a_dry_run_names_joiners_leavers_and_changes_and_stores_nothing(site):
    before = list(site.list_people())
    people = listed(["p0"], p1={"name": "N", "groups": {"names": ["north"]}}, new={})
    dry = site.sync_people(people, complete=True, dry_run=True)
    assert changes(dry) == {"p0": "LEAVER", "p1": "CHANGED", "new": "JOINER"}
    assert dry.people[0].changed_fields == ["name", "groups"]
    assert list(site.list_people()) == before
    assert site.sync_people(people, complete=True) == dry


@pytest.mark.parametrize("row", [None, {"standing": "STANDING_LEFT"}, {"start_time": NEXT_YEAR}])
def test_shutting_out_over_a_tenth_needs_confirmation(site, row):
    def shutting_out(count):
        rows = dict.fromkeys(STAFF[:count], row) if row else {"without": STAFF[:count]}
        return listed(**rows, p39={"name": "N"})

    before, complete = list(site.list_people()), row is None
    assert not site.sync_people(
        shutting_out(4), complete=complete, dry_run=True
    ).confirmation_needed
    assert site.sync_people(shutting_out(5), complete=complete, dry_run=True).confirmation_needed
    with refused("CONFIRMATION_NEEDED", "FAILED_PRECONDITION", saying="5 of the 41"):
        site.sync_people(shutting_out(5), complete=complete)
    assert list(site.list_people()) == before
    assert len(changes(site.sync_people(shutting_out(5), complete=complete, confirmed=True))) == 6


def test_many_visitors_do_not_hide_the_loss_of_the_staff(site):
    list(site.enroll_many(Applicant(f"v{n}", vectors=[vector(f"v{n}")]) for n in range(200)))
    with refused("CONFIRMATION_NEEDED", saying="20 of the 40"):
        site.sync_people(listed(without=STAFF[:20]), complete=True)


def test_each_staff_list_suspends_only_its_own(site):
    contractor = Applicant("c1", vectors=[vector("c1")], staff_list="contractors")
    list(site.enroll_many([contractor]))
    assert changes(site.sync_people(listed(), complete=True)) == {}
    assert changes(site.sync_people([], staff_list="contractors", complete=True)) == {
        "c1": "LEAVER"
    }


def test_a_complete_list_brings_no_erasure_forward_even_with_an_admins_key(site):
    site.sync_people(listed(p0={"expire_time": NEXT_YEAR}), complete=True)
    person = site.get_person("p0")
    assert (person.expire_time.ToDatetime(UTC), person.HasField("purge_time")) == (NEXT_YEAR, False)


def test_a_bad_entry_costs_no_other_and_is_not_taken_for_missing(site):
    people = listed(p0={"name": "a\nb"}, p1={"name": "N"}, **{"\u200b": {}})
    response = site.sync_people(people, complete=True)
    assert [each.person_id for each in response.people if each.reason] == ["p0", "\u200b"]
    assert changes(response) == {"p1": "CHANGED"}
    with refused("INVALID_ARGUMENT", saying="twice"):
        site.sync_people(listed(**{"p0\u200b": {}}))


def test_a_leavers_id_that_is_given_to_a_newcomer_does_not_let_the_leaver_back_in(site):
    site.sync_people(listed(p0={"name": "First Holder"}, p1={"name": "Given Maiden"}))
    site.sync_people(listed(without=["p0", "p1"]), complete=True)
    back = listed(p0={"name": "Second Holder"}, p1={"name": "Given Maiden-Married"})
    response = site.sync_people(back, complete=True)
    assert "another name" in response.people[0].detail
    assert changes(response) == {"p1": "RETURNER"}
    assert not site.identify(vector=vector("p0"))


def test_a_blank_end_date_lifts_an_expiry_only_with_a_later_start(site):
    end = datetime.now(UTC) + timedelta(seconds=3)
    site.sync_people(listed(p0={"expire_time": end}, p1={"expire_time": end}), complete=True)
    time.sleep(max((end - datetime.now(UTC)).total_seconds(), 0) + 0.1)
    response = site.sync_people(listed(p1={"start_time": end}), complete=True)
    assert changes(response) == {"p1": "RETURNER"}
    assert [bool(site.identify(vector=vector(each))) for each in ("p0", "p1")] == [False, True]


def test_a_leavers_row_whose_id_lost_its_zeros_or_case_is_reported(site):
    site.enroll("007", vectors=[vector("007")])
    rows = [ListedPerson(person_id=each, standing="STANDING_LEFT") for each in ("7", "P0", "8")]
    zeros, case, unknown = site.sync_people(rows).people
    assert ("'007'" in zeros.detail, "'p0'" in case.detail, unknown.reason) == (True, True, "")
    assert suspended(site) == {}


def test_a_copy_does_not_lift_a_suspension_that_a_list_set(site, collection):
    other = collection()
    list(site.copy_collection(site.collection, other.collection))
    other.sync_people([ListedPerson(person_id="p0", standing="STANDING_CONSENT_WITHDRAWN")])
    list(site.copy_collection(site.collection, other.collection))
    assert suspended(other) == {"p0": "CONSENT_WITHDRAWN"}
