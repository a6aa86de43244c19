"""What each stranger rate would cost a collection, by its own visits or photos."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice

from faceward.app.events.likeness import vectors_of
from faceward.arrays import Vector
from faceward.entry.permissions import Caller, Permission
from faceward.gallery import misses
from faceward.gallery.misses import Misses
from faceward.replica.replica import Replica
from faceward_storage.audit_trail import event_faces

_USUAL_RATES = (1e-2, 1e-3, 1e-4, 1e-5)
_MOST_TRIES = 1_000
_LEAST_PEOPLE = 3


class Basis(Enum):
    UNSPECIFIED = auto()
    PHOTOS = auto()
    VISITS = auto()


_LEAST_TRIES = {Basis.VISITS: 100, Basis.PHOTOS: 20}


def estimate(replica: Replica, caller: Caller, collection: str) -> tuple[Basis, Misses]:
    caller.require(Permission.READ_PEOPLE)
    loaded = replica.collection(caller, collection)
    rates = sorted({*_USUAL_RATES, loaded.record.stranger_rate}, reverse=True)
    if not loaded.space.is_fitted:  # A basis knows the photos that it was fitted on too well.
        gallery = loaded.searchable()
        sources = {
            Basis.VISITS: _recent_faces(replica, loaded.record.id),
            Basis.PHOTOS: misses.enrolled_photos(gallery),
        }
        for basis, faces in sources.items():
            found = misses.count(gallery, islice(faces, _MOST_TRIES), rates)
            if found.tries >= _LEAST_TRIES[basis] and found.people >= _LEAST_PEOPLE:
                return basis, found
    return Basis.UNSPECIFIED, Misses(0, 0, dict.fromkeys(rates, 0))


def _recent_faces(replica: Replica, collection_id: str) -> Iterator[tuple[str, Vector]]:
    with replica.database.read() as session:
        faces = event_faces.recognised(session, collection_id, _MOST_TRIES)
    vectors = vectors_of(faces)
    return ((f.candidate, vectors[f.event_id]) for f in faces if f.candidate and f.packed)
