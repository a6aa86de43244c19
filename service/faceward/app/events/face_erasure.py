"""Erasing the kept faces that show a person, though their events name nobody or someone else."""

import contextlib
from collections.abc import Collection, Sequence

import numpy as np

from faceward.app.events import likeness
from faceward.errors import FacewardError
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.scoring.templates import make_template
from faceward.scoring.values import Probe, Template
from faceward.spaces.encoder import probe_of
from faceward_storage import event_faces, events
from faceward_storage.database import Write


def erase_faces_of(
    write: Write,
    loaded: LoadedCollection,
    templates: Sequence[tuple[str, Template]],
    person_ids: Collection[str],
) -> None:
    """Those that a door would match to a template, and the other tries of those faces.

    The faces that name one of `person_ids` count as theirs, so call it before those go.
    """
    if not loaded.record.keep_faces_days or (gallery := loaded.gallery) is None:
        return
    events.lock(write.connection)  # so that no replica stores another face meanwhile
    probes, theirs = _unmatched(write, loaded, set(person_ids))
    theirs |= likeness.showing(gallery, probes, templates)
    if not theirs:
        return
    tries = [
        ("", make_template(gallery.rule, probes[i].vector[None])) for i in theirs & probes.keys()
    ]
    awaiting = event_faces.unknown(
        write, loaded.record.id, likeness.FACES_GROUPED, reviewed_too=False
    )
    for group in likeness.grouped(gallery, awaiting):
        if not theirs.isdisjoint(group):
            theirs.update(group)
    others = {i: probe for i, probe in probes.items() if i not in theirs}
    event_faces.erase(write, sorted(theirs | likeness.showing(gallery, others, tries)))


def _unmatched(
    write: Write, loaded: LoadedCollection, person_ids: set[str]
) -> tuple[dict[int, Probe], set[int]]:
    """The faces by their events' IDs, and those that name one of the people."""
    probes, named, is_fitted = {}, set(), loaded.space.is_fitted  # which keeps no vectors
    for face in event_faces.unmatched(write, loaded.record.id, crops=is_fitted):
        if face.candidate in person_ids:
            named.add(face.event_id)
        if face.packed and is_fitted:
            with contextlib.suppress(FacewardError):  # Nothing may hold up an erasure.
                probes[face.event_id] = probe_of(
                    loaded.encoder.basis, codec.unpack_crop(face.packed)
                )
        elif face.packed:
            probes[face.event_id] = Probe(np.frombuffer(face.packed, "<f4"))
    return probes, named
