"""People's records: how they are stored, read and written."""

import dataclasses
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple, Self

from sqlalchemy import Text, bindparam, cast, delete, func, insert, select, update

from faceward_storage import clock, tables
from faceward_storage.audit_trail import effects, events
from faceward_storage.audit_trail.effects import PersonState
from faceward_storage.database import Session, Write
from faceward_storage.encryption.sealing import Sealer
from faceward_storage.errors import DamagedError
from faceward_storage.galleries import collections, consents, entry_rights
from faceward_storage.galleries.entry_rights import UNRESTRICTED, EntryRights

_table = tables.people
_IN_COLLECTION = _table.c.collection_id == bindparam("collection")
_NAMED = _table.c.person_id.in_(bindparam("person_ids", expanding=True))
# The JSON type takes a microsecond over each NULL.
LAMBDAS_AS_TEXT = cast(_table.c.lambdas, Text)
_RECORDS = select(
    *_table.c["person_id", "create_time", "photo_count", "radius"],
    LAMBDAS_AS_TEXT,
    *_table.c["purge_time", "rights", "origins", "leave_time"],
    *_table.c["sealed_details", "sealed_badges", "sealed_template"],
)
MALFORMED = (DamagedError, ValueError, TypeError, LookupError, AttributeError)
IDS_PER_QUERY = 1000


class Badge(NamedTuple):
    number: str
    staff_list: str = ""  # the list that set it; empty if it was set by hand


@dataclass(frozen=True, slots=True)
class PersonRecord:
    person_id: str
    create_time: datetime
    name: str = ""
    consent: str = ""  # after a withdrawal, the consent that was withdrawn
    badges: tuple[Badge, ...] = ()
    rights: EntryRights = UNRESTRICTED
    purge_time: datetime | None = None  # never before the expiry, and put off by a ban
    origins: tuple[str, ...] = ()  # names the records in other collections that were copied here
    photo_count: int = 0
    lambdas: tuple[float, ...] = ()
    radius: float | None = None
    template: bytes | None = None  # None while a fitted space has no basis
    damaged: bool = False  # its row fails a check, and its values are left out
    former_consents: tuple[str, ...] = ()  # newest first; none of them undoes a withdrawal
    stored_leave_time: datetime | None = field(default=None, compare=False)

    @property
    def all_consents(self) -> tuple[str, ...]:
        return self.consent, *self.former_consents

    def with_consent(self, consent: str, also_known: Sequence[str] = ()) -> Self:
        if consent == self.consent and set(also_known) <= {"", *self.all_consents}:
            return self
        known = consents.remembered([consent, *self.all_consents, *also_known])
        former = tuple(each for each in known if each != consent)
        return dataclasses.replace(self, consent=consent, former_consents=former)

    @property
    def badge_numbers(self) -> tuple[str, ...]:
        return badge_numbers(self.badges)

    @property
    def erase_time(self) -> datetime | None:
        return self.rights.erase_time(self.purge_time)

    def leave_time(self, now: datetime) -> datetime | None:
        """When they became a leaver, or will. No change backdates it, so each can be undone."""
        start, stored = self.rights.leaver_from, self.stored_leave_time
        if start and stored and max(start, stored) <= now:
            return stored
        return start and max(start, now)

    def is_due(self, now: datetime) -> bool:
        """Whether they only wait to be purged, and so count as gone."""
        return self.erase_time is not None and self.erase_time <= now


def origin(collection_id: str, create_time: datetime) -> str:
    """How a record is named among the `origins` of its copies."""
    return f"{collection_id}/{create_time.timestamp()}"


def template_label(person_id: str) -> str:
    return f"template\0{person_id}"


def _details_label(person_id: str) -> str:
    return f"details\0{person_id}"


def open_details(sealer: Sealer, person_id: str, sealed: bytes | None) -> dict[str, Any]:
    """The name and the consent references, unless all are empty."""
    if not sealed:
        return {}
    details: dict[str, Any] = json.loads(sealer.open(sealed, _details_label(person_id)).decode())
    if "former_consents" in details:
        details["former_consents"] = tuple(details["former_consents"])
    return details


def _badges_label(person_id: str) -> str:
    return f"badges\0{person_id}"


def open_badges(sealer: Sealer, person_id: str, sealed: bytes | None) -> tuple[Badge, ...]:
    stored = json.loads(sealer.open(sealed, _badges_label(person_id)).decode()) if sealed else ()
    return tuple(Badge(*each) for each in stored)


def badge_numbers(badges: Iterable[Badge]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(badge.number for badge in badges))


def _record(sealer: Sealer, row: Sequence[Any]) -> PersonRecord:
    person_id, create_time, count, radius, lambdas, purge_time, rights, origins, *rest = row
    leave_time, details, badges, template = rest
    try:
        return PersonRecord(
            person_id,
            create_time,
            badges=open_badges(sealer, person_id, badges),
            rights=entry_rights.from_json(rights),
            purge_time=readable_time(purge_time),
            stored_leave_time=readable_time(leave_time),
            origins=tuple(origins.split()) if origins else (),
            photo_count=int(count),
            lambdas=tuple(read_lambdas(lambdas)) if lambdas else (),
            radius=None if radius is None else float(radius),
            template=template and sealer.open(template, template_label(person_id)),
            **open_details(sealer, person_id, details),
        )
    except MALFORMED:
        return PersonRecord(person_id, create_time, damaged=True)


