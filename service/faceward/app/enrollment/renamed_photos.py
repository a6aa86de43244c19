"""Recognising a photo that was stored before a rename, whose ID rests on the person's old one."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from faceward.app.enrollment.pending import PendingEnrollment
from faceward.arrays import Pixels
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward_storage.database import Session
from faceward_storage.errors import DamagedError
from faceward_storage.galleries import photos


def find_stored(
    session: Session, loaded: LoadedCollection, pending: PendingEnrollment
) -> dict[str, str]:
    """For each new photo that the person has already, the ID under which they have it.

    Renaming leaves a photo without its file's fingerprint, until that file is sent again.
    """
    if not (pending.before and pending.stored and pending.new):
        return {}
    by_file = {p.file_fingerprint: p.photo_id for p in pending.stored if p.file_fingerprint}
    files = pending.prepared.file_fingerprints
    found = {i: by_file[files[i]] for i in pending.new if files.get(i) in by_file}
    if all(photo.learnt or photo.file_fingerprint for photo in pending.stored):
        return found
    if loaded.space.takes_photos:
        stored = _crops(session, loaded, pending.person_id)
        new = {i: photo.crop for i, photo in pending.new.items() if photo.crop is not None}
        return found | _equal(new, stored)
    template = codec.template_of(pending.before, loaded.dimension)
    rows = zip(pending.stored, template.vectors if template else (), strict=False)
    vectors = {i: probe.vector for i, probe in pending.probes.items()}
    return found | _equal(vectors, {photo.photo_id: vector for photo, vector in rows})


def _crops(session: Session, loaded: LoadedCollection, person_id: str) -> dict[str, Pixels]:
    try:
        stored = photos.of(session, loaded.record.id, [person_id], crops=True)[person_id]
    except DamagedError:
        return {}
    return {
        photo.photo_id: codec.unpack_crop(photo.crop)
        for photo in stored
        if photo.crop and not (photo.learnt or photo.file_fingerprint)
    }


def _equal(new: Mapping[str, NDArray[Any]], stored: Mapping[str, NDArray[Any]]) -> dict[str, str]:
    by_content = {content.tobytes(): photo_id for photo_id, content in stored.items()}
    return {i: same for i, content in new.items() if (same := by_content.get(content.tobytes()))}
