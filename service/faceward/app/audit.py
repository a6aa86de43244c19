"""The audit trail. A write's entry commits with it; decisions wait briefly in memory."""

import contextlib
import logging
import re
import threading
import time
from collections import Counter
from datetime import UTC, datetime

from faceward.app.events.event import Event
from faceward.app.events.storing import BufferedEntry, store
from faceward.app.paging import Page
from faceward.entry.permissions import Caller, Permission, Role, denied
from faceward.errors import FacewardError, Reason
from faceward.replica.collection import LoadedCollection
from faceward.scoring.values import Probe
from faceward.text import checks
from faceward_storage.audit_trail import audit, audit_changes
from faceward_storage.audit_trail.audit import AuditRecord, StoredEntry
from faceward_storage.database import Database, Write
from faceward_storage.errors import StorageError

log = logging.getLogger(__name__)

BUFFER_ENTRIES = 10_000
_BUFFER_FACES = 1_000  # beyond this backlog, events go without their faces
_DENIALS_A_MINUTE = 200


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
        self._buffer: list[BufferedEntry] = []
        self._denials: Counter[str] = Counter()  # by key, in the present minute
        self._denials_minute = 0
        self._readings: set[tuple[str, ...]] = set()  # recorded in the present minute
        self._readings_minute = 0
        self._flushing = threading.Lock()

    @property
    def backlog(self) -> int:
        return len(self._buffer)

    def note(
        self, caller: Caller, action: str, collection: str, person_id: str, outcome: str
    ) -> None:
        """Buffers a look at a stored face. What cannot be recorded is not shown."""
        record = AuditRecord(datetime.now(UTC), caller.name, action, collection, person_id, outcome)
        self._add(BufferedEntry(record))

    def note_reading(
        self, caller: Caller, action: str, collection: str, person_id: str, outcome: str
    ) -> None:
        """As `note`, but once a minute for the same reading, whose pages and reloads are many."""
        minute = int(time.monotonic() // 60)
        if minute != self._readings_minute:
            self._readings_minute, self._readings = minute, set()
        if (reading := (caller.name, action, collection, person_id, outcome)) not in self._readings:
            self.note(caller, action, collection, person_id, outcome)
            self._readings.add(reading)

    def decision(self, caller: Caller, loaded: LoadedCollection, event: Event) -> None:
        """Buffers a decision. What cannot be recorded is not told."""
        collection, decision = loaded.record, event.decision.name
        record = AuditRecord(
            datetime.now(UTC),
            caller.name,
            event.action,
            collection.name,
            event.person_id or event.candidate,
            outcome=decision,
            decision=decision,
            reason=event.reason and event.reason.value,
            liveness=event.liveness.name,
            visit_id=event.visit_id or None,
        )
        entry = BufferedEntry(record, loaded, caller.role is Role.DOOR)
        if collection.keep_faces_days and self.backlog < _BUFFER_FACES:
            # A fitted space's probe is more than its vector, and is made again from the crop.
            probe = None if event.vector is None or collection.generation else Probe(event.vector)
            entry = entry._replace(crop=event.crop, probe=probe if event.crop is not None else None)
        self._add(entry)

    def denial(self, caller: Caller, method: str, collection: str = "") -> None:
        """Buffers a denied call, unless its key floods the trail, which would stop the doors."""
        minute = int(time.monotonic() // 60)
        if minute != self._denials_minute:
            self._denials_minute, self._denials = minute, Counter()
        self._denials[caller.name] += 1
        if self._denials[caller.name] <= _DENIALS_A_MINUTE and self.backlog < BUFFER_ENTRIES // 2:
            action = re.sub("(?<=.)(?=[A-Z])", "_", method).lower()
            known = collection if re.fullmatch(r"[\w.-]{1,63}", collection) else ""
            self.note(caller, action, known, "", Reason.PERMISSION_DENIED.value)

    def _add(self, entry: BufferedEntry) -> None:
        if self.backlog >= BUFFER_ENTRIES:
            message = "The audit trail cannot be written, so no decision is given."
            raise FacewardError(Reason.AUDIT_BACKLOG, message)
        self._buffer.append(entry)

    def flush(self) -> None:
        with self._flushing:
            if entries := self._buffer[:]:
                store(self._database, entries)
                del self._buffer[: len(entries)]

    def flush_for_reading(self) -> None:
        """Lets a reader see this server's latest decisions. On a full disk they see the rest."""
        with contextlib.suppress(StorageError):
            self.flush()

    def close(self) -> None:
        try:
            self.flush()
        except StorageError:
            log.error("decisions are lost to the audit trail", extra={"entries": self.backlog})
            raise

    def page(
        self, caller: Caller, page: Page, collection: str, person_id: str, start: datetime | None
    ) -> tuple[list[StoredEntry], str]:
        caller.require(Permission.READ_AUDIT)
        if collection:
            caller.require_collection(checks.name(collection, "collection"))
        if page.after and not (page.after.isdecimal() and len(page.after) < 19):
            raise Page.bad_token()
        self.flush_for_reading()
        person_id = person_id and checks.person_id(person_id)
        with self._database.read() as session:
            following = audit.page(
                session.connection,
                before_id=int(page.after) if page.after else None,
                size=page.size + 1,
                collections=[collection] if collection else caller.collections,
                person_id=person_id,
                start_time=start,
            )
        found, token = page.cut(following, lambda row: str(row.id))
        if person_id or any(each.record.decision for each in found):
            # It holds people's movements. Not under their ID, or reading would change what is read.
            known = collection or next(iter(caller.collections), "")
            outcome = f"about {person_id}" if person_id else "all"
            self.note_reading(caller, "read_audit", known, "", outcome)
            self.flush_for_reading()  # so that it stands before the reader's next write
        return found, token

    def changes(self, caller: Caller, after: str, size: int) -> list[StoredEntry]:
        caller.require(Permission.FOLLOW_AUDIT)
        if caller.collections:
            raise denied("A key that is limited to collections may not follow the audit trail.")
        with self._database.read() as session:
            return audit_changes.after(session.connection, after, size)
