"""Copying a collection while it changes."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from faceward.app.admin import collections
from faceward.app.people import erasure, records
from faceward.entry.permissions import SERVICE, Caller, Role
from faceward_storage.galleries import people, photos
from faceward_storage.galleries.entry_rights import Status
from tests.support import refused
from tools.testbed.service import vector

NEXT_YEAR = datetime.now(UTC) + timedelta(days=365)


def refusals(commits):
    return {o.person_id: o.refusal.reason for commit in commits for o in commit if o.refusal}


def test_a_copy_joins_one_persons_photos_and_never_two_people(site):
    site.enroll_crowd("b", 40)
    site.enroll("a", {"007": [vector("one")], "008": [vector("same", 1)]})
    site.enroll("b", {"007": [vector("another")], "008": [vector("same", 2)]})
    for _ in range(2):
        assert refusals(site.copy()) == {"007": "NOT_THIS_PERSON"}
        assert [site.people("b")[i].photo_count for i in ("007", "008")] == [1, 2]


def test_a_copy_carries_access_and_neither_lifts_a_block_nor_brings_an_erasure_forward(site):
    site.enroll_crowd("a", 40)
    site.update("a", "p000", status=Status.BANNED, groups=["north"], start_time=NEXT_YEAR)
    site.update("a", "p001", Caller("hr", Role.ENROLLER), expire_time=NEXT_YEAR)
    assert refusals(site.copy()) == {}
    copied = site.people("b")
    rights = copied["p000"].rights
    assert (rights.status, rights.terms.start_time) == (Status.BANNED, NEXT_YEAR)
    assert rights.terms.groups == ("north",)
    assert (copied["p001"].rights.terms.end_time, copied["p001"].purge_time) == (NEXT_YEAR, None)

    site.update("b", "p002", status=Status.SUSPENDED)
    site.update("b", "p003", status=Status.BANNED)
    site.delete("a", "p003")
    site.enroll("a", {"alias": [vector("p003", 5)]})
    assert refusals(site.copy()) == {"alias": "BANNED"}
    assert site.people("b")["p002"].rights.status is Status.SUSPENDED


def test_a_copy_outlives_no_deletion_that_is_made_while_it_runs(site):
    *_, not_yet, also_there, changed = site.enroll_crowd("a", 530)
    site.enroll("b", {also_there: [vector(also_there)]})
    commits = site.copy()
    while len(site.people("b")) < 4:
        next(commits)
    assert not_yet not in site.people("b")

    site.delete("a", "p000")
    site.delete("a", not_yet)
    site.delete("b", also_there)
    for person_id in ("p001", changed):
        erasure.erase_photo(
            site.replica, SERVICE, "a", person_id, site.photo_ids("a", person_id)[0]
        )
        site.update("a", person_id, status=Status.BANNED)

    assert set(refusals(commits)) >= {"p000", also_there}
    copied = site.people("b")
    assert copied.keys() == site.people("a").keys() - {also_there}
    for person_id in ("p001", changed):
        assert site.photo_ids("b", person_id) == site.photo_ids("a", person_id)
        assert copied[person_id].rights.is_banned


def test_a_copy_that_is_cut_short_follows_deletions_too(site):
    site.enroll_crowd("a", 3)
    commits = site.copy()
    next(commits)
    site.delete("a", "p000")
    commits.close()
    assert "p000" not in site.people("b")


def test_a_copy_whose_source_is_deleted_fails_and_leaves_nothing(site):
    site.enroll_crowd("a", 3)
    commits = site.copy()
    next(commits)
    collections.erase(site.replica, SERVICE, "a", force=True)
    with refused("COLLECTION_NOT_FOUND"):
        list(commits)
    assert site.people("b") == {}


def test_an_id_that_was_stored_with_invisible_characters_stays_reachable(site):
    site.enroll("a", {"007": [vector("one")], "other": [vector("two")]})
    with site.replica.write() as write:
        loaded = site.replica.find("a")
        person, stored = records.find_whole(write, loaded, "other")
        people.add(write, loaded.record.id, [replace(person, person_id="007\u200b")])
        photos.add(write, loaded.record.id, [replace(stored[0], person_id="007\u200b")])
    site.delete("a", "other")

    site.enroll("a", {"007\u200b": [vector("two", 1)]})
    assert refusals(site.copy()) == {}
    assert {i: p.photo_count for i, p in site.people("b").items()} == {"007": 1, "007\u200b": 2}
    site.delete("a", "007\u200b")
    assert list(site.people("a")) == ["007"]


def badges(site, collection):
    everyone = site.people(collection).items()
    return {i: person.badge_numbers for i, person in everyone if person.badges}


def give(site, collection, **held):
    for person_id in held:
        site.update(collection, person_id, badges=[])
    for person_id, numbers in held.items():
        site.update(collection, person_id, badges=numbers)


@pytest.mark.parametrize("commit_people", [1, 512])
def test_one_copy_brings_over_badges_that_changed_hands(site, monkeypatch, commit_people):
    monkeypatch.setattr("faceward.app.enrollment.enroll._COMMIT_PEOPLE", commit_people)
    site.enroll_crowd("a", 40)
    give(site, "a", p000=["1"], p001=["2"], p039=["3", "4"])
    assert refusals(site.copy()) == {}
    site.enroll("a", {"new": [vector("new")]})
    give(site, "a", p000=["2", "5"], p001=["01"], p002=["12:3"], new=["4"], p039=[])
    assert refusals(site.copy()) == {}
    assert badges(site, "b") == badges(site, "a")


def test_badges_that_change_hands_during_a_copy_are_followed(site):
    site.enroll_crowd("a", 40)
    give(site, "a", p000=["1"], p001=["2"], p002=["3"])
    commits, copied = site.copy(), 0
    while copied < 40:
        copied += len(next(commits))
    site.delete("a", "p002")
    give(site, "a", p000=["2"], p001=["1"], p003=["3"])
    assert refusals(commits) == {"p002": "PERSON_NOT_FOUND"}
    assert badges(site, "b") == {"p000": ("2",), "p001": ("1",), "p003": ("3",)}


def test_a_copy_reports_a_badge_that_stays_with_someone_else(site):
    site.enroll_crowd("a", 40)
    site.enroll("b", {"local": [vector("local")]})
    give(site, "a", p000=["1", "2"])
    give(site, "b", local=["1"])
    for _ in range(2):
        assert refusals(site.copy()) == {"p000": "BADGE_EXISTS"}
        assert badges(site, "b") == {"local": ("1",), "p000": ("2",)}
