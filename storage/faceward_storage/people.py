"""People and their templates."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import Row, Text, bindparam, cast, delete, func, insert, select, update

from faceward_storage import tables
from faceward_storage.database import Session, Write
from faceward_storage.errors import DamagedError
from faceward_storage.sealing import Sealer

_table = tables.people
_IN_COLLECTION = _table.c.collection_id == bindparam("collection")
_NAMED = _table.c.person_id.in_(bindparam("person_ids", expanding=True))
_FIRST = itemgetter(0)
ROWS_PER_FETCH = 1024


class Status(StrEnum):
    ACTIVE = auto()
    SUSPENDED = auto()
    BANNED = auto()


@dataclass(frozen=True, slots=True)
class Access:
    """Whether, from when and where a person may enter."""

    status: Status = Status.ACTIVE
    start_time: datetime | None = None
    groups: tuple[str, ...] = ()

    def stored(self) -> dict[str, Any] | None:
        if self == Access():
            return None
        start = self.start_time and self.start_time.isoformat()
        return {"status": self.status, "start_time": start, "groups": self.groups}

    @classmethod
    def from_stored(cls, stored: dict[str, Any] | None) -> "Access":
        if stored is None:
            return cls()
        start = stored["start_time"] and datetime.fromisoformat(stored["start_time"])
        return cls(Status(stored["status"]), start, tuple(stored["groups"]))


@dataclass(frozen=True, slots=True)
class PersonRecord:
    person_id: str
    create_time: datetime
    name: str = ""
    consent: str = ""
    expire_time: datetime | None = None
    photo_count: int = 0
    lambdas: tuple[float, ...] = ()
    radius: float | None = None
    template: bytes | None = None  # None while a fitted space has no basis
    access: Access = field(default_factory=Access)
    purge_time: datetime | None = None
    damaged: bool = False  # its sealed values fail their check, and are left out

    def has_expired(self, now: datetime) -> bool:
        return self.expire_time is not None and self.expire_time <= now


@dataclass(frozen=True, slots=True)
class Templates:
    """What a replica keeps of some people, by ID. Only `packed` has everyone."""

    packed: dict[str, bytes | None] = field(default_factory=dict)
    radii: dict[str, float] = field(default_factory=dict)
    lambdas: dict[str, list[float]] = field(default_factory=dict)
    expiries: dict[str, datetime] = field(default_factory=dict)
    access: dict[str, Access] = field(default_factory=dict)
    damaged: set[str] = field(default_factory=set)


def template_label(person_id: str) -> str:
    return f"template\0{person_id}"


def _details_label(person_id: str) -> str:
    return f"details\0{person_id}"


def _record(session: Session, collection_id: str, row: Row[Any]) -> PersonRecord:
    sealer = session.keyring.sealer(collection_id)
    opened: dict[str, Any] = {}
    try:
        if row.sealed_details:
            opened = json.loads(sealer.open(row.sealed_details, _details_label(row.person_id)))
        if row.sealed_template:
            label = template_label(row.person_id)
            opened["template"] = sealer.open(row.sealed_template, label)
    except DamagedError:
        opened = {"damaged": True}
    return PersonRecord(
        row.person_id,
        row.create_time,
        expire_time=row.expire_time,
        photo_count=row.photo_count,
        lambdas=tuple(row.lambdas or ()),
        radius=row.radius,
        access=Access.from_stored(row.access),
        purge_time=row.purge_time,
        **opened,
    )


def _values(write: Write, collection_id: str, person: PersonRecord) -> dict[str, Any]:
    sealer = write.keyring.sealer(collection_id)
    details = template = None
    if person.name or person.consent:
        plain = json.dumps({"name": person.name, "consent": person.consent}).encode()
        details = sealer.seal(plain, _details_label(person.person_id))
    if person.template:
        template = sealer.seal(person.template, template_label(person.person_id))
    return {
        "photo_count": person.photo_count,
        "radius": person.radius,
        "lambdas": person.lambdas or None,
        "expire_time": person.expire_time,
        "purge_time": person.purge_time,
        "access": person.access.stored(),
        "create_time": person.create_time,
        "revision": write.revision.number,
        "sealed_details": details,
        "sealed_template": template,
    }


_GET = select(_table).where(_IN_COLLECTION, _NAMED)


def get(
    session: Session, collection_id: str, person_ids: Collection[str]
) -> dict[str, PersonRecord]:
    named = {"collection": collection_id, "person_ids": list(person_ids)}
    rows = session.connection.execute(_GET, named)
    return {row.person_id: _record(session, collection_id, row) for row in rows}


def page(
    session: Session, collection_id: str, after: str = "", size: int | None = None
) -> list[PersonRecord]:
    statement = select(_table).where(_IN_COLLECTION, _table.c.person_id > after)
    rows = session.connection.execute(
        statement.order_by(_table.c.person_id).limit(size), {"collection": collection_id}
    )
    return [_record(session, collection_id, row) for row in rows]


def count(session: Session, collection_id: str) -> tuple[int, int]:
    """How many people and photos there are."""
    statement = select(func.count(), func.sum(_table.c.photo_count)).where(_IN_COLLECTION)
    people, photos = session.connection.execute(statement, {"collection": collection_id}).one()
    return people, photos or 0


_INSERT = insert(_table)
_UPDATE = update(_table).where(_IN_COLLECTION, _table.c.person_id == bindparam("person"))
_DELETE = delete(_table).where(_IN_COLLECTION, _NAMED)
_BURY = insert(tables.tombstones)


def add(write: Write, collection_id: str, people: Sequence[PersonRecord]) -> None:
    if rows := [
        _values(write, collection_id, person)
        | {"collection_id": collection_id, "person_id": person.person_id}
        for person in people
    ]:
        write.connection.execute(_INSERT, rows)


def replace(write: Write, collection_id: str, people: Sequence[PersonRecord]) -> None:
    if rows := [
        _values(write, collection_id, person)
        | {"collection": collection_id, "person": person.person_id}
        for person in people
    ]:
        write.connection.execute(_UPDATE, rows)


def erase(write: Write, collection_id: str, person_ids: Sequence[str]) -> None:
    """Their photos go with them."""
    write.connection.execute(_DELETE, {"collection": collection_id, "person_ids": person_ids})
    common = {"revision": write.revision.number, "collection_id": collection_id}
    write.connection.execute(_BURY, [{**common, "person_id": each} for each in person_ids])
    write.erases = True


def expired(session: Session, limit: int) -> list[tuple[str, str]]:
    """The collection and person IDs of people whose time has come."""
    statement = select(_table.c.collection_id, _table.c.person_id).where(
        _table.c.purge_time <= session.now
    )
    return [(row[0], row[1]) for row in session.connection.execute(statement.limit(limit))]


# It names no collection: a planner would take the primary key, and walk all of it for one change.
_CHANGED = select(
    _table.c.collection_id,
    _table.c.person_id,
    _table.c.sealed_template,
    _table.c.radius,
    cast(_table.c.lambdas, Text),  # The JSON type takes a microsecond over each NULL.
    _table.c.expire_time,
    cast(_table.c.access, Text),
).where(_table.c.revision > bindparam("since"))


def changed(session: Session, since: int) -> Iterator[tuple[str, Templates]]:
    """The people written after a revision, in chunks, each with its collection's ID."""
    streaming = {"stream_results": since == 0}
    result = session.connection.execute(_CHANGED, {"since": since}, execution_options=streaming)
    for rows in result.partitions(ROWS_PER_FETCH):
        for collection_id, own in groupby(sorted(rows, key=_FIRST), _FIRST):
            yield collection_id, _templates(session.keyring.sealer(collection_id), own)


def _templates(sealer: Sealer, rows: Iterable[Sequence[Any]]) -> Templates:
    chunk = Templates()
    for _, person_id, sealed, radius, lambdas, expire_time, access in rows:
        try:
            chunk.packed[person_id] = sealed and sealer.open(sealed, template_label(person_id))
        except DamagedError:
            chunk.packed[person_id] = None
            chunk.damaged.add(person_id)
        if radius:
            chunk.radii[person_id] = radius
        if lambdas:
            chunk.lambdas[person_id] = json.loads(lambdas)
        if expire_time:
            chunk.expiries[person_id] = expire_time
        if access:
            chunk.access[person_id] = Access.from_stored(json.loads(access))
    return chunk


def drop_templates(write: Write, collection_id: str) -> None:
    """Leaves nothing of an outgoing generation, even for people who get no new template."""
    write.connection.execute(
        update(_table).where(_IN_COLLECTION),
        {
            "collection": collection_id,
            "sealed_template": None,
            "radius": None,
            "revision": write.revision.number,
        },
    )


def ids(session: Session, collection_id: str) -> Sequence[str]:
    statement = select(_table.c.person_id).where(_IN_COLLECTION)
    return session.connection.scalars(statement, {"collection": collection_id}).all()
