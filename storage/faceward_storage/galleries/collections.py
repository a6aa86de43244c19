"""Collections, their fitted generations, and the lease for building the next."""

from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import bindparam, delete, insert, or_, select, update

from faceward_storage import clock, tables
from faceward_storage.audit_trail import events
from faceward_storage.database import Session, Write
from faceward_storage.galleries import models

_table = tables.collections
_LONGEST_LEASE = timedelta(hours=1)
_NO_SETTINGS = ("generation", "photos_revision", "fitted_revision", "leavers_reset_time")


@dataclass(frozen=True, slots=True)
class CollectionRecord:
    id: str  # random, so that a name used again is another collection
    name: str
    space: str
    model_version: str
    options: dict[str, Any]
    stranger_rate: float
    verify_rate: float
    create_time: datetime
    generation: int = 0
    photos_revision: int = 0  # in a fitted space: the last write that added or removed a photo
    fitted_revision: int = 0  # the `photos_revision` that the generation was fitted at
    learn: bool = False
    keep_faces_days: int = 0
    require_consent: bool = False
    erase_leavers_after_days: int = 0  # zero keeps them
    leavers_reset_time: datetime | None = None  # when that was set, or the database restored
    model: models.ModelRecord | None = None  # if its space is an added model


_COLUMNS = [field.name for field in fields(CollectionRecord) if field.name in _table.c]
_CHANGED = (
    select(*(_table.c[name] for name in _COLUMNS), tables.models.c.name)
    .outerjoin_from(_table, tables.models, _table.c.space == tables.models.c.name)
    .where(_table.c.revision > bindparam("since"))
)


def changed(session: Session, since: int) -> list[CollectionRecord]:
    rows = session.connection.execute(_CHANGED, {"since": since}).all()
    return [
        replace(CollectionRecord(*values), model=model and models.get(session, model))
        for *values, model in rows
    ]


def generation(session: Session, collection_id: str) -> int | None:
    statement = select(_table.c.generation).filter_by(id=collection_id)
    number: int | None = session.connection.scalar(statement)
    return number


def create(write: Write, record: CollectionRecord) -> None:
    values = {name: getattr(record, name) for name in _COLUMNS}
    write.connection.execute(insert(_table), {**values, "revision": write.revision.number})


def change(write: Write, collection_id: str, **values: object) -> None:
    if "erase_leavers_after_days" in values:
        values["leavers_reset_time"] = clock.latest_time(write)
    statement = update(_table).where(_table.c.id == collection_id)
    write.connection.execute(statement, {**values, "revision": write.revision.number})
    if settings := {name: value for name, value in values.items() if name not in _NO_SETTINGS}:
        write.effects.settings.setdefault(collection_id, {}).update(settings)


def photos_changed(write: Write, collection_id: str) -> None:
    """Makes a fitted space due for its next generation. A restart does not forget it."""
    change(write, collection_id, photos_revision=write.revision.number)


_IS_FITTED = select(_table.c.photos_revision > 0).where(_table.c.id == bindparam("id"))


def is_fitted(session: Session, collection_id: str) -> bool:
    """Whether it is in a fitted space, and has had a photo."""
    return bool(session.connection.scalar(_IS_FITTED, {"id": collection_id}))


def erase(write: Write, collection_id: str) -> None:
    events.lock(write.connection)  # or a replica may be storing events that refer to it
    write.connection.execute(delete(_table).where(_table.c.id == collection_id))
    tombstone = {"revision": write.revision.number, "collection_id": collection_id}
    write.connection.execute(insert(tables.tombstones), tombstone)
    write.effects.erased_collections.append(collection_id)
    write.erases = True


def _generation_label(number: int) -> str:
    return f"generation\0{number}"


def read_generation(session: Session, record: CollectionRecord) -> bytes | None:
    table = tables.generations
    sealed = session.connection.scalar(
        select(table.c.sealed_arrays).where(table.c.collection_id == record.id)
    )
    if sealed is None:
        return None
    return session.keyring.sealer(record.id).open(sealed, _generation_label(record.generation))


def publish_generation(write: Write, record: CollectionRecord, arrays: bytes | None) -> None:
    """Makes `record.generation` current and erases the one before. None leaves no basis."""
    table = tables.generations
    write.connection.execute(delete(table).where(table.c.collection_id == record.id))
    if arrays is not None:
        sealed = write.keyring.sealer(record.id).seal(arrays, _generation_label(record.generation))
        write.connection.execute(
            insert(table), {"collection_id": record.id, "sealed_arrays": sealed}
        )
    change(write, record.id, generation=record.generation, fitted_revision=record.fitted_revision)
    write.erases = True


def lease(session: Session, collection_id: str, owner: str, duration: timedelta) -> bool:
    """Takes, renews or (with no duration) gives up the lease. False while another holds it."""
    free = or_(
        _table.c.lease_end.is_(None),
        _table.c.lease_end <= session.now,
        _table.c.lease_end > session.now + _LONGEST_LEASE,  # taken under a clock that had leapt
        _table.c.lease_owner == owner,
    )
    statement = update(_table).where(_table.c.id == collection_id, free)
    values = {"lease_owner": owner, "lease_end": session.now + duration}
    return session.connection.execute(statement, values).rowcount == 1
