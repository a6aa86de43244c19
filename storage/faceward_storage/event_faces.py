"""The faces that events keep."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, exists, func, insert, select, update

from faceward_storage import tables
from faceward_storage.database import Session, Write

_table = tables.event_faces
ROWS_PER_ERASURE = 1_000


class FaceRecord(NamedTuple):
    event_id: int
    collection_id: str
    person_id: str | None  # the match or the candidate, with whom the face is erased
    time: datetime
    matched: bool
    crop: bytes
    vector: bytes | None


def _label(part: str, event_id: int) -> str:
    return f"event {part}\0{event_id}"


def add(session: Session, face: FaceRecord) -> None:
    seal = session.keyring.sealer(face.collection_id).seal
    row = face._asdict()
    for part in ("crop", "vector"):
        plain = row.pop(part)
        row[f"sealed_{part}"] = plain and seal(plain, _label(part, face.event_id))
    session.connection.execute(insert(_table), row)


def crop(session: Session, event_id: int) -> bytes | None:
    columns = select(_table.c.collection_id, _table.c.sealed_crop)
    for collection_id, sealed in session.connection.execute(columns.filter_by(event_id=event_id)):
        return session.keyring.sealer(collection_id).open(sealed, _label("crop", event_id))
    return None


def unmatched(
    session: Session, collection_id: str, limit: int, *, reviewed_too: bool
) -> list[tuple[int, bytes | None]]:
    """Event IDs and vectors of strangers and near misses, newest first."""
    statement = select(_table.c.event_id, _table.c.sealed_vector).filter_by(
        collection_id=collection_id, matched=False
    )
    event = tables.audit.c
    unknown = event.decision == "NO_MATCH", func.coalesce(event.reason, "NEAR_MISS") == "NEAR_MISS"
    statement = statement.where(exists().where(event.id == _table.c.event_id, *unknown))
    if not reviewed_too:
        statement = statement.filter_by(review=None)
    rows = session.connection.execute(statement.order_by(_table.c.time.desc()).limit(limit))
    sealer = session.keyring.sealer(collection_id)
    return [(i, sealed and sealer.open(sealed, _label("vector", i))) for i, sealed in rows]


def set_review(session: Session, event_id: int, review: str) -> None:
    session.connection.execute(update(_table).filter_by(event_id=event_id), {"review": review})


def older_than(session: Session, collection_id: str, time: datetime | None) -> Sequence[int]:
    """The event IDs of a bounded number of faces. No time means of any age."""
    conditions: list[ColumnElement[bool]] = [_table.c.collection_id == collection_id]
    if time:
        conditions += [_table.c.matched.in_([False, True]), _table.c.time < time]
    statement = select(_table.c.event_id).where(*conditions).limit(ROWS_PER_ERASURE)
    return session.connection.scalars(statement).all()


def all_event_ids(session: Session) -> Sequence[int]:
    return session.connection.scalars(select(_table.c.event_id)).all()


def erase(write: Write, event_ids: Sequence[int]) -> None:
    write.connection.execute(delete(_table).where(_table.c.event_id.in_(event_ids)))
    write.effects.erased_faces += event_ids
    write.erases = True
