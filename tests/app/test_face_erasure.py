"""Kept faces go with their person on every route, and are searched before the write lock."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from sqlalchemy import update

from faceward.app.admin import collections
from faceward.app.events import review
from faceward.app.events.face_erasure import FaceErasure
from faceward.app.people import erasure, export
from faceward.app.people.selection import Selection
from faceward.entry.permissions import SERVICE
from faceward.replica import codec
from faceward_storage import tables
from faceward_storage.audit_trail import event_faces, events
from faceward_storage.audit_trail.audit import AuditRecord
from faceward_storage.database import Write
from tools.testbed.service import vector

LONG_AGO = datetime.now(UTC) - timedelta(days=30)


@pytest.fixture
def keeping(site):
    site.enroll_crowd("a", 40)
    with site.replica.write() as write:  # Only a test gives a `vector` collection faces.
        kept = update(tables.collections).filter_by(name="a")
        write.connection.execute(kept, {"keep_faces_days": 2, "revision": write.revision.number})
    return site


def keep_face(site, of, matched=""):
    """As a stranger's, unless it matched someone."""
    with site.replica.database.note() as session:
        decision = "MATCH" if matched else "NO_MATCH"
        entry = AuditRecord(session.now, "door", "identify", "a", matched, "", decision)
        number, crop = events.add(session.connection, entry), np.zeros((2, 2), np.uint8)
        collection_id, packed = site.replica.find("a").record.id, np.float32(vector(of, 2))
        face = (
            number,
            collection_id,
            matched or None,
            session.now,
            bool(matched),
            codec.pack_crop(crop),
        )
        event_faces.add(session, event_faces.FaceRecord(*face, packed.tobytes()))
    return number


def kept(site):
    with site.replica.database.read() as session:
        return {i for i in event_faces.all_event_ids(session) if event_faces.crop(session, i)}


def by_hand(site):
    site.delete("a", "p000")


def listed(site):
    lacking = Selection(without_consent=True)
    erasure.erase_selected(site.replica, SERVICE, "a", ["p000"], lacking, dry_run=False)


def expired(site):
    site.update("a", "p000", expire_time=datetime.now(UTC) + timedelta(hours=1))
    with site.replica.write() as write:
        own = update(tables.people).filter_by(person_id="p000")
        write.connection.execute(own, {"purge_time": LONG_AGO, "revision": write.revision.number})
    erasure.purge_expired(site.replica)


def left(site):
    site.update("a", "p000", consent_withdrawn=True)
    collections.update(site.replica, SERVICE, "a", collections.Update(erase_leavers_after_days=1))
    with site.replica.write() as write:
        own = update(tables.people).filter_by(person_id="p000")
        write.connection.execute(own, {"leave_time": LONG_AGO})
        aged = {"leavers_reset_time": LONG_AGO, "revision": write.revision.number}
        write.connection.execute(update(tables.collections), aged)
    erasure.purge_leavers(site.replica)


@pytest.mark.parametrize("erase", [by_hand, listed, expired, left])
def test_only_faces_kept_during_the_search_are_read_under_the_lock(keeping, monkeypatch, erase):
    _, stranger = keep_face(keeping, "p000"), keep_face(keeping, "stranger")
    search, unmatched, late, read_in_write = FaceErasure.search, event_faces.unmatched, [], []

    def search_while_a_door_is_used(self, session, *others, **named):
        found = search(self, session, *others, **named)
        if not late:
            late.extend(keep_face(keeping, of) for of in ("p000", "another"))
        return found

    def counting(session, *others, **named):
        faces = list(unmatched(session, *others, **named))
        read_in_write.extend(face.event_id for face in faces if isinstance(session, Write))
        return faces

    monkeypatch.setattr(FaceErasure, "search", search_while_a_door_is_used)
    monkeypatch.setattr(event_faces, "unmatched", counting)
    erase(keeping)
    assert "p000" not in keeping.people("a")
    assert (kept(keeping), sorted(read_in_write)) == ({stranger, late[1]}, late)


def test_an_export_leaves_out_a_face_that_matched_a_photo_which_they_no_longer_have(keeping):
    own, other = (keep_face(keeping, of, matched="p000") for of in ("p000", "someone else"))
    found = export.export(keeping.replica, keeping.service.trail, SERVICE, "a", "p000")
    faces = export.with_faces(keeping.replica, found, found.events)
    assert {event.id: face is not None for (event, _), face in faces} == {own: True, other: False}


def test_a_leaver_who_comes_back_during_the_search_is_not_erased(keeping, monkeypatch):
    face, search = keep_face(keeping, "p000"), FaceErasure.search

    def search_while_they_consent(self, *others):
        found = search(self, *others)
        keeping.update("a", "p000", consent="form-2")
        return found

    monkeypatch.setattr(FaceErasure, "search", search_while_they_consent)
    left(keeping)
    assert "p000" in keeping.people("a") and kept(keeping) == {face}


def test_a_face_that_an_earlier_release_dismissed_is_erased_by_dismissing_it_again(keeping):
    face = keep_face(keeping, "stranger")
    with keeping.replica.write() as write:
        write.connection.execute(update(tables.event_faces), {"review": event_faces.DISMISSED})
    enrollment = keeping.service.enrollment
    review.review(keeping.replica, enrollment, lambda: SERVICE, str(face), event_faces.DISMISSED)
    assert kept(keeping) == set()
