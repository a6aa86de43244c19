"""Which of the faces that doors took for a person match the photos that they have now."""

from typing import NamedTuple

import numpy as np

from faceward.app.events import likeness
from faceward.errors import FacewardError
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.scoring.values import Probe
from faceward.spaces.space import probe_of
from faceward_storage.audit_trail import event_faces, events
from faceward_storage.audit_trail.event_faces import KeptFace
from faceward_storage.database import Session, Write
from faceward_storage.galleries.people import PersonRecord


class Recognised(NamedTuple):
    """By their events' IDs. A face that cannot be compared is among the others."""

    matching: set[int]
    others: set[int]


def probe_in(loaded: LoadedCollection, face: KeptFace) -> Probe | None:
    """From its vector, or from its crop in a fitted space, which keeps no vectors."""
    if not face.packed:
        return None
    if not loaded.space.is_fitted:
        return Probe(np.frombuffer(face.packed, "<f4"))
    try:
        return probe_of(loaded.encoder.basis, codec.unpack_crop(face.packed))
    except FacewardError:  # Nothing may hold up an erasure.
        return None


def of(session: Session, loaded: LoadedCollection, person: PersonRecord) -> Recognised:
    crops = loaded.space.is_fitted
    faces = event_faces.taken_for(session, loaded.record.id, person.person_id, crops=crops)
    probes = {face.event_id: probe_in(loaded, face) for face in faces}
    matching = set[int]()
    if loaded.gallery is not None:
        usable = {event_id: probe for event_id, probe in probes.items() if probe}
        matching = likeness.showing(loaded.gallery, usable, likeness.templates_of(loaded, [person]))
    return Recognised(matching, probes.keys() - matching)


def erase_others(write: Write, loaded: LoadedCollection, person: PersonRecord) -> None:
    """For when a photo was taken from them: if it was someone else's, so are those faces."""
    if loaded.record.keep_faces_days:
        events.lock(write.connection)  # so that no replica stores another face meanwhile
        if others := of(write, loaded, person).others:
            event_faces.erase(write, sorted(others))
