"""Files that an import sent and that were refused, so that the next sync need not send them."""

from collections.abc import Collection, Mapping
from datetime import timedelta

from sqlalchemy import delete, insert, select

from faceward_storage import tables
from faceward_storage.database import Session, Write
from faceward_storage.galleries.people import in_chunks

_table = tables.refused_photos
KEPT = timedelta(days=30)  # Then a file is tried again, perhaps by a newer version.


def get(
    session: Session, collection_id: str, file_fingerprints: Collection[str]
) -> dict[str, tuple[str, str]]:
    """Each one's reason and detail."""
    recent = select(_table.c.file_fingerprint, _table.c.reason, _table.c.detail).where(
        _table.c.collection_id == collection_id, _table.c.time > session.now - KEPT
    )
    return {
        file: (reason, detail)
        for chunk in in_chunks(file_fingerprints)
        for file, reason, detail in session.connection.execute(
            recent.where(_table.c.file_fingerprint.in_(chunk))
        )
    }


def add(write: Write, collection_id: str, refusals: Mapping[str, tuple[str, str]]) -> None:
    if not refusals:
        return
    own = delete(_table).filter_by(collection_id=collection_id)
    write.connection.execute(own.where(_table.c.time <= write.now - KEPT))
    for chunk in in_chunks(refusals):
        write.connection.execute(own.where(_table.c.file_fingerprint.in_(chunk)))
    common = {"collection_id": collection_id, "time": write.now}
    rows = [
        {**common, "file_fingerprint": file, "reason": reason, "detail": detail}
        for file, (reason, detail) in refusals.items()
    ]
    write.connection.execute(insert(_table), rows)


def forget(write: Write, collection_id: str, reasons: Collection[str]) -> None:
    own = delete(_table).filter_by(collection_id=collection_id)
    write.connection.execute(own.where(_table.c.reason.in_(reasons)))
