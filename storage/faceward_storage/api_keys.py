"""API keys, of which only the hash is kept."""

from dataclasses import asdict, dataclass, field, fields
from datetime import datetime

from sqlalchemy import bindparam, delete, func, insert, select, update

from faceward_storage import tables
from faceward_storage.database import Session, Write

_table = tables.api_keys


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
    previous_digest: str | None = None
    overlap_end_time: datetime | None = None
    revoked_by_restore: bool = False


_CHANGED = select(*(_table.c[each.name] for each in fields(KeyRecord))).where(
    _table.c.revision > bindparam("since")
)


def changed(session: Session, since: int) -> list[KeyRecord]:
    return [KeyRecord(*row) for row in session.connection.execute(_CHANGED, {"since": since})]


def last_restore_time(session: Session) -> datetime | None:
    statement = select(func.max(_table.c.revoke_time)).where(_table.c.revoked_by_restore)
    time: datetime | None = session.connection.scalar(statement)
    return time


def add(write: Write, key: KeyRecord) -> None:
    """An earlier key of the same name leaves it nothing, and can no longer be reinstated."""
    write.connection.execute(delete(tables.door_calibrations).filter_by(key=key.name))
    write.connection.execute(
        update(_table).filter_by(name=key.name).values(revoked_by_restore=False)
    )
    write.connection.execute(insert(_table), {**asdict(key), "revision": write.revision.number})


def replace(write: Write, old: KeyRecord, new: KeyRecord) -> None:
    statement = update(_table).filter_by(digest=old.digest)
    write.connection.execute(statement.values(**asdict(new), revision=write.revision.number))
