"""What the doors' watchers report: that they are alive, and which matches no lock was told of."""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from faceward import limits
from faceward.app.audit import BUFFER_ENTRIES, AuditTrail
from faceward.app.events.event import Event
from faceward.app.recognition.frames import sees_scenes
from faceward.entry.permissions import Caller, Permission, Role
from faceward.errors import FacewardError, Reason, invalid
from faceward.gallery.values import Decision
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.text import checks
from faceward.vision.liveness import LivenessNetworks
from faceward_storage.callers import watchers
from faceward_storage.callers.watchers import VisitEvent, WatcherRecord
from faceward_storage.errors import StorageError
from faceward_storage.galleries import people

log = logging.getLogger(__name__)

DELIVERY_FAULTS = (
    Reason.NOT_DELIVERED,
    Reason.REPEATED_MATCH,
    Reason.NO_BADGE,
    Reason.BADGE_DOES_NOT_FIT,
)
_STORE_EVERY = timedelta(seconds=5)  # unless the problem changes
_SILENCE = timedelta(seconds=15)
_EVENT_LAG = timedelta(seconds=1)  # until another replica has stored the visit's own event
_OLDEST_VISIT = timedelta(hours=1)
_WAITING_REPORTS = 100  # for each door
_LONGEST_CAMERA_SECONDS = 1e9


class WatcherState(NamedTuple):
    seen_time: datetime
    camera_seen_time: datetime | None
    problem: str  # empty while it is online


class _Undelivered(NamedTuple):
    time: datetime
    caller: Caller
    reasons: Mapping[str, Reason]  # by visit ID


class Watchers:
    """A report only touches memory. `flush` does the rest, in the background."""

    def __init__(self, replica: Replica, trail: AuditTrail) -> None:
        self._replica = replica
        self._trail = trail
        self._latest: dict[str, WatcherRecord] = {}  # that is not stored yet
        self._stored: dict[str, WatcherRecord] = {}
        self._undelivered: dict[str, deque[_Undelivered]] = {}
        self._flushing = threading.Lock()

    def report(
        self,
        caller: Caller,
        collection: str,
        camera_seconds: float | None,
        problem: str,
        undelivered: Mapping[str, str],
        *,
        verifies: bool = False,
    ) -> str:
        """Returns why this server could not decide for the door, if it could not."""
        caller.require(Permission.DECIDE)
        if caller.role is not Role.DOOR:
            raise invalid(f"The key {caller.name} is not a door's, and so has no watcher.")
        if camera_seconds is not None and not 0 <= camera_seconds <= _LONGEST_CAMERA_SECONDS:
            raise invalid("camera_seconds is a number of seconds, from 0 up.")
        problem = checks.text(problem, "watcher's problem")
        if not all(reason in DELIVERY_FAULTS for reason in undelivered.values()):
            raise invalid(f"An undelivered visit's reason is one of {', '.join(DELIVERY_FAULTS)}.")
        reasons = {
            checks.text(visit_id, "visit ID", limits.ID_CHARACTERS): Reason(reason)
            for visit_id, reason in undelivered.items()
        }
        now, own = datetime.now(UTC), self._own_problem(caller, collection, verifies=verifies)
        camera = None if camera_seconds is None else now - timedelta(seconds=camera_seconds)
        self._latest[caller.name] = WatcherRecord(now, camera, problem or own)
        if reasons:
            waiting = self._undelivered.setdefault(caller.name, deque(maxlen=_WAITING_REPORTS))
            waiting.append(_Undelivered(now, caller, reasons))
        return own

    def states(self) -> dict[str, WatcherState]:
        """Of each door that has ever reported."""
        with self._flushing:
            with contextlib.suppress(StorageError):  # On a full disk, the others' are older.
                self._store(dict(self._latest))
            with self._replica.database.read() as session:
                records = watchers.get_all(session.connection)
            for door, record in list(self._latest.items()):
                if door not in records or record.seen_time > records[door].seen_time:
                    records[door] = record
        silent_since = datetime.now(UTC) - _SILENCE
        return {
            door: WatcherState(
                seen, camera, problem if seen > silent_since else "it has stopped reporting"
            )
            for door, (seen, camera, problem) in records.items()
        }

    def flush(self) -> None:
        with self._flushing:
            now, latest = datetime.now(UTC), dict(self._latest)
            if any(self._is_due(door, record, now) for door, record in latest.items()):
                self._store(latest)
            self._record_waiting(now, _EVENT_LAG)

    def close(self) -> None:
        """Records what still waits, as when a watcher has stopped just before its server."""
        if any(self._undelivered.values()):
            time.sleep(_EVENT_LAG.total_seconds())
        try:
            with self._flushing:
                self._record_waiting(datetime.now(UTC), timedelta())
                self._store(dict(self._latest))
        except StorageError as error:
            log.error("the watchers' last reports are lost: %s", error)

    def _own_problem(self, caller: Caller, collection: str, *, verifies: bool) -> str:
        try:
            if not verifies:
                caller.require(Permission.IDENTIFY)
            loaded = self._replica.collection(caller, collection)
            loaded.searchable()
        except FacewardError as error:
            return error.message
        if self._trail.backlog >= BUFFER_ENTRIES:
            return "The audit trail cannot be written."
        is_checked = caller.liveness and sees_scenes(loaded)
        has_models = not loaded.why_shut() and not (
            is_checked and self._replica.models.problem(LivenessNetworks)
        )
        return "" if has_models else "The server lacks a model. Its log says which."

    def _is_due(self, door: str, record: WatcherRecord, now: datetime) -> bool:
        before = self._stored.get(door)
        is_news = before is None or before.problem != record.problem
        return is_news or abs(now - self._stored[door].seen_time) >= _STORE_EVERY

    def _store(self, records: dict[str, WatcherRecord]) -> None:
        if not records:
            return
        with self._replica.database.note() as session:
            for door in sorted(records):  # in one order, or two replicas could deadlock
                watchers.put(session.connection, door, records[door])
        self._stored |= records
        for door, record in records.items():
            if self._latest.get(door) is record:
                del self._latest[door]

    def _record_waiting(self, now: datetime, least_age: timedelta) -> None:
        for waiting in list(self._undelivered.values()):
            while waiting and abs(now - waiting[0].time) >= least_age:
                self._record(waiting[0])
                waiting.popleft()

    def _record(self, report: _Undelivered) -> None:
        """Only where the visit's last event is a MATCH, so a report that is repeated adds none."""
        self._trail.flush()
        with self._replica.database.read() as session:
            since = report.time - _OLDEST_VISIT
            found = watchers.last_events(
                session.connection, report.caller.name, report.reasons.keys(), since
            )
        for visit_id, last in found.items():
            loaded = self._replica.find(last.collection)
            if last.decision == Decision.MATCH.name and loaded is not None:
                event = Event(
                    last.action,
                    Decision.UNUSABLE,
                    candidate=self._still_enrolled(loaded, last),
                    reason=report.reasons[visit_id],
                    visit_id=visit_id,
                )
                self._trail.decision(report.caller, loaded, event)

    def _still_enrolled(self, loaded: LoadedCollection, match: VisitEvent) -> str:
        """The match's person, unless they have withdrawn or gone. Their ID may be another's now."""
        with self._replica.database.read() as session:
            person = people.get(session, loaded.record.id, [match.person_id]).get(match.person_id)
            if person is None or person.is_due(session.now) or person.create_time > match.time:
                return ""
        return "" if person.rights.withdrawal_time else person.person_id
