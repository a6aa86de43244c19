"""Random bans, suspensions, syncs, copies, expiries and erasures, against a small model."""

import contextlib
import random
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from faceward.app.enrollment.preparer import Submission
from faceward.app.people import erasure, sync, update
from faceward.app.people.details import Details
from faceward.app.people.sync_rules import Change, ListedPerson, Standing
from faceward.app.people.update import Lifts
from faceward.entry.permissions import SERVICE, Caller, Role
from faceward.errors import FacewardError, Reason
from faceward.gallery.gallery import Gallery
from faceward_storage.galleries.entry_rights import Status
from tools.testbed.service import vector

PEOPLE = ["x", "y", "z"]
DOOR, OFFICER = Caller("door", Role.DOOR), Caller("officer", Role.OFFICER)
BY_HAND = ("ban", "suspension", "withdrawal", "expiry")
HOUR = timedelta(hours=1)


def now():
    return datetime.now(UTC)


def enters(site, collection, person_id):
    return site.service.recognition.identify(DOOR, collection, vector(person_id, 1)).person_id


class Story:
    """The model is `bars`: for each person, each cause and from when it keeps them out."""

    def __init__(self, site, seed, clock):
        self.site, self.random, self.clock = site, random.Random(seed), clock
        self.bars = defaultdict(dict)
        self.lists = defaultdict(set)
        self.consents = (f"form-{number}" for number in range(100, 10_000))

    def is_barred(self, person):
        return any(start <= now() for start in self.bars[person].values())

    def by_hand(self, person):
        soon = now() + HOUR
        cause, start, details, lifts = self.random.choice(
            [
                ("ban", now(), Details(status=Status.BANNED), Lifts()),
                ("suspension", now(), Details(status=Status.SUSPENDED), Lifts()),
                ("withdrawal", now(), Details(consent_withdrawn=True), Lifts()),
                ("expiry", soon, Details(expire_time=soon), Lifts()),
                *[
                    ("ban", None, Details(), Lifts(ban=True)),
                    ("suspension", None, Details(), Lifts(suspension=True)),
                    ("withdrawal", None, Details(consent=next(self.consents)), Lifts()),
                    ("expiry", None, Details(never_expires=True), Lifts()),
                ]
                * 3,
            ]
        )
        caller = self.random.choice([OFFICER, SERVICE])
        if person in self.site.replica.collection(SERVICE, "a"):
            update.update(self.site.replica, caller, "a", person, details, lifts)
            self.set(person, cause, start)

    def set(self, person, cause, start):
        self.bars[person].pop(cause, None)
        if start:
            self.bars[person][cause] = start

    def sync(self, _):
        name, soon = self.random.choice(["staff", "contractors"]), now() + HOUR
        kinds = ["missing", "left", "ending", *["permanent"] * 9]
        rows = {person: self.random.choice(kinds) for person in PEOPLE}
        entries = {
            person: ListedPerson(
                person,
                Details(expire_time=soon) if row == "ending" else Details(never_expires=True),
                Standing.LEFT if row == "left" else Standing.UNSPECIFIED,
            )
            for person, row in rows.items()
            if row != "missing"
        }
        staff = sync.StaffList(name, list(entries.values()), complete=True)
        replica = self.site.replica
        synced = sync.sync(replica, lambda: SERVICE, "a", staff, dry_run=False, confirmed=True)
        for person in [each.person_id for each in synced.listed if each.change is Change.JOINER]:
            joiner = Submission(person, [vector(person)], "", entries[person].details, False, name)
            assert not self.site.submit("a", joiner).refusal
            # What the lists said of the erased is gone with them. What was decided by hand is not.
            self.bars[person] = {c: t for c, t in self.bars[person].items() if c in BY_HAND}
            self.lists[person] = set()
        for person, row in rows.items():
            if row != "missing" or name in self.lists[person]:
                self.lists[person].add(name)
                self.set(person, name, {"ending": soon, "permanent": None}.get(row, now()))

    def copy(self, _):
        list(self.site.copy())

    def wait(self, _):
        self.clock.shift(2 * HOUR)
        self.site.replica.clock.check()
        erasure.purge_expired(self.site.replica)

    def erase(self, person):
        if self.bars[person].get("expiry", now()) > now():
            self.set(person, "expiry", None)
        with contextlib.suppress(FacewardError):
            erasure.erase(self.site.replica, SERVICE, "a", person, everywhere=True)

    def enroll_by_hand(self, person):
        if person not in self.site.replica.collection(SERVICE, "a"):
            self.erase(person)
            details = Details(consent=next(self.consents))
            assert not self.site.submit(
                "a", Submission(person, [vector(person)], "", details)
            ).refusal
            self.bars[person], self.lists[person] = {}, set()
            self.sync(person)


@pytest.mark.parametrize("seed", range(2))
def test_no_barred_person_ever_matches_and_everyone_else_does(site, seed):
    site.enroll_crowd("a", 30)
    list(site.copy())
    seen = Counter()
    with time_machine.travel(now()) as clock:
        story = Story(site, seed, clock)
        steps = [story.by_hand] * 8 + [story.sync] * 4
        steps += [story.copy, story.wait, story.erase, story.enroll_by_hand, story.enroll_by_hand]
        for _ in range(150):
            story.random.choice(steps)(story.random.choice(PEOPLE))
            for person in PEOPLE:
                is_enrolled = person in site.replica.collection(SERVICE, "a")
                may_enter = is_enrolled and not story.is_barred(person)
                assert enters(site, "a", person) == (person if may_enter else None)
                assert not (story.is_barred(person) and enters(site, "b", person))
                seen[is_enrolled, may_enter] += 1
    assert len(seen) == 3


@pytest.mark.parametrize("enrolled_again", [False, True])
def test_a_barred_person_who_is_erased_right_after_the_search_gets_no_match(
    site, monkeypatch, enrolled_again
):
    site.enroll_crowd("a", 30)
    site.update("a", "p000", status=Status.BANNED)
    search = Gallery.identify

    def search_then_erase(gallery, probe):
        verdict = search(gallery, probe)
        monkeypatch.undo()
        site.delete("a", "p000")
        if enrolled_again:
            site.enroll("a", {"p000": [vector("a newcomer")]})
        return verdict

    monkeypatch.setattr(Gallery, "identify", search_then_erase)
    answer = site.service.recognition.identify(SERVICE, "a", vector("p000", 1))
    assert (answer.person_id, answer.verdict.reason) == (None, Reason.PERSON_NOT_FOUND)
