"""What each door's watcher last reported, to whichever replica."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, select
from sqlalchemy.dialects import postgresql, sqlite

from faceward_storage import tables

_table, _audit = tables.door_watchers, tables.audit
_CLOCK_ERROR = timedelta(seconds=10)


class WatcherRecord(NamedTuple):
    seen_time: datetime
    camera_seen_time: datetime | None
    problem: str


class VisitEvent(NamedTuple):
    time: datetime
    action: str
    collection: str
    decision: str
    person_id: str


def get_all(connection: Connection) -> dict[str, WatcherRecord]:
    rows = connection.execute(select(_table.c.key, *_table.c[WatcherRecord._fields]))
    return {key: WatcherRecord(*record) for key, *record in rows}


def put(connection: Connection, key: str, record: WatcherRecord) -> None:
    """A later report stays. So does the camera's time, if the watcher has not seen it itself."""
    values = {name: value for name, value in record._asdict().items() if value is not None}
    dialect = postgresql if connection.dialect.name == "postgresql" else sqlite
    adding = dialect.insert(_table).values(key=key, **values)
    # One that is far ahead comes from a clock that has since been set back.
    is_later = _table.c.seen_time.between(record.seen_time, record.seen_time + _CLOCK_ERROR)
    connection.execute(
        adding.on_conflict_do_update(index_elements=[_table.c.key], set_=values, where=~is_later)
    )


def last_events(
    connection: Connection, key: str, visit_ids: Collection[str], since: datetime
) -> dict[str, VisitEvent]:
    """Of each of these visits that has an event."""
    found = select(_audit.c.visit_id, *_audit.c[VisitEvent._fields]).where(
        _audit.c.decision.is_not(None),
        _audit.c.key == key,
        _audit.c.time >= since,
        _audit.c.visit_id.in_(visit_ids),
    )
    rows = connection.execute(found.order_by(_audit.c.time, _audit.c.id))
    return {visit_id: VisitEvent(*event) for visit_id, *event in rows}
