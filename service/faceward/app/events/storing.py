"""Writes buffered audit entries, with the faces and the sums that go with events."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from faceward.app.events import likeness
from faceward.arrays import Pixels
from faceward.errors import Reason
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.scoring.values import Probe
from faceward.spaces.space import probe_of
from faceward_storage.audit_trail import activity, audit, event_faces, events
from faceward_storage.audit_trail.audit import AuditRecord
from faceward_storage.database import Database, Session
from faceward_storage.errors import StorageError
from faceward_storage.galleries import collections, people

log = logging.getLogger(__name__)


class BufferedEntry(NamedTuple):
    record: AuditRecord
    loaded: LoadedCollection | None = None
    at_door: bool = False  # and not an admin's lookup
    crop: Pixels | None = None
    probe: Probe | None = None

    @property
    def collection_id(self) -> str:
        return "" if self.loaded is None else self.loaded.record.id

    @property
    def person(self) -> tuple[str, str]:
        return self.collection_id, self.record.person_id

    @property
    def matched(self) -> bool:
        return self.record.decision == "MATCH"


def store(database: Database, entries: Sequence[BufferedEntry]) -> None:
    prepared = list(map(_without_the_withdrawn, entries))
    try:
        prepared = _without_their_faces(database, list(map(_with_probe, prepared)))
    except StorageError:
        raise
    except Exception:  # Doors stop while events cannot be stored, and no face is worth that.
        log.exception("faces could not be examined, and are not kept")
        prepared = [entry._replace(crop=None) for entry in prepared]
    with database.note() as session:
        _store(session, prepared)


def _with_probe(entry: BufferedEntry) -> BufferedEntry:
    """An unusable picture was not embedded. Without that, nobody could tell whose face it is."""
    if entry.loaded is None or entry.crop is None or entry.probe is not None:
        return entry
    return entry._replace(probe=probe_of(entry.loaded.encoder.basis, entry.crop))


def _without_the_withdrawn(entry: BufferedEntry) -> BufferedEntry:
    """Someone who has withdrawn their consent is named in no refusal, as by a claim of their ID."""
    rights = (
        entry.loaded.directory.rights(entry.record.person_id) if entry.loaded is not None else None
    )
    if rights is None or rights.is_searched:
        return entry
    # A match came just before the withdrawal, and opened a door.
    record = entry.record if entry.matched else entry.record._replace(person_id="")
    return entry._replace(record=record, crop=None)


def _without_their_faces(database: Database, entries: list[BufferedEntry]) -> list[BufferedEntry]:
    """Drops the faces of those who have withdrawn, which would be kept as strangers'."""
    unmatched: dict[LoadedCollection, dict[int, Probe]] = defaultdict(dict)
    for number, entry in enumerate(entries):
        if entry.loaded is not None and entry.probe and not entry.matched:
            unmatched[entry.loaded][number] = entry.probe
    for loaded, probes in unmatched.items():
        for number in _faces_of_the_withdrawn(database, loaded, probes):
            entries[number] = entries[number]._replace(crop=None)
    return entries


def _faces_of_the_withdrawn(
    database: Database, loaded: LoadedCollection, probes: dict[int, Probe]
) -> set[int]:
    """Their templates serve for this alone."""
    if loaded.gallery is None or not (withdrawn := loaded.withdrawn):
        return set()
    with database.read() as session:
        if collections.generation(session, loaded.record.id) != loaded.record.generation:
            return set(probes)  # The stored templates are in another basis by now.
        found = people.get(session, loaded.record.id, withdrawn).values()
    return likeness.showing(
        loaded.gallery, probes, likeness.templates_of(loaded, found), nearly=True
    )


def _store(session: Session, entries: Sequence[BufferedEntry]) -> None:
    events.lock(session.connection)
    # A person may be erased, or the keeping of faces turned off, while an entry waits.
    since = _enrolled_since(session, entries)
    keeping = set()
    if any(entry.crop is not None for entry in entries):
        keeping = {each.id for each in collections.changed(session, 0) if each.keep_faces_days}

    def is_enrolled(entry: BufferedEntry) -> bool:
        return entry.person in since and since[entry.person] <= entry.record.time

    def keeps_face(entry: BufferedEntry) -> bool:
        kept = entry.crop is not None and entry.collection_id in keeping
        return kept and (not entry.record.person_id or is_enrolled(entry))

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
        if entry.at_door and is_enrolled(entry)
        if entry.matched or entry.record.reason == Reason.NEAR_MISS
    )
    activity.add_attempts(session.connection, attempts)


def _enrolled_since(
    session: Session, entries: Sequence[BufferedEntry]
) -> dict[tuple[str, str], datetime]:
    named = defaultdict(set)
    for collection_id, person_id in filter(all, (entry.person for entry in entries)):
        named[collection_id].add(person_id)
    return {
        (collection_id, person_id): time
        for collection_id, person_ids in named.items()
        for person_id, time in activity.enrolled(
            session.connection, collection_id, person_ids
        ).items()
    }


def _add_with_face(session: Session, entry: BufferedEntry) -> None:
    assert entry.crop is not None and entry.probe and entry.loaded is not None
    record, vector = entry.record, entry.probe.vector.astype("<f4").tobytes()
    face = event_faces.FaceRecord(
        events.add(session.connection, record),
        entry.collection_id,
        record.person_id or None,
        record.time,
        entry.matched,
        codec.pack_crop(entry.crop),
        None if entry.loaded.space.is_fitted else vector,  # which the next basis could not read
    )
    event_faces.add(session, face)
