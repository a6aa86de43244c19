"""The embedders that a site has added. A row is never changed, since vectors depend on it."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import insert, select

from faceward_storage import tables
from faceward_storage.database import Session, Write

_table = tables.models
_ALL = select(_table.c.name, _table.c.sha256, _table.c.description, _table.c.create_time)


@dataclass(frozen=True, slots=True)
class ModelRecord:
    name: str
    sha256: str
    description: dict[str, Any]
    create_time: datetime


def add(write: Write, record: ModelRecord) -> None:
    write.connection.execute(insert(_table), {**asdict(record), "revision": write.revision.number})


def get(session: Session, name: str) -> ModelRecord | None:
    row = session.connection.execute(_ALL.where(_table.c.name == name)).first()
    return None if row is None else ModelRecord(*row)


def every(session: Session) -> list[ModelRecord]:
    return [ModelRecord(*row) for row in session.connection.execute(_ALL.order_by(_table.c.name))]
