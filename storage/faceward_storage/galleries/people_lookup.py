"""Questions about people that need neither their templates nor whole records."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from sqlalchemy import bindparam, select

from faceward_storage import tables
from faceward_storage.database import Session
from faceward_storage.galleries.people import MALFORMED, in_chunks, open_details
from faceward_storage.galleries.people_changes import WRITTEN_SINCE

_table = tables.people
_DETAILS = select(_table.c.person_id, _table.c.sealed_details).where(
    _table.c.collection_id == bindparam("collection")
)
_NAMED_DETAILS = _DETAILS.where(_table.c.person_id.in_(bindparam("ids", expanding=True)))


def names(
    session: Session, collection_id: str, person_ids: Iterable[str] | None = None
) -> Iterator[tuple[str, str]]:
    """The ID and name of those who exist, or of everyone. A damaged name is empty."""
    return _detail(session, collection_id, person_ids, "name")


def consents(session: Session, collection_id: str) -> Iterator[tuple[str, str]]:
    """Everyone's ID and consent reference."""
    return _detail(session, collection_id, None, "consent")


def _detail(
    session: Session, collection_id: str, person_ids: Iterable[str] | None, detail: str
) -> Iterator[tuple[str, str]]:
    sealer, execute = session.keyring.sealer(collection_id), session.connection.execute
    results: Iterable[Iterable[Any]]
    if person_ids is None:
        results = [execute(_DETAILS, {"collection": collection_id})]
    else:
        results = (
            execute(_NAMED_DETAILS, {"collection": collection_id, "ids": chunk})
            for chunk in in_chunks(person_ids)
        )
    for rows in results:
        for person_id, sealed in rows:
            try:
                value = open_details(sealer, person_id, sealed).get(detail, "")
            except MALFORMED:
                value = ""
            yield person_id, value


def written_since(session: Session, collection_id: str, revision: int) -> list[str]:
    # It names no collection, so that the planner takes the index of revisions.
    statement = select(_table.c.collection_id, _table.c.person_id)
    rows = session.connection.execute(statement.where(WRITTEN_SINCE), {"since": revision})
    return [person_id for collection, person_id in rows if collection == collection_id]


def holders(
    session: Session, collection_ids: Iterable[str], person_ids: Collection[str]
) -> set[tuple[str, str]]:
    """Each pair of one of these collections and one of these IDs that is stored."""
    statement = select(_table.c.collection_id, _table.c.person_id)
    statement = statement.where(_table.c.person_id.in_(person_ids))
    return {
        (collection_id, person_id)
        for chunk in in_chunks(collection_ids)
        for collection_id, person_id in session.connection.execute(
            statement.where(_table.c.collection_id.in_(chunk))
        )
    }


def file_fingerprints(session: Session, collection_id: str, person_ids: Iterable[str]) -> set[str]:
    """Those of all these people's photos."""
    photos = tables.photos.c
    statement = select(photos.file_fingerprint).where(photos.collection_id == collection_id)
    return {
        file
        for chunk in in_chunks(person_ids)
        for file in session.connection.scalars(statement.where(photos.person_id.in_(chunk)))
    }
