"""Writes buffered audit entries, with the faces and the sums that go with events."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from faceward.arrays import Pixels, Vector
from faceward.errors import Reason
from faceward.replica import codec
from faceward_storage import activity, audit, collections, event_faces, events
from faceward_storage.audit import AuditRecord
from faceward_storage.database import Session


class BufferedEntry(NamedTuple):
    record: AuditRecord
    collection_id: str = ""
    at_door: bool = False  # and not an admin's lookup
    crop: Pixels | None = None
    vector: Vector | None = None

    @property
    def person(self) -> tuple[str, str]:
        return self.collection_id, self.record.person_id

    @property
    def matched(self) -> bool:
        return self.record.decision == "MATCH"


def store(session: Session, entries: Sequence[BufferedEntry]) -> None:
    events.lock(session.connection)
    # A person may be erased, or the keeping of faces turned off, while an entry waits.
    enrolled = _still_enrolled(session, entries)
    keeping = set()
    if any(entry.crop is not None for entry in entries):
        keeping = {each.id for each in collections.changed(session, 0) if each.keep_faces_days}

    def keeps_face(entry: BufferedEntry) -> bool:
        kept = entry.crop is not None and entry.collection_id in keeping
        return kept and (not entry.record.person_id or entry.person in enrolled)

    for with_faces, run in groupby(entries, keeps_face):
        if with_faces:
            for entry in run:
                _add_with_face(session, entry)
        else:
            audit.add(session.connection, [entry.record for entry in run])

    activity.count_events(session.connection, (e.record for e in entries if e.record.decision))
    attempts = (
        activity.DoorAttempt(*entry.person, entry.record.time, entry.matched)
        for entry in entries
        if entry.at_door and entry.person in enrolled
        if entry.matched or entry.record.reason == Reason.NEAR_MISS
    )
    activity.add_attempts(session.connection, attempts)


def _still_enrolled(session: Session, entries: Sequence[BufferedEntry]) -> set[tuple[str, str]]:
    named = defaultdict(set)
    for collection_id, person_id in filter(all, (entry.person for entry in entries)):
        named[collection_id].add(person_id)
    return {
        (collection_id, person_id)
        for collection_id, person_ids in named.items()
        for person_id in activity.enrolled(session.connection, collection_id, person_ids)
    }


def _add_with_face(session: Session, entry: BufferedEntry) -> None:
    assert entry.crop is not None
    record = entry.record
    face = event_faces.FaceRecord(
        events.add(session.connection, record),
        entry.collection_id,
        record.person_id or None,
        record.time,
        entry.matched,
        codec.pack_crop(entry.crop),
        None if entry.vector is None else entry.vector.astype("<f4").tobytes(),
    )
    event_faces.add(session, face)
