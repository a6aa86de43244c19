"""Replies kept by request ID, so that a write is safe to repeat."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import bindparam, delete, insert, select

from faceward_storage import tables
from faceward_storage.database import Session, Write

_table = tables.replies
_GET = select(_table.c.request_id, _table.c.reply).where(
    _table.c.collection_id == bindparam("collection"),
    _table.c.request_id.in_(bindparam("request_ids", expanding=True)),
)
_INSERT = insert(_table)


def get(session: Session, collection_id: str, request_ids: Collection[str]) -> dict[str, Any]:
    if not request_ids:
        return {}
    named = {"collection": collection_id, "request_ids": list(request_ids)}
    return {row.request_id: row.reply for row in session.connection.execute(_GET, named)}


def add(write: Write, collection_id: str, replies: Mapping[str, Any]) -> None:
    common = {"collection_id": collection_id, "time": write.now}
    if rows := [{**common, "request_id": key, "reply": reply} for key, reply in replies.items()]:
        write.connection.execute(_INSERT, rows)


def prune(session: Session, before: datetime) -> None:
    session.connection.execute(delete(_table).where(_table.c.time < before))
