"""A sync that is stored in several writes gives the result of one."""

import pytest

from faceward.app.people import sync
from faceward.app.people.details import Details
from faceward.app.people.sync_rules import Change, ListedPerson
from faceward.entry.permissions import SERVICE
from faceward.errors import Reason
from faceward_storage.galleries import people


@pytest.fixture
def give(site, monkeypatch):
    """Syncs six people with these badges, one for each digit, two people to a write."""
    site.enroll_crowd("a", 6)
    monkeypatch.setattr(people, "IDS_PER_QUERY", 2)

    def give(badges):
        rows = [ListedPerson(f"p{n:03}", Details(badges=list(b))) for n, b in enumerate(badges)]
        staff = sync.StaffList("staff", rows, complete=True)
        done = sync.sync(site.replica, lambda: SERVICE, "a", staff, dry_run=False, confirmed=True)
        return done.listed

    return give


def test_badges_change_hands_between_people_of_different_writes(site, give):
    for badges in ("123456", "654321"):
        outcomes = [(each.change, each.changed_fields, each.refusal) for each in give(badges)]
        assert outcomes == [(Change.CHANGED, ["badges"], None)] * 6
    directory = site.replica.collection(SERVICE, "a").directory
    assert [directory.holder_of(badge) for badge in "654321"] == [f"p{n:03}" for n in range(6)]


def test_a_badge_that_is_taken_does_not_cost_one_that_changes_hands(site, give):
    give("123456")
    first, *_ = give(["56", "2", "3", "4", "1", "6"])
    assert first.refusal.reason is Reason.BADGE_EXISTS
    assert list(site.people("a")["p000"].badge_numbers) == ["5"]


def test_someone_who_is_erased_between_two_writes_is_a_joiner(site, give, monkeypatch):
    give("123456")
    in_chunks = people.in_chunks

    def erasing_before_the_second_pass(person_ids):
        if person_ids == ["p000"] and site.people("a")["p005"].badge_numbers[0] == "1":
            monkeypatch.setattr(people, "in_chunks", in_chunks)
            site.delete("a", "p000")
        return in_chunks(person_ids)

    monkeypatch.setattr(people, "in_chunks", erasing_before_the_second_pass)
    first, *_ = give(["6", "7", "8", "9", "2", "1"])
    assert (first.change, first.before) == (Change.JOINER, None)
