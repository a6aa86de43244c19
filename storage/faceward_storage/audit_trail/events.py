"""Events: the audit trail's decisions, listed by time or followed by ID."""

import functools
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    bindparam,
    exists,
    func,
    insert,
    or_,
    select,
    tuple_,
)

from faceward_storage import tables
from faceward_storage.audit_trail.audit import AuditRecord

_audit, _faces = tables.audit, tables.event_faces
_IS_EVENT = _audit.c.decision.is_not(None)
_people, _collections = tables.people, tables.collections
_ATTACKS = ("NOT_LIVE", "SEVERAL_PEOPLE")
_ORDER_LOCK = int.from_bytes(b"fwevents")
# The columns that lead each index, the most selective first.
_INDEXES: tuple[set[str], ...] = (
    {"person_id"},
    {"person_ids"},
    {"key", "reason"},
    {"reason"},
    {"key", "decision"},
    {"key"},
    {"decision"},
    {"collection"},
    set(),
)


class EventRecord(NamedTuple):
    id: int
    time: datetime
    key: str
    action: str
    collection: str
    decision: str
    reason: str | None
    liveness: str
    visit_id: str | None
    person_id: str  # the match, or else the candidate
    has_face: bool
    review: str | None
    is_enrolled: bool  # whether that person still is, and not someone else under their ID


class EventFilter(NamedTuple):
    """An empty value lets everything through."""

    collections: Sequence[str] = ()
    key: str = ""
    person_id: str = ""
    decision: str = ""
    reason: str = ""
    start_time: datetime | None = None
    end_time: datetime | None = None
    refused: bool = False  # neither a match, nor a picture that merely would not do
    name: str = ""  # Names are sealed, so the caller finds the `people` who have it.
    people: Sequence[tuple[str, str]] = ()  # each a collection and an ID

    def parameters(self) -> dict[str, Any]:
        given = {name: value for name, value in self._asdict().items() if value}
        if given.pop("name", None):
            given |= {"people": list(self.people), "person_ids": [i for _, i in self.people]}
        if len(self.collections) == 1:
            given["collection"] = given.pop("collections")[0]
        return given


_INSERT_FOR_ID = insert(_audit).returning(_audit.c.id)


def add(connection: Connection, entry: AuditRecord) -> int:
    """Returns its ID."""
    event_id: int = connection.execute(_INSERT_FOR_ID, entry._asdict()).scalar_one()
    return event_id


def lock(connection: Connection) -> None:
    """Makes replicas store events in turn, so that IDs are in commit order and a cursor skips none.

    A SQLite transaction does so by itself.
    """
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_ORDER_LOCK)))


_LAST_ID = select(_audit.c.id).where(_IS_EVENT).order_by(_audit.c.id.desc()).limit(1)


def last_id(connection: Connection) -> int:
    return connection.scalar(_LAST_ID) or 0


_NEXT_ID = select(_audit.c.id).where(_IS_EVENT, _audit.c.id > bindparam("after"))


def first_id_after(connection: Connection, after: int) -> int:
    return connection.scalar(_NEXT_ID.order_by(_audit.c.id).limit(1), {"after": after}) or after


def _holder(events: FromClause, *, came_later: bool) -> ColumnElement[bool]:
    """Whether someone has the event's ID now, who was enrolled after the event, or else before."""
    later = _people.c.create_time > events.c.time
    return exists().where(
        _collections.c.name == events.c.collection,
        _people.c.collection_id == _collections.c.id,
        _people.c.person_id == events.c.person_id,
        later if came_later else ~later,
    )


def _select(events: FromClause) -> Select[Any]:
    columns = (events.c[name] for name in EventRecord._fields[:-3])
    joined = events.outerjoin(_faces, _faces.c.event_id == events.c.id)
    has_face = func.coalesce(func.length(_faces.c.sealed_crop), 0) > 0
    is_enrolled = _holder(events, came_later=False)
    return select(*columns, has_face, _faces.c.review, is_enrolled).select_from(joined)


def _conditions(events: FromClause, names: frozenset[str]) -> Iterable[ColumnElement[bool]]:
    index = next(columns for columns in _INDEXES if columns <= names)
    for name in sorted(names):
        match name:
            case "start_time":
                yield events.c.time >= bindparam(name)
            case "end_time":
                yield events.c.time < bindparam(name)
            case "collections":
                yield (events.c.collection + "").in_(bindparam(name, expanding=True))
            case "refused":
                yield or_(
                    (events.c.decision + "").in_(["NO_MATCH", "AMBIGUOUS"]),
                    (events.c.reason + "").in_(_ATTACKS),
                )
            case "person_id":
                yield events.c.person_id == bindparam(name)
                yield ~_holder(events, came_later=True)
            case "person_ids":
                yield events.c.person_id.in_(bindparam(name, expanding=True))
            case "people":
                pair = tuple_(events.c.collection + "", events.c.person_id + "")
                yield pair.in_(bindparam(name, expanding=True))
                yield _holder(events, came_later=False)
            case "before_time":
                time = bindparam(name, type_=events.c.time.type)
                yield tuple_(events.c.time, events.c.id) < tuple_(time, bindparam("before_id"))
            case _:
                # Appending "" hides a column from the planner, which might pick a worse index.
                yield (events.c[name] if name in index else events.c[name] + "") == bindparam(name)


@functools.cache
def _newest_first(names: frozenset[str]) -> Select[Any]:
    statement = _select(_audit).where(_IS_EVENT, *_conditions(_audit, names))
    return statement.order_by(_audit.c.time.desc(), _audit.c.id.desc()).limit(bindparam("size"))


def page(
    connection: Connection, wanted: EventFilter, before: tuple[datetime, int] | None, size: int
) -> list[EventRecord]:
    """Newest first. `before` is the time and the ID of the last event of the page before."""
    parameters = wanted.parameters() | ({"before_time": before[0]} if before else {})
    statement = _newest_first(frozenset(parameters))
    rows = connection.execute(
        statement, parameters | {"size": size, "before_id": before and before[1]}
    )
    return list(map(EventRecord._make, rows.all()))


@functools.cache
def _in_stored_order(names: frozenset[str]) -> Select[Any]:
    # The limit keeps the planner from taking the filter's index, and so reading all its history.
    between = _audit.c.id > bindparam("after"), _audit.c.id <= bindparam("through")
    run = select(_audit).where(_IS_EVENT, *between).limit(bindparam("through")).subquery()
    return _select(run).where(*_conditions(run, names)).order_by(run.c.id)


def between(
    connection: Connection, wanted: EventFilter, after: int, through: int
) -> list[EventRecord]:
    """The events in a range of IDs, in the order in which they were stored."""
    parameters = wanted.parameters()
    statement = _in_stored_order(frozenset(parameters))
    rows = connection.execute(statement, parameters | {"after": after, "through": through})
    return list(map(EventRecord._make, rows.all()))


_BY_IDS = _select(_audit).where(_audit.c.id.in_(bindparam("ids", expanding=True)))


def get(connection: Connection, ids: Sequence[int]) -> dict[int, EventRecord]:
    found = map(EventRecord._make, connection.execute(_BY_IDS, {"ids": ids}).all())
    return {event.id: event for event in found if event.decision}
