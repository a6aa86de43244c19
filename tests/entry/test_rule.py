"""The entry rule by itself, and the directory that feeds it."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from faceward.entry import explanation, rule
from faceward.entry.permissions import Caller, Role
from faceward.replica.directory import Directory
from faceward_storage.galleries.entry_rights import (
    EntryRights,
    Listing,
    Membership,
    Terms,
    from_json,
    to_json,
)
from faceward_storage.galleries.people_changes import Templates

NOW = datetime(2030, 1, 1, tzinfo=UTC)
LATER = NOW + timedelta(hours=1)
DOOR = Caller("door", Role.DOOR)


def listed(**fields):
    return EntryRights(listings=(Listing("other"), Listing("staff", **fields)))


BARRED = [
    (EntryRights(ban_time=NOW), "BANNED"),
    (EntryRights(ban_time=NOW, suspension_time=NOW), "BANNED"),
    (EntryRights(suspension_time=NOW), "SUSPENDED"),
    (EntryRights(withdrawal_time=NOW, withdrawal_list="staff"), "SUSPENDED"),
    (listed(membership=Membership.LEFT, leave_time=NOW), "SUSPENDED"),
    (listed(membership=Membership.MISSING, leave_time=NOW), "SUSPENDED"),
    (listed(terms=Terms(end_time=NOW)), "EXPIRED"),
    (listed(terms=Terms(start_time=LATER)), "NOT_YET_VALID"),
    (
        EntryRights(by_hand=Terms(end_time=NOW)).with_listing(Listing("a", Terms(None, LATER))),
        "EXPIRED",
    ),
    (EntryRights(by_hand=Terms(LATER)).with_listing(Listing("a", Terms(NOW))), "NOT_YET_VALID"),
]


@pytest.mark.parametrize(("rights", "reason"), BARRED)
def test_any_one_cause_keeps_the_door_shut_is_explained_and_is_stored(rights, reason):
    assert rule.refusal(rights, DOOR, NOW) == rule.refusal(rights, None, NOW) == reason
    assert rule.is_shut_out(rights, NOW) == (reason != "NOT_YET_VALID")
    assert explanation.causes(rights, NOW)
    assert from_json(to_json(rights)) == rights


def test_access_lasts_from_the_start_to_just_before_the_end():
    rights = listed(terms=Terms(NOW, LATER))
    for moment in (NOW, LATER - timedelta(microseconds=1)):
        assert rule.refusal(rights, DOOR, moment) is None
        assert explanation.causes(rights, moment) == []


def test_someone_who_is_unknown_damaged_or_erased_is_refused():
    directory = Directory()
    directory.put(Templates({"known": b"", "damaged": b"", "erased": b""}))
    directory.put(Templates({"damaged": None}, damaged={"damaged"}))
    directory.remove(["erased"])
    assert directory.refusal("known", DOOR) is None
    for person_id in ("unknown", "damaged", "erased", ""):
        assert directory.refusal(person_id, DOOR) == "PERSON_NOT_FOUND"


def test_a_face_that_was_found_before_an_erasure_is_not_the_ids_next_holder():
    directory = Directory()
    directory.put(Templates({"007": b""}, rights={"007": EntryRights(ban_time=NOW)}))
    searched = time.monotonic()
    directory.remove(["007"])
    directory.put(Templates({"007": b""}))
    assert directory.refusal("007", DOOR, searched) == "PERSON_NOT_FOUND"
    assert directory.refusal("007", DOOR, time.monotonic() + 1e-3) is None
