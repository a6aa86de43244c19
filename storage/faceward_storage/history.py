"""What a replica needs to follow the database: its revisions and deletions."""

from datetime import datetime

from sqlalchemy import bindparam, delete, func, select

from faceward_storage.database import Revision, Session
from faceward_storage.tables import head, revisions, tombstones

_HEAD = select(head.c.revision, head.c.token)
_TOKEN = select(revisions.c.token).where(revisions.c.revision == bindparam("number"))
_DELETIONS = select(tombstones.c.collection_id, tombstones.c.person_id).where(
    tombstones.c.revision > bindparam("since")
)


def latest(session: Session) -> Revision:
    return Revision(*session.connection.execute(_HEAD).one())


def continues(session: Session, revision: Revision) -> bool:
    """False if the revision is too old to follow from, or the database was set back past it."""
    token: str | None = session.connection.scalar(_TOKEN, {"number": revision.number})
    return token == revision.token


def deletions(session: Session, since: int) -> list[tuple[str, str | None]]:
    """Collection and person IDs. No person ID stands for the whole collection."""
    return [(row[0], row[1]) for row in session.connection.execute(_DELETIONS, {"since": since})]


def prune(session: Session, before: datetime) -> None:
    """Keeps enough for a replica that was current at that time."""
    execute = session.connection.execute
    oldest = execute(
        select(func.max(revisions.c.revision)).where(revisions.c.time < before)
    ).scalar()
    if oldest is not None:
        execute(delete(revisions).where(revisions.c.revision < oldest))
        execute(delete(tombstones).where(tombstones.c.revision <= oldest))