def readable_time(time: datetime | None) -> datetime | None:
    if time == tables.UNREADABLE_TIME:
        raise ValueError("a stored time is unreadable")
    return time


def read_lambdas(text: str) -> list[float]:
    return [float(each) for each in json.loads(text)]


def _rows(write: Write, collection_id: str, people: Sequence[PersonRecord]) -> list[dict[str, Any]]:
    has_leavers = any(person.rights.leaver_from for person in people)
    now = clock.latest_time(write) if has_leavers else write.now
    return [
        _values(write, collection_id, person) | {"leave_time": person.leave_time(now)}
        for person in people
    ]


def _values(write: Write, collection_id: str, person: PersonRecord) -> dict[str, Any]:
    sealer = write.keyring.sealer(collection_id)
    details = badges = template = None
    if person.name or person.consent or person.former_consents:
        plain: dict[str, object] = {"name": person.name, "consent": person.consent}
        if person.former_consents:
            plain["former_consents"] = person.former_consents
        details = sealer.seal(json.dumps(plain).encode(), _details_label(person.person_id))
    if person.badges:
        badges = sealer.seal(json.dumps(person.badges).encode(), _badges_label(person.person_id))
    if person.template:
        template = sealer.seal(person.template, template_label(person.person_id))
    return {
        "photo_count": person.photo_count,
        "radius": person.radius,
        "lambdas": person.lambdas or None,
        "purge_time": person.purge_time,
        "rights": entry_rights.to_json(person.rights),
        "origins": " ".join(person.origins) or None,
        "create_time": person.create_time,
        "revision": write.revision.number,
        "sealed_details": details,
        "sealed_badges": badges,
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
_DELETE = (
    delete(_table).where(_IN_COLLECTION, _NAMED).returning(*_table.c["person_id", "create_time"])
)
_BURY = insert(tables.tombstones)


def state(session: Session, person: PersonRecord) -> PersonState:
    """What a replay needs to know of a person."""
    keyring, person_id, rights = session.keyring, person.person_id, person.rights
    return PersonState(
        entry_rights.to_json(rights),
        person.purge_time.isoformat() if person.purge_time else None,
        [keyring.badge_fingerprint(person_id, number) for number in person.badge_numbers],
        consents.fingerprints(session, person_id, person.all_consents)
        if rights.withdrawal_time
        else None,
    )


def note_state(write: Write, collection_id: str, person: PersonRecord) -> None:
    write.effects.people.append((_who(collection_id, person), state(write, person)))


def _who(collection_id: str, person: PersonRecord) -> effects.Who:
    return effects.who(collection_id, person.person_id, person.create_time)


def add(write: Write, collection_id: str, people: Sequence[PersonRecord]) -> None:
    if rows := [
        row | {"collection_id": collection_id, "person_id": person.person_id}
        for person, row in zip(people, _rows(write, collection_id, people), strict=True)
    ]:
        write.connection.execute(_INSERT, rows)
    for person in people:
        note_state(write, collection_id, person)


def replace(write: Write, collection_id: str, people: Sequence[PersonRecord]) -> None:
    if not people:
        return
    stored = get(write, collection_id, (person.person_id for person in people))
    pairs = [(stored.get(person.person_id, person), person) for person in people]
    for old, new in pairs:
        if is_another := old.create_time != new.create_time:
            write.effects.erased_people.append(_who(collection_id, old))
        if is_another or old.rights != new.rights or state(write, old) != state(write, new):
            note_state(write, collection_id, new)
    # A fitted basis has to follow when someone leaves the search or rejoins it.
    changes_search = any(old.rights.is_searched != new.rights.is_searched for old, new in pairs)
    if changes_search and collections.is_fitted(write, collection_id):
        collections.photos_changed(write, collection_id)
    rows = [
        row | {"collection": collection_id, "person": person.person_id}
        for person, row in zip(people, _rows(write, collection_id, people), strict=True)
    ]
    write.connection.execute(_UPDATE, rows)


def erase(write: Write, collection_id: str, person_ids: Sequence[str]) -> None:
    """Their photos go with them."""
    events.lock(write.connection)  # or a replica may be storing events that refer to them
    named = {"collection": collection_id, "person_ids": person_ids}
    erased = write.connection.execute(_DELETE, named)
    write.effects.erased_people += [effects.who(collection_id, *row) for row in erased]
    common = {"revision": write.revision.number, "collection_id": collection_id}
    write.connection.execute(_BURY, [{**common, "person_id": each} for each in person_ids])
    write.erases = True


_PAST_PURGE_TIME = select(*_table.c["collection_id", "person_id", "purge_time", "rights"]).where(
    _table.c.purge_time <= bindparam("time")
)


def expired(session: Session, limit: int) -> list[tuple[str, str]]:
    """The collection and person IDs of people who are due to be purged, by a clock that is sane."""
    safe_time = clock.safe_time(session)
    with session.connection.execute(_PAST_PURGE_TIME, {"time": safe_time}) as rows:
        return list(islice(((row[0], row[1]) for row in rows if _may_purge(*row[2:])), limit))


def _may_purge(purge_time: datetime, rights: str | None) -> bool:
    """Not someone who is banned, nor a row that cannot be read."""
    try:
        return entry_rights.from_json(rights).erase_time(readable_time(purge_time)) is not None
    except MALFORMED:
        return False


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
