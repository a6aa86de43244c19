"""Erasing what is kept only for a time. After a leap of the clock, all of this waits."""

from collections.abc import Sequence
from datetime import timedelta

from faceward.app.audit import record
from faceward.entry.permissions import SERVICE
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward_storage import clock, history
from faceward_storage.audit_trail import activity, audit, event_faces
from faceward_storage.callers import replies
from faceward_storage.database import Database, Session

_REPLIES_KEPT = timedelta(days=7)
_HISTORY_KEPT = timedelta(hours=1)
# Every erasure costs SQLite some rewriting, so faces that are due within this time go together.
_FACES_ERASED_TOGETHER = timedelta(minutes=10)


def prune(database: Database, audit_kept: timedelta, events_kept: timedelta) -> None:
    more = True
    while more:
        with database.note() as session:
            now = clock.safe_time(session)
            replies.prune(session, now - _REPLIES_KEPT)
            history.prune(session, now - _HISTORY_KEPT)
            activity.prune(session.connection, now - events_kept)
            more = audit.prune(session.connection, now - audit_kept, events=False)
            more |= audit.prune(session.connection, now - events_kept, events=True)


def erase_old_faces(replica: Replica, events_kept: timedelta) -> None:
    """Erases the faces of events that are older than their collection keeps them, or the server."""
    for name in [loaded.record.name for loaded in replica.collections]:
        while True:
            with replica.database.read() as session:
                if not _old_faces(session, replica.find(name), events_kept, timedelta(0)):
                    break
            with replica.write() as write:  # in which the collection's setting is current
                due = _old_faces(write, replica.find(name), events_kept, _FACES_ERASED_TOGETHER)
                event_faces.erase(write, due)
                record(write, SERVICE, "erase_faces", name, outcome=f"{len(due)} faces")


def _old_faces(
    session: Session, loaded: LoadedCollection | None, events_kept: timedelta, early: timedelta
) -> Sequence[int]:
    if loaded is None:
        return []
    kept = min(timedelta(days=loaded.record.keep_faces_days), events_kept)
    before = clock.safe_time(session) - kept + early if kept else None
    return event_faces.older_than(session, loaded.record.id, before)
