"""API keys, of which only the hash is kept."""

from dataclasses import asdict, dataclass, field, fields
from datetime import datetime

from sqlalchemy import bindparam, delete, func, insert, select, update

from faceward_storage import tables
from faceward_storage.database import Session, Write

_table = tables.api_keys
_ROLES = ("door", "enroller", "officer", "admin", "archiver")
_YEAR_9999 = 253_370_764_800


@dataclass(frozen=True, slots=True)
class KeyRecord:
    digest: str
    name: str
    role: str
    collections: list[str]  # empty means all
    create_time: datetime
    revoke_time: datetime | None = None
    liveness: bool = True
    groups: list[str] = field(default_factory=list)  # empty means everyone
    # The digests of earlier secrets, oldest first, with the POSIX time at which each ends.
    old_secrets: dict[str, float] = field(default_factory=dict)
    revoked_by_restore: bool = False
    hours: list[str] = field(default_factory=list)  # empty means always
    holidays: list[str] = field(default_factory=list)
    time_zone: str = ""
    mode: str = "face"
    close_time: datetime | None = None  # None while the door is open


_CHANGED = select(*(_table.c[each.name] for each in fields(KeyRecord))).where(
    _table.c.revision > bindparam("since")
)


def changed(session: Session, since: int) -> list[KeyRecord]:
    rows = session.connection.execute(_CHANGED, {"since": since})
    return [_readable(KeyRecord(*row)) for row in rows]


def _readable(key: KeyRecord) -> KeyRecord:
    """A key whose role or limits cannot be read counts as a revoked door key."""
    lists = key.collections, key.groups, key.hours, key.holidays
    is_text = _are_names([key.time_zone, key.mode]) and all(map(_are_names, lists))
    if key.role in _ROLES and is_text and _are_end_times(key.old_secrets):
        return key
    return KeyRecord(key.digest, key.name, "door", [], key.create_time, tables.UNREADABLE_TIME)


def _are_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _are_end_times(value: object) -> bool:
    return isinstance(value, dict) and all(
        isinstance(end, int | float) and 0 <= end < _YEAR_9999 for end in value.values()
    )


def last_restore_time(session: Session) -> datetime | None:
    statement = select(func.max(_table.c.revoke_time)).where(_table.c.revoked_by_restore)
    time: datetime | None = session.connection.scalar(statement)
    return time


def add(write: Write, key: KeyRecord) -> None:
    """An earlier key of the same name leaves it nothing, and can no longer be reinstated."""
    for table in (tables.door_calibrations, tables.door_watchers):
        write.connection.execute(delete(table).filter_by(key=key.name))
    write.connection.execute(
        update(_table).filter_by(name=key.name).values(revoked_by_restore=False)
    )
    write.connection.execute(insert(_table), {**asdict(key), "revision": write.revision.number})


def replace(write: Write, old: KeyRecord, new: KeyRecord) -> None:
    statement = update(_table).filter_by(digest=old.digest)
    write.connection.execute(statement.values(**asdict(new), revision=write.revision.number))
