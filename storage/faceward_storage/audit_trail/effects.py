"""What one write did that a restore must not undo, in a form that a program can apply.

The storage functions note it themselves, so no use case can forget to. It holds no name, face,
badge number or consent reference: the last two stand as keyed hashes.
"""

import json
import zlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple


class Who(NamedTuple):
    """One enrollment. The time tells apart two people who had the same ID in turn."""

    collection_id: str
    person_id: str
    create_time: str


class PersonState(NamedTuple):
    rights: str | None  # as entry_rights.py stores them
    purge_time: str | None
    badges: list[str]
    withdrawn_consent: str | None


@dataclass(slots=True)
class Effects:
    people: list[tuple[Who, PersonState]] = field(default_factory=list)
    renamed: list[tuple[Who, str]] = field(default_factory=list)  # with the new ID
    erased_people: list[Who] = field(default_factory=list)
    erased_photos: list[tuple[Who, str]] = field(default_factory=list)  # with the photo's ID
    erased_faces: list[int] = field(default_factory=list)  # by their events' IDs
    erased_collections: list[str] = field(default_factory=list)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # by the collection's ID
    keys: list[dict[str, Any]] = field(default_factory=list)  # whole rows
    replayed: list[str] = field(default_factory=list)  # the last changes that a replay applied

    def stated(self) -> dict[str, Any]:
        return {name: value for name in self.__slots__ if (value := getattr(self, name))}


def who(collection_id: str, person_id: str, create_time: datetime) -> Who:
    return Who(collection_id, person_id, create_time.isoformat())


def pack(effects: Effects) -> bytes:
    return zlib.compress(json.dumps(effects.stated(), default=datetime.isoformat).encode(), 1)


def unpack(packed: bytes) -> Effects:
    """Raises TypeError on what a newer release has added."""
    read = Effects(**json.loads(zlib.decompress(packed)))
    read.people = [(Who(*each), PersonState(*state)) for each, state in read.people]
    read.renamed = [(Who(*each), new_id) for each, new_id in read.renamed]
    read.erased_people = [Who(*each) for each in read.erased_people]
    read.erased_photos = [(Who(*each), photo_id) for each, photo_id in read.erased_photos]
    return read
