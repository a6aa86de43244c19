"""What has happened in the database since a revision, as a replica needs it."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from faceward_storage import history
from faceward_storage.callers import api_keys
from faceward_storage.database import Session
from faceward_storage.errors import DamagedError
from faceward_storage.galleries import collections, people_changes
from faceward_storage.galleries.collections import CollectionRecord

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Changes:
    keys: list[api_keys.KeyRecord] | None  # all of them, if any has changed
    erased_collections: set[str]
    erased_people: Mapping[str, list[str]]  # by collection ID
    collections: list[CollectionRecord]
    # The arrays of each collection that is new, or has a new generation, by collection ID.
    fresh: dict[str, bytes | None]
    # Chunks of people with their collection's ID. Read lazily, so only inside the session.
    people: Iterable[tuple[str, people_changes.Templates]]


def read_changes(session: Session, since: int, generations: Mapping[str, int]) -> Changes:
    """`generations` holds each collection's generation at that revision, by collection ID."""
    erased_collections, erased_people = set(), defaultdict(list)
    for collection_id, person_id in history.deletions(session, since) if since else ():
        if person_id is None:
            erased_collections.add(collection_id)
        else:
            erased_people[collection_id].append(person_id)
    changed = collections.changed(session, since)
    fresh = {
        record.id: _generation(session, record)
        for record in changed
        if generations.get(record.id) != record.generation
    }
    keys = api_keys.changed(session, 0) if not since or api_keys.changed(session, since) else None
    chunks = people_changes.changed(session, since)
    return Changes(keys, erased_collections, erased_people, changed, fresh, chunks)


def _generation(session: Session, record: CollectionRecord) -> bytes | None:
    try:
        return collections.read_generation(session, record)
    except DamagedError:
        log.error("a stored basis fails its integrity check", extra={"collection": record.name})
        return None
