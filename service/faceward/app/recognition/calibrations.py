"""The doors' liveness calibrations in memory, kept in step with the database."""

import contextlib
import json
import logging
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from faceward.replica.replica import Replica
from faceward.vision.liveness_calibration import DoorCalibration, Try
from faceward_storage import doors
from faceward_storage.database import Session
from faceward_storage.doors import CalibrationRecord
from faceward_storage.errors import StorageError

log = logging.getLogger(__name__)

_WAITING_TRIES = 200  # for each door; older ones would have left its calibration anyway


@dataclass(frozen=True, slots=True)
class DoorState:
    calibration: DoorCalibration = field(default_factory=DoorCalibration)
    version: int | None = None  # of the stored row
    update_time: datetime | None = None


_NEW_DOOR = DoorState()


class DoorCalibrations:
    """Calls only read memory and queue their tries. `sync` does the rest, in the background."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._states: dict[str, DoorState] = {}
        self._waiting: dict[str, deque[Try]] = {}
        self._syncing = threading.Lock()

    def state(self, door: str) -> DoorState:
        return self._states.get(door, _NEW_DOOR)

    def threshold(self, door: str) -> float:
        return self.state(door).calibration.threshold

    def add(self, door: str, person_id: str | None, score: float, *, passed: bool) -> None:
        """Queues a checked visit. Only that of a person who may enter counts.

        The others take the same steps, so that the time of a refusal tells a door nothing.
        """
        # Stored calibrations outlive people, and so must not hold their IDs.
        pseudonym = self._replica.database.keyring.fingerprint(person_id or "", door.encode())
        new = Try(pseudonym[:12], score, passed)
        waiting = self._waiting.setdefault(door, deque(maxlen=_WAITING_TRIES))
        if person_id is None:
            return
        waiting.append(new)
        if passed:  # in force here at once, until `sync` has the state that all replicas share
            state = self.state(door)
            self._states[door] = replace(state, calibration=state.calibration.after(new))

    def sync(self) -> None:
        """Takes up what other replicas have stored, and stores the queued tries."""
        with self._syncing:
            with self._replica.database.read() as session:
                self._follow(session)
            for door, waiting in list(self._waiting.items()):
                if waiting:
                    self._store(door, waiting)

    def close(self) -> None:
        try:
            self.sync()
        except StorageError as error:
            log.warning("the doors' last visits are missing from their calibrations: %s", error)

    @contextlib.contextmanager
    def forgetting(self, door: str) -> Iterator[None]:
        """Delete the stored calibration inside this. What is in memory then goes too."""
        with self._syncing:
            yield
            self._waiting.pop(door, None)
            self._states.pop(door, None)

    def _follow(self, session: Session) -> None:
        versions = doors.versions(session)
        for door in self._states.keys() - versions.keys():
            if self.state(door).version is not None:
                del self._states[door]
        if changed := [door for door in versions if versions[door] != self.state(door).version]:
            for door, record in doors.get(session, changed).items():
                self._hold(door, _unpacked(door, record), record)

    def _store(self, door: str, waiting: deque[Try]) -> None:
        tries = [waiting.popleft() for _ in range(len(waiting))]
        stored = None
        try:
            with self._replica.database.note() as session:
                before = doors.get(session, [door]).get(door)
                calibration = _unpacked(door, before)
                for each in tries:
                    calibration = calibration.after(each)
                written = doors.put(session, door, _packed(calibration), before)
            stored = written
        finally:
            if stored is None:  # The database failed, or another replica came first.
                waiting.extendleft(reversed(tries))
        if stored:
            self._hold(door, calibration, stored)

    def _hold(self, door: str, calibration: DoorCalibration, record: CalibrationRecord) -> None:
        for each in list(self._waiting.get(door, ())):
            calibration = calibration.after(each)
        self._states[door] = DoorState(calibration, record.version, record.update_time)


def _packed(calibration: DoorCalibration) -> bytes:
    state = {"live": calibration.live, "latest": calibration.latest, "spread": calibration.spread}
    return json.dumps(state).encode()


def _unpacked(door: str, record: CalibrationRecord | None) -> DoorCalibration:
    if record is None:
        return DoorCalibration()
    if record.state is None:
        log.error("a door's calibration is damaged, and starts again", extra={"key": door})
        return DoorCalibration()
    stored = json.loads(record.state)
    live, latest = (tuple(Try(*each) for each in stored[name]) for name in ("live", "latest"))
    return DoorCalibration(live, latest, stored["spread"])
