"""Enrolling and erasing beside learnt photos, older photos, and a clock that has leapt."""

import hashlib
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import update

from faceward import limits
from faceward.app.enrollment.outcomes import PhotoStatus
from faceward.app.enrollment.preparer import StoredCrop, Submission
from faceward.app.people import erasure, sync
from faceward.app.people.sync_rules import ListedPerson
from faceward.entry.permissions import SERVICE
from faceward.replica import codec
from faceward_storage import tables
from faceward_storage.galleries import people
from tests.support import refused
from tools.testbed.service import orl, vector

ONE, ANOTHER = ([file.read_bytes() for file in orl()[person]] for person in ("s10", "s11"))


def learn(site, collection, person_id, photo):
    """Stores a photo as if a door had learnt it."""
    site.submit("scratch", Submission("x", [photo], override_guards=True))
    stored = site.photos("scratch", "x")[-1]
    crop = StoredCrop(stored.photo_id, codec.unpack_crop(stored.crop), aligned=True, learnt=True)
    assert not site.submit(collection, Submission(person_id, [crop], override_guards=True)).refusal


def test_learnt_photos_stay_marked_take_no_room_and_never_stand_alone(site, monkeypatch):
    site.add_sface_collections("c", "d", "scratch")
    monkeypatch.setattr(limits, "PHOTOS_PER_PERSON", 2)
    site.enroll("c", {"p": ONE[:1]})
    learn(site, "c", "p", ONE[1])
    with refused("LAST_PHOTO"):
        erasure.erase_photo(site.replica, SERVICE, "c", "p", site.photo_ids("c", "p")[0])
    site.enroll("c", {"p": ONE[2:3]})

    list(site.copy("c", "d"))
    assert [photo.learnt for photo in site.photos("d", "p")] == [False, True, False]
    assert site.replica.find("d").gallery.template("p").learnt == (1,)
    first, _, third = site.photo_ids("d", "p")
    erasure.erase_photo(site.replica, SERVICE, "d", "p", first)
    assert site.photo_ids("d", "p") == [third]


def test_a_learnt_photo_vouches_for_no_other(site):
    site.add_sface_collections("c", "scratch")
    site.enroll("c", {"p": ONE[:1]})
    learn(site, "c", "p", ANOTHER[0])
    assert site.submit("c", Submission("p", ANOTHER[1:2])).refusal.reason == "NOT_THIS_PERSON"


def test_a_photo_from_before_syncs_existed_is_sent_once_more_and_never_again(site):
    def known():
        listed = ListedPerson("p", photo_sha256=[hashlib.sha256(ONE[0]).digest()])
        staff = sync.StaffList("", [listed], complete=True)
        done = sync.sync(site.replica, lambda: SERVICE, "c", staff, dry_run=False, confirmed=False)
        return done.listed[0].photos[0]

    site.add_sface_collections("c")
    site.enroll("c", {"p": ONE[:1]})
    with site.replica.write() as write:
        write.connection.execute(update(tables.photos).values(file_fingerprint=None))
    assert known() is None
    site.enroll("c", {"p": ONE[:1]})
    assert known().status is PhotoStatus.DUPLICATE


def test_enrolling_over_an_expired_person_erases_them_only_by_a_trusted_clock(site):
    def set_recorded_clock(days_ago):
        with site.replica.write() as write:
            time = write.now - timedelta(days_ago)
            write.connection.execute(update(tables.clock).values(time=time))

    site.enroll("a", {"p": [vector("p")]})
    before = site.people("a")["p"]
    with site.replica.write() as write:
        expiry = write.now - timedelta(days=1)
        expired = replace(before, purge_time=expiry)
        people.replace(write, site.replica.find("a").record.id, [expired])

    set_recorded_clock(365)
    assert site.submit("a", Submission("p", [vector("new")])).refusal.reason == "UNAVAILABLE"
    assert site.people("a")["p"] == expired
    set_recorded_clock(0)
    assert site.submit("a", Submission("p", [vector("new")])).photo_count == 1
    assert site.people("a")["p"].template != before.template
