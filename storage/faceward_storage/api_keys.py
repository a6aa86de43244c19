"""API keys, of which only the hash is kept."""

from dataclasses import asdict, dataclass, field, fields
from datetime import datetime

from sqlalchemy import bindparam, insert, select, update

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


def add(write: Write, key: KeyRecord) -> None:
    write.connection.execute(insert(_table), {**asdict(key), "revision": write.revision.number})


def revoke(write: Write, key: KeyRecord) -> None:
    statement = update(_table).where(_table.c.digest == key.digest)
    write.connection.execute(
        statement, {"revoke_time": write.now, "revision": write.revision.number}
    )
