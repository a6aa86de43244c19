"""Faces that events keep: off by default, grouped, confirmed and erased."""

import contextlib
import io
from datetime import UTC, datetime, timedelta

import pytest
from PIL import Image
from sqlalchemy import update

from faceward import Reason
from faceward.app.admin.store import open_database
from faceward.settings import Settings
from faceward.v1.events_pb2 import Review
from faceward.vision.decode import decode
from faceward_storage import tables
from tests.events.test_events import with_key
from tests.support import refused
from tools.testbed.service import eventually, orl


@pytest.fixture
def site(server, collection):
    admin, photos = collection("sface"), list(orl().values())
    for number in range(3):
        admin.enroll(f"p{number}", photos[number][:1])
    admin.update_collection(keep_faces_days=2)
    return admin, with_key(server, admin, "door", liveness=False), photos


def events_of(admin):
    return list(admin.events(collection=admin.collection))


def test_no_face_is_kept_by_default(collection):
    admin = collection("sface")
    admin.identify(next(iter(orl().values()))[0])
    [event] = events_of(admin)
    assert not event.has_face and not admin.get_event(event.event_id).face
    with refused(Reason.FACE_NOT_KEPT, saying="--keep-faces-days"):
        admin.dismiss_event(event.event_id)


def test_only_an_admin_sees_a_kept_face_and_the_look_is_audited(server, site):
    admin, door, photos = site
    door.identify(photos[0][0])
    [event] = events_of(admin)
    assert decode(admin.get_event(event.event_id).face).shape == (112, 112, 3)
    assert not with_key(server, admin, "officer").get_event(event.event_id).face
    actions = [entry.action for entry in admin.audit(collection=admin.collection)]
    assert actions.count("show_event_face") == 1


def test_a_strangers_tries_stand_together_until_dismissed(site):
    admin, door, photos = site
    for shot in range(3):
        for stranger in (5, 6):
            assert not door.identify(photos[stranger][shot])
    ids = [event.event_id for event in events_of(admin)]
    assert [[e.event_id for e in face] for face in admin.tries()] == [ids[0::2], ids[1::2]]
    assert admin.dismiss_event(ids[0]).event.review == Review.REVIEW_DISMISSED
    assert sorted(map(len, admin.tries())) == [2, 3]
    assert [[e.event_id for e in face] for face in admin.tries(ids[2])] == [ids[2::2]]
    with refused(Reason.INVALID_ARGUMENT, saying="near miss"):
        admin.confirm_event(ids[1])


def test_a_confirmed_miss_joins_the_photos_and_is_matched_from_then_on(site):
    admin, door, photos = site
    admin.update_collection(stranger_rate=1e-9)
    missed = next(p for own in photos[:3] for p in own[1:] if not door.identify(p))
    event = events_of(admin)[0]
    assert event.reason == "NEAR_MISS"
    assert admin.confirm_event(event.event_id).enrollment.photo_count == 2
    assert admin.confirm_event(event.event_id).enrollment.photo_count == 2
    assert door.identify(missed).person_id == event.candidate


def test_a_dark_frames_event_has_the_reason(site):
    admin, door, photos = site
    dark = io.BytesIO()
    Image.open(photos[0][1]).point(lambda level: level // 14).save(dark, "PNG")
    assert door.identify(dark.getvalue()).reason == events_of(admin)[0].reason == "TOO_DARK"


def test_faces_go_with_their_person_their_time_and_the_setting(server, site):
    admin, door, photos = site
    for person in (0, 1, 2):
        door.identify(photos[person][0])
    ids = [int(event.event_id) for event in events_of(admin)]

    def kept():
        return [event.person_id for event in events_of(admin) if event.has_face]

    assert kept() == ["p2", "p1", "p0"]
    door.identify(photos[0][0])  # still in the buffer when the person is erased
    admin.delete_person("p0")
    assert kept() == ["p2", "p1"]
    opened = open_database(Settings.load(**server.settings), create=False)
    with contextlib.closing(opened), opened.note() as session:
        aged = update(tables.event_faces).filter_by(event_id=ids[0])
        session.connection.execute(aged, {"time": datetime.now(UTC) - timedelta(days=2)})
    eventually(lambda: kept() == ["p1"])
    admin.update_collection(keep_faces_days=0)
    eventually(lambda: kept() == [])
    assert len(events_of(admin)) == 4
