"""The audit trail. A write's entry commits with it; decisions wait briefly in memory."""

import contextlib
import logging
import threading
from datetime import UTC, datetime

from faceward import checks
from faceward.access import Caller, Permission
from faceward.app.paging import Page
from faceward.errors import FacewardError, Reason
from faceward_storage import audit
from faceward_storage.audit import AuditRecord
from faceward_storage.database import Database, Write
from faceward_storage.errors import StorageError

log = logging.getLogger(__name__)

BUFFER_ENTRIES = 10_000


def record(
    write: Write,
    caller: Caller,
    action: str,
    collection: str = "",
    person_id: str = "",
    outcome: str = "OK",
) -> None:
    entry = AuditRecord(write.now, caller.name, action, collection, person_id, outcome)
    audit.add(write.connection, [entry])


class AuditTrail:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._buffer: list[AuditRecord] = []
        self._flushing = threading.Lock()

    @property
    def backlog(self) -> int:
        return len(self._buffer)

    def note(
        self, caller: Caller, action: str, collection: str, person_id: str, outcome: str
    ) -> None:
        """Buffers a decision, or a look at a stored face. What cannot be recorded is not told."""
        if self.backlog >= BUFFER_ENTRIES:
            message = "The audit trail cannot be written, so no decision is given."
            raise FacewardError(Reason.AUDIT_BACKLOG, message)
        entry = AuditRecord(datetime.now(UTC), caller.name, action, collection, person_id, outcome)
        self._buffer.append(entry)

    def flush(self) -> None:
        with self._flushing:
            if entries := self._buffer[:]:
                with self._database.note() as session:
                    audit.add(session.connection, entries)
                del self._buffer[: len(entries)]

    def close(self) -> None:
        try:
            self.flush()
        except StorageError:
            log.error("decisions are lost to the audit trail", extra={"entries": self.backlog})
            raise

    def page(
        self, caller: Caller, page: Page, collection: str, person_id: str, start: datetime | None
    ) -> tuple[list[AuditRecord], str]:
        caller.require(Permission.READ_AUDIT)
        if collection:
            caller.require_collection(checks.name(collection, "collection"))
        if page.after and not (page.after.isdecimal() and len(page.after) < 19):
            raise Page.bad_token()
        # The trail stays readable on a full disk.
        with contextlib.suppress(StorageError):
            self.flush()
        with self._database.read() as session:
            following = audit.page(
                session.connection,
                before_id=int(page.after) if page.after else None,
                size=page.size + 1,
                collections=[collection] if collection else caller.collections,
                person_id=person_id and checks.person_id(person_id),
                start_time=start,
            )
        rows, token = page.cut(following, lambda row: str(row[0]))
        return [entry for _, entry in rows], token
