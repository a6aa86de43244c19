"""Replies kept by request ID, so that a write is safe to repeat."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import delete, insert, select

from faceward_storage import tables
from faceward_storage.database import Session, Write

_table = tables.replies


def get(session: Session, collection_id: str, request_ids: Collection[str]) -> dict[str, Any]:
    if not request_ids:
        return {}
    statement = select(_table.c.request_id, _table.c.reply).where(
        _table.c.collection_id == collection_id, _table.c.request_id.in_(request_ids)
    )
    return {row.request_id: row.reply for row in session.connection.execute(statement)}


def add(write: Write, collection_id: str, replies: Mapping[str, Any]) -> None:
    common = {"collection_id": collection_id, "time": write.now}
    if rows := [{**common, "request_id": key, "reply": reply} for key, reply in replies.items()]:
        write.connection.execute(insert(_table), rows)


def prune(session: Session, before: datetime) -> None:
    session.connection.execute(delete(_table).where(_table.c.time < before))
