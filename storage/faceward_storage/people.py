"""People and their templates."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from sqlalchemy import Text, and_, bindparam, cast, delete, func, insert, select, update

from faceward_storage import clock, tables
from faceward_storage.database import Session, Write
from faceward_storage.errors import DamagedError
from faceward_storage.people_access import ORDINARY, Access
from faceward_storage.sealing import Sealer

_table = tables.people
_IN_COLLECTION = _table.c.collection_id == bindparam("collection")
_NAMED = _table.c.person_id.in_(bindparam("person_ids", expanding=True))
# As text, since the JSON type takes a microsecond over each NULL.
_LAMBDAS, _ACCESS = cast(_table.c.lambdas, Text), cast(_table.c.access, Text)
_RECORDS = select(
    *_table.c["person_id", "create_time", "photo_count", "radius"],
    _LAMBDAS,
    *_table.c["expire_time", "purge_time"],
    _ACCESS,
    *_table.c["staff_list", "sealed_details", "sealed_template"],
)
MALFORMED = (DamagedError, ValueError, TypeError, LookupError)
_FIRST = itemgetter(0)
ROWS_PER_FETCH = 1024
IDS_PER_QUERY = 1000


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
    access: Access = ORDINARY
    purge_time: datetime | None = None  # never before the expiry, and put off by a ban
    staff_list: str = ""  # empty if no import has named them
    damaged: bool = False  # its row fails a check, and its values are left out

    def has_expired(self, now: datetime) -> bool:
        return self.expire_time is not None and self.expire_time <= now

    @property
    def erase_time(self) -> datetime | None:
        return self.access.erase_time(self.purge_time)

    def is_due(self, now: datetime) -> bool:
        """Whether they only wait to be purged, and so count as gone."""
        return self.erase_time is not None and self.erase_time <= now


@dataclass(frozen=True, slots=True)
class Templates:
    """What a replica keeps of some people, by ID. Only `packed` has everyone."""

    packed: dict[str, bytes | None] = field(default_factory=dict)
    radii: dict[str, float] = field(default_factory=dict)
    lambdas: dict[str, list[float]] = field(default_factory=dict)
    expiries: dict[str, datetime] = field(default_factory=dict)  # when they leave the search
    early_expiries: dict[str, datetime] = field(default_factory=dict)  # if they expire before that
    access: dict[str, Access] = field(default_factory=dict)
    damaged: set[str] = field(default_factory=set)


def template_label(person_id: str) -> str:
    return f"template\0{person_id}"


def _details_label(person_id: str) -> str:
    return f"details\0{person_id}"


def open_details(sealer: Sealer, person_id: str, sealed: bytes | None) -> dict[str, Any]:
    """The name and the consent reference, unless both are empty."""
    return json.loads(sealer.open(sealed, _details_label(person_id)).decode()) if sealed else {}


def _record(sealer: Sealer, row: Sequence[Any]) -> PersonRecord:
    person_id, create_time, count, radius, lambdas, expiry, purge, access, *rest = row
    staff_list, details, template = rest
    try:
        _check_times(expiry, purge)
        return PersonRecord(
            person_id,
            create_time,
            expire_time=expiry,
            photo_count=int(count),
            lambdas=tuple(_lambdas(lambdas)) if lambdas else (),
            radius=None if radius is None else float(radius),
            template=template and sealer.open(template, template_label(person_id)),
            access=ORDINARY if access is None else Access.from_json(access),
            purge_time=purge,
            staff_list=staff_list or "",
            **open_details(sealer, person_id, details),
        )
    except MALFORMED:
        return PersonRecord(person_id, create_time, damaged=True)


def _check_times(*times: datetime | None) -> None:
    if tables.UNREADABLE_TIME in times:
        raise ValueError("a stored time is unreadable")


def _lambdas(text: str) -> list[float]:
    return [float(each) for each in json.loads(text)]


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
        "staff_list": person.staff_list or None,
        "access": person.access.stored(),
        "create_time": person.create_time,
        "revision": write.revision.number,
        "sealed_details": details,
        "sealed_template": template,
    }


_GET = _RECORDS.where(_IN_COLLECTION, _NAMED)


def in_chunks(person_ids: Iterable[str]) -> Iterator[list[str]]:
    """As many at a time as one query may name."""
    remaining = iter(person_ids)
    while chunk := list(islice(remaining, IDS_PER_QUERY)):
        yield chunk


def get(session: Session, collection_id: str, person_ids: Iterable[str]) -> dict[str, PersonRecord]:
    sealer = session.keyring.sealer(collection_id)
    records = (
        _record(sealer, row)
        for chunk in in_chunks(person_ids)
        for row in session.connection.execute(
            _GET, {"collection": collection_id, "person_ids": chunk}
        ).all()
    )
    return {record.person_id: record for record in records}


def page(
    session: Session, collection_id: str, after: str = "", size: int | None = None
) -> list[PersonRecord]:
    statement = _RECORDS.where(_IN_COLLECTION, _table.c.person_id > after)
    rows = session.connection.execute(
        statement.order_by(_table.c.person_id).limit(size), {"collection": collection_id}
    )
    return [_record(session.keyring.sealer(collection_id), row) for row in rows]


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


_PAST_PURGE_TIME = select(
    _table.c.collection_id, _table.c.person_id, _table.c.expire_time, _table.c.purge_time, _ACCESS
).where(_table.c.purge_time <= bindparam("time"))


def expired(session: Session, limit: int) -> list[tuple[str, str]]:
    """The collection and person IDs of people who are due to be purged, by a clock that is sane."""
    safe_time = clock.safe_time(session)
    with session.connection.execute(_PAST_PURGE_TIME, {"time": safe_time}) as rows:
        return list(islice(((row[0], row[1]) for row in rows if _may_purge(*row[2:])), limit))


def _may_purge(expire_time: datetime | None, purge_time: datetime, access: str | None) -> bool:
    """Not someone who is banned, nor a row that cannot be read."""
    try:
        _check_times(expire_time, purge_time)
        return access is None or not Access.from_json(access).is_banned
    except MALFORMED:
        return False


# It names no collection: a planner would take the primary key, and walk all of it for one change.
_EVERYONE = select(
    _table.c.collection_id,
    _table.c.person_id,
    _table.c.sealed_template,
    _table.c.radius,
    _LAMBDAS,
    _table.c.expire_time,
    _table.c.purge_time,
    _ACCESS,
)
# Without an upper bound, PostgreSQL reads the whole table until it has statistics on it, which is
# for a while after each import or restore.
WRITTEN_SINCE = and_(_table.c.revision > bindparam("since"), _table.c.revision < 2**62)
_CHANGED = _EVERYONE.where(WRITTEN_SINCE)


def changed(session: Session, since: int) -> Iterator[tuple[str, Templates]]:
    """The people written after a revision, in chunks, each with its collection's ID."""
    if since:
        result = session.connection.execute(_CHANGED, {"since": since})
    else:
        result = session.connection.execute(_EVERYONE, execution_options={"stream_results": True})
    for rows in result.partitions(ROWS_PER_FETCH):
        for collection_id, own in groupby(sorted(rows, key=_FIRST), _FIRST):
            yield collection_id, _templates(session.keyring.sealer(collection_id), own)


def _templates(sealer: Sealer, rows: Iterable[Sequence[Any]]) -> Templates:
    chunk = Templates()
    for _, person_id, sealed, radius, lambdas, expire_time, purge_time, access in rows:
        try:
            chunk.packed[person_id] = sealed and sealer.open(sealed, template_label(person_id))
            if radius:
                chunk.radii[person_id] = float(radius)
            if lambdas:
                chunk.lambdas[person_id] = _lambdas(lambdas)
            if expire_time or purge_time or access is not None:
                _add_limits(chunk, person_id, expire_time, purge_time, access)
        except MALFORMED:
            chunk.packed[person_id] = None
            chunk.damaged.add(person_id)
    return chunk


def _add_limits(
    chunk: Templates,
    person_id: str,
    expire_time: datetime | None,
    purge_time: datetime | None,
    access: str | None,
) -> None:
    _check_times(expire_time, purge_time)
    if access is not None:
        chunk.access[person_id] = Access.from_json(access)
        purge_time = chunk.access[person_id].erase_time(purge_time)
    if purge_time:
        chunk.expiries[person_id] = purge_time
    if expire_time and expire_time != purge_time:
        chunk.early_expiries[person_id] = expire_time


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
