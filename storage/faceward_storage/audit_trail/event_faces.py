"""The faces that events keep. Of a dismissed one only the review is left."""

import contextlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, delete, exists, func, insert, select, update

from faceward_storage import tables
from faceward_storage.database import Session, Write
from faceward_storage.errors import DamagedError

_table = tables.event_faces
ROWS_PER_ERASURE = 1_000
CONFIRMED, DISMISSED = "CONFIRMED", "DISMISSED"


class FaceRecord(NamedTuple):
    event_id: int
    collection_id: str
    person_id: str | None  # the match or the candidate, with whom the face is erased
    time: datetime
    matched: bool
    crop: bytes
    vector: bytes | None


class KeptFace(NamedTuple):
    event_id: int
    candidate: str | None
    packed: bytes | None  # its vector, or its crop if that was asked for; None if it has none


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
        if sealed:
            return session.keyring.sealer(collection_id).open(sealed, _label("crop", event_id))
    return None


def _unmatched(collection_id: str, part: str) -> Select[int, str | None, bytes | None]:
    columns = select(_table.c.event_id, _table.c.person_id, _table.c[f"sealed_{part}"])
    return columns.filter_by(collection_id=collection_id, matched=False)


def _opened(
    session: Session,
    collection_id: str,
    part: str,
    statement: Select[int, str | None, bytes | None],
) -> Iterator[KeptFace]:
    """One damaged face must hold up neither a review nor an erasure."""
    sealer = session.keyring.sealer(collection_id)
    rows = session.connection.execute(statement, execution_options={"yield_per": ROWS_PER_ERASURE})
    for event_id, candidate, sealed in rows:
        packed = None
        with contextlib.suppress(DamagedError):
            packed = sealer.open(sealed, _label(part, event_id)) if sealed else None
        yield KeptFace(event_id, candidate, packed)


def unmatched(
    session: Session, collection_id: str, after_id: int, *, crops: bool
) -> Iterator[KeptFace]:
    """Every face for which no door opened, of the events after that one."""
    part = "crop" if crops else "vector"
    statement = _unmatched(collection_id, part).where(_table.c.event_id > after_id)
    return _opened(session, collection_id, part, statement)


def taken_for(
    session: Session, collection_id: str, person_id: str, *, crops: bool
) -> Iterator[KeptFace]:
    """The faces that a door recognised as that person's, whether or not it opened."""
    event, part = tables.audit.c, "crop" if crops else "vector"
    barred = (event.decision == "NO_MATCH") & (event.reason != "NEAR_MISS")
    statement = (
        select(_table.c.event_id, _table.c.person_id, _table.c[f"sealed_{part}"])
        .filter_by(collection_id=collection_id, person_id=person_id)
        .where(exists().where(event.id == _table.c.event_id, (event.decision == "MATCH") | barred))
    )
    return _opened(session, collection_id, part, statement)


def unknown(
    session: Session, collection_id: str, limit: int, *, reviewed_too: bool
) -> list[KeptFace]:
    """Strangers and near misses, newest first."""
    event = tables.audit.c
    wanted = event.decision == "NO_MATCH", func.coalesce(event.reason, "NEAR_MISS") == "NEAR_MISS"
    statement = _unmatched(collection_id, "vector")
    if not reviewed_too:
        statement = statement.filter_by(review=None)
    statement = statement.where(exists().where(event.id == _table.c.event_id, *wanted))
    statement = statement.order_by(_table.c.time.desc()).limit(limit)
    return list(_opened(session, collection_id, "vector", statement))


def recognised(session: Session, collection_id: str, limit: int) -> list[KeptFace]:
    """Matches and near misses that were not dismissed, newest first."""
    event = tables.audit.c
    wanted = (event.decision == "MATCH") | (event.reason == "NEAR_MISS")
    newest = (
        select(_table.c.event_id, _table.c.person_id, _table.c.sealed_vector)
        .filter_by(collection_id=collection_id)
        .where(_table.c.sealed_vector.is_not(None))
        .where(exists().where(event.id == _table.c.event_id, wanted))
        .order_by(_table.c.event_id.desc())
    )
    return list(_opened(session, collection_id, "vector", newest.limit(limit)))


def confirm(write: Write, event_id: int) -> None:
    write.connection.execute(update(_table).filter_by(event_id=event_id), {"review": CONFIRMED})


def dismiss(write: Write, event_id: int) -> None:
    erased = {"review": DISMISSED, "sealed_crop": b"", "sealed_vector": None}
    write.connection.execute(update(_table).filter_by(event_id=event_id), erased)
    write.effects.erased_faces.append(event_id)
    write.erases = True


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
    for start in range(0, len(event_ids), ROWS_PER_ERASURE):
        some = event_ids[start : start + ROWS_PER_ERASURE]
        write.connection.execute(delete(_table).where(_table.c.event_id.in_(some)))
    write.effects.erased_faces += event_ids
    write.erases = True
