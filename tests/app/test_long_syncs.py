"""A sync that is stored in several writes gives the result of one."""

from faceward.app.people import sync
from faceward.app.people.details import Details
from faceward.app.people.sync_rules import Change, ListedPerson
from faceward.entry.permissions import SERVICE
from faceward_storage.galleries import people


def test_badges_change_hands_between_people_of_different_writes(site, monkeypatch):
    site.enroll_crowd("a", 6)
    monkeypatch.setattr(people, "IDS_PER_QUERY", 2)
    ids = [f"p{number:03}" for number in range(6)]
    for badges in ("123456", "654321"):
        rows = [ListedPerson(i, Details(badges=[b])) for i, b in zip(ids, badges, strict=True)]
        staff = sync.StaffList("staff", rows, complete=True)
        done = sync.sync(site.replica, lambda: SERVICE, "a", staff, dry_run=False, confirmed=True)
        outcomes = [(each.change, each.changed_fields, each.refusal) for each in done.listed]
        assert outcomes == [(Change.CHANGED, ["badges"], None)] * 6
    directory = site.replica.collection(SERVICE, "a").directory
    assert [directory.holder_of(badge) for badge in "654321"] == ids
