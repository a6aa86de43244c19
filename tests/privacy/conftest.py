import pytest

from tests.events.test_events import with_key
from tools.testbed.service import enroll_crowd, orl


@pytest.fixture
def crowd(server, collection):
    """An admin, a door and an enroller of a `vector` collection of p0 to p39."""
    admin = collection()
    enroll_crowd(admin)
    return admin, with_key(server, admin, "door"), with_key(server, admin, "enroller")


@pytest.fixture
def faces(server, collection):
    """An admin and a door of a collection of p0 to p2 that keeps faces, and everyone's photos."""
    admin, photos = collection("sface"), list(orl().values())
    for number in range(3):
        admin.enroll(f"p{number}", photos[number][:1], name=f"Name {number}")
    admin.update_collection(keep_faces_days=2)
    return admin, with_key(server, admin, "door", liveness=False), photos
