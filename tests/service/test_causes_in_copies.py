"""What shuts someone out also holds in the collections to which they were copied."""

from datetime import UTC, timedelta

import pytest

from tests.service.staff import NEXT_YEAR, enters, row, sync
from tools.testbed.service import enroll_crowd, vector


@pytest.fixture
def site(collection):
    client = collection()
    enroll_crowd(client)
    return client


@pytest.fixture
def copy(site, collection):
    sync(site, row("p0", groups=["north"]), row("p1"))
    other = collection()
    list(site.copy_collection(site.collection, other.collection))
    return other


def test_a_second_copy_takes_groups_away(site, copy):
    site.update_person("p2", groups=["north"])
    list(site.copy_collection(site.collection, copy.collection))
    for person_id in ("p0", "p2"):
        assert copy.get_person(person_id).groups == ["north"]
        site.update_person(person_id, groups=[])
    list(site.copy_collection(site.collection, copy.collection))
    assert copy.get_person("p0").groups == copy.get_person("p2").groups == []


@pytest.mark.parametrize(
    ("bar", "lift"),
    [
        ({"status": "banned"}, {"lift_ban": True}),
        ({"status": "suspended"}, {"status": "active"}),
        ({"consent_withdrawn": True}, {"consent": "form-102"}),
    ],
)
def test_what_shuts_someone_out_holds_where_they_were_copied(site, copy, bar, lift):
    assert copy.collection in site.update_person("p0", **bar).shut_out_in
    assert not enters(copy, "p0")
    assert copy.collection in site.update_person("p0", **lift).admitted_in
    assert enters(copy, "p0")


def test_a_leaver_and_a_returner_are_that_in_a_copy_too(site, copy):
    sync(site, row("p1"))
    assert not enters(copy, "p0")
    sync(site, row("p0"), row("p1"))
    assert enters(copy, "p0")


def test_a_returner_waits_for_their_start_in_a_copy_too(site, copy):
    sync(site, row("p1"))
    sync(site, row("p0", start_time=NEXT_YEAR), row("p1"))
    site.update_person("p1", start_time=NEXT_YEAR)
    assert {copy.get_person(i).barred_reason for i in ("p0", "p1")} == {"NOT_YET_VALID"}
    sync(site, row("p0", no_start=True), row("p1"))
    site.update_person("p1", no_start=True)
    assert enters(copy, "p0")
    assert enters(copy, "p1")


def test_a_copy_that_has_a_file_of_its_own_changes_nothing_in_the_source(site, copy):
    sync(site, row("p1"), row("p2", expire_time=NEXT_YEAR), row("p3", "STANDING_CONSENT_WITHDRAWN"))

    synced = sync(copy, row("p0"), row("p2", never_expires=True), row("p3", consent="yes"))

    assert [(each.person_id, each.admitted_in) for each in synced.missing] == [
        ("p1", [site.collection])
    ]
    assert [enters(site, i) for i in ("p0", "p1", "p3")] == [False, True, False]
    assert [enters(copy, i) for i in ("p0", "p1", "p3")] == [True, False, False]
    assert site.get_person("p2").HasField("expire_time")


def test_a_copys_own_consent_is_no_new_one_after_a_withdrawal_in_the_source(site, copy):
    sync(copy, row("p0", consent="form-7"), row("p1"))
    site.update_person("p0", consent_withdrawn=True)
    sync(copy, row("p0", consent="form-7"), row("p1"))
    assert not (enters(site, "p0") or enters(copy, "p0"))


def test_a_second_copy_brings_what_a_limited_key_changed(site, copy, server):
    site.sync_people([row("p1", groups=["canteen"])], staff_list="lunch")
    list(site.copy_collection(site.collection, copy.collection))
    copy.sync_people([row("p1", groups=["gym"])], staff_list="club")
    site.update_person("p2", expire_time=NEXT_YEAR)
    secret = site.create_key(site.collection, "enroller", site.collection).secret
    with server.client(site.collection, api_key=secret) as limited:
        limited.sync_people([row("p1", groups=[])], staff_list="lunch")
        limited.update_person("p2", never_expires=True)
    list(site.copy_collection(site.collection, copy.collection))
    assert copy.get_person("p1").groups == ["gym"]
    assert not copy.get_person("p2").HasField("expire_time")


def test_a_key_acts_only_where_it_may_and_names_the_copies_that_are_left(site, copy, server):
    secret = site.create_key(site.collection, "admin", site.collection).secret
    with server.client(site.collection, api_key=secret) as limited:
        assert limited.update_person("p0", status="banned").admitted_in == [copy.collection]
        assert sync(limited, row("p0")).missing[0].admitted_in == [copy.collection]
        assert enters(copy, "p0")
        site.update_person("p0", status="banned")
        assert not enters(copy, "p0")


def test_neither_a_lift_nor_a_copy_undoes_what_the_destination_decided_itself(site, copy, server):
    site.update_person("p2", expire_time=NEXT_YEAR + timedelta(days=9))
    secret = site.create_key(copy.collection, "officer", copy.collection).secret
    with server.client(copy.collection, api_key=secret) as other:
        other.update_person("p2", expire_time=NEXT_YEAR)
        other.update_person("p3", status="banned")
    site.update_person("p3", status="banned")
    assert copy.collection in site.update_person("p3", lift_ban=True).shut_out_in
    list(site.copy_collection(site.collection, copy.collection))
    assert copy.get_person("p2").expire_time.ToDatetime(UTC) == NEXT_YEAR


def test_a_ban_spares_another_person_who_has_the_same_id_elsewhere(site, collection):
    other = collection()
    other.enroll("p0", vectors=[vector("someone else")])
    assert other.collection in site.update_person("p0", status="banned").admitted_in
    assert not other.get_person("p0").barred_reason
