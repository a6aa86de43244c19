"""Renaming a person, and replacing their photos."""

from dataclasses import replace

import pytest

from faceward.app.enrollment.outcomes import PhotoStatus
from faceward.app.enrollment.preparer import Submission
from faceward.app.people import renaming
from faceward.app.people.details import Details
from faceward.entry.permissions import SERVICE, Caller, Role
from faceward_storage.galleries.entry_rights import Status
from tests.support import refused
from tools.testbed.service import orl, vector

ENROLLER = Caller("desk", Role.ENROLLER)


def rename(site, old, new, caller=ENROLLER, collection="a", **options):
    return renaming.rename(site.replica, caller, collection, old, new, **options)


def at_door(site, face, collection="a"):
    answer = site.service.recognition.identify(SERVICE, collection, face)
    return answer.person_id or answer.verdict.reason


def test_every_detail_and_bar_goes_along_to_the_new_id_in_every_copy(site):
    site.enroll_crowd("a", 12)
    site.update("a", "p001", name="First", badges=["17"], groups=["x"], status=Status.SUSPENDED)
    list(site.copy())
    before = {name: site.people(name)["p001"] for name in "ab"}

    assert rename(site, "p001", "new")[1:] == (["a", "b"], [])

    for name in "ab":
        assert "p001" not in site.people(name)
        assert site.people(name)["new"] == replace(before[name], person_id="new")
        assert site.replica.find(name).directory.holder_of("17") == "new"
        assert at_door(site, vector("p001", 2), name) == "SUSPENDED"
    site.update("a", "new", status=Status.ACTIVE)
    assert at_door(site, vector("p001", 2), "b") == "new"


def test_another_person_with_the_old_id_is_left_and_named(site):
    site.enroll("a", {"7": [vector("ada")]})
    site.enroll("b", {"7": [vector("ben")]})
    assert rename(site, "7", "8")[1:] == (["a"], ["b"])
    assert list(site.people("b")) == ["7"]


def test_a_rename_can_be_repeated_after_a_lost_reply(site):
    site.enroll_crowd("a", 2)
    list(site.copy())
    assert rename(site, "p000", "new") == rename(site, "p000", "new")
    with refused("PERSON_NOT_FOUND"):
        rename(site, "p000", "p001")


def test_nothing_is_renamed_if_one_copy_cannot_be(site):
    site.enroll_crowd("a", 3)
    list(site.copy())
    site.enroll("b", {"taken": [vector("taken")]})
    site.update("b", "p001", replace(SERVICE, collections=("b",)), status=Status.BANNED)
    with refused("PERSON_EXISTS"):
        rename(site, "p000", "taken")
    with refused("PERMISSION_DENIED", saying="banned"):
        rename(site, "p001", "new")
    with refused("PERMISSION_DENIED", saying="also in b"):
        rename(site, "p002", "new", replace(ENROLLER, collections=("a",)))
    with refused("ETAG_MISMATCH"):
        rename(site, "p002", "new", etag="old")
    assert list(site.people("a")) == ["p000", "p001", "p002"]
    rename(site, "p001", "new", Caller("guard", Role.OFFICER))
    assert site.replica.find("b").directory.banned == {"new"}


def test_a_withdrawn_consent_holds_under_both_ids(site):
    site.submit("a", Submission("old", [vector("ada")], details=Details(consent="form-1")))
    site.enroll("a", {"ben": [vector("ben")]})
    site.update("a", "old", consent_withdrawn=True)
    rename(site, "old", "new")
    for person_id in ("old", "new"):
        again = Submission(person_id, [vector("ada", 1)], details=Details(consent="form-1"))
        assert site.submit("a", again).refusal.reason == "CONSENT_REQUIRED"
    with refused("CONSENT_REQUIRED"):
        rename(site, "ben", "old")
    assert rename(site, "new", "old").person.rights.withdrawal_time


@pytest.mark.parametrize("space", ["vector", "sface"])
def test_a_photo_that_is_sent_again_after_a_rename_is_not_stored_twice(site, space):
    name, faces = "a", [vector("ada"), vector("ada", 1)]
    if space == "sface":
        site.add_sface_collections(name := "c")
        faces = [path.read_bytes() for path in orl()["s1"][:2]]
    site.enroll(name, {"old": faces[:1]})
    [stored] = site.photos(name, "old")
    rename(site, "old", "new", collection=name)
    assert [photo.crop for photo in site.photos(name, "new")] == [stored.crop]
    for second in (PhotoStatus.ADDED, PhotoStatus.DUPLICATE):
        photos = site.submit(name, Submission("new", faces)).photos
        assert [photo.status for photo in photos] == [PhotoStatus.DUPLICATE, second]
        assert [photo.photo_id for photo in photos] == site.photo_ids(name, "new")
    assert all(bool(p.file_fingerprint) == (space == "sface") for p in site.photos(name, "new"))


def replacing(site, person_id, *faces):
    return site.submit("a", Submission(person_id, faces, replace_photos=True))


def test_swapped_photos_are_put_right_by_replacing_them(site):
    site.enroll_crowd("a", 12)
    site.enroll("a", {"ada": [vector("ben")], "ben": [vector("ada")]})
    site.update("a", "ada", name="First", status=Status.SUSPENDED)
    refusal = site.submit("a", Submission("ada", [vector("ada")])).refusal
    assert (refusal.other_person_id, "--replace" in refusal.message) == ("ben", True)

    first = replacing(site, "ada", vector("ada"), vector("ada", 1))
    second = replacing(site, "ben", vector("ben"))

    assert [photo.other_person_id for photo in (*first.photos, *second.photos)] == ["ben", "", ""]
    assert (site.people("a")["ada"].name, len(site.photos("a", "ada"))) == ("First", 2)
    assert [at_door(site, vector(i, 2)) for i in ("ada", "ben")] == ["SUSPENDED", "ben"]


def test_a_replacement_that_is_refused_erases_nothing(site):
    site.enroll_crowd("a", 12)
    site.update("a", "p001", status=Status.BANNED)
    before = site.people("a"), site.photo_ids("a", "p000")
    assert replacing(site, "p000", vector("p002", 5)).refusal.reason == "ALREADY_ENROLLED"
    assert replacing(site, "p000", vector("p001")).refusal.reason == "BANNED"
    assert replacing(site, "p001", vector("other")).refusal.reason == "BANNED"
    with refused("PERMISSION_DENIED"):
        submission = Submission("p000", [vector("other")], replace_photos=True)
        site.service.enrollment.enroll(lambda: ENROLLER, "a", submission, dry_run=False, seconds=1)
    assert (site.people("a"), site.photo_ids("a", "p000")) == before
