"""The doors' views and liveness thresholds in memory, kept in step with the database."""

import contextlib
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from faceward.app.recognition.stored_liveness import pack, unpack
from faceward.replica.replica import Replica
from faceward.vision.liveness_check import Check, DoorLiveness, DoorTry
from faceward.vision.view.candidates import Sighting
from faceward.vision.view.door_views import ViewState
from faceward_storage.callers import doors
from faceward_storage.callers.doors import CalibrationRecord
from faceward_storage.database import Session
from faceward_storage.errors import StorageError

log = logging.getLogger(__name__)

_STORE_SECONDS = 60  # for what changes no decision yet, such as a view that follows the light
_CLOCKS_DIFFER = 2  # seconds, between replicas
# For each door. More would add nothing to these.
_WAITING_SIGHTINGS, _UNSAVED_SIGHTINGS, _TRIES = 6, 16, 200

OnChange = Callable[[], None]
"""Is called if a sighting is the one that shows that the view has changed as a whole."""


@dataclass(frozen=True, slots=True)
class DoorState:
    liveness: DoorLiveness = field(default_factory=DoorLiveness)
    version: int | None = None  # of the stored row
    update_time: datetime | None = None


_NEW_DOOR = DoorState()


class _Door:
    """Anyone may read `state` and add to the waiting steps. All else needs the lock."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.state = _NEW_DOOR
        self.waiting_tries: deque[DoorTry] = deque(maxlen=_TRIES)
        self.waiting_sightings: deque[tuple[Sighting, OnChange]] = deque(maxlen=_WAITING_SIGHTINGS)
        # In `state`, but not in the database. They are taken again on top of another replica's.
        self.unsaved_tries: deque[DoorTry] = deque(maxlen=_TRIES)
        self.unsaved_sightings: deque[tuple[Sighting, OnChange]] = deque(maxlen=_UNSAVED_SIGHTINGS)
        self.stored_summary = _summary(_NEW_DOOR.liveness)
        self.stored_time = -math.inf

    def take_tries(self) -> None:
        while self.waiting_tries:
            self.unsaved_tries.append(new := self.waiting_tries.popleft())
            self.state = replace(self.state, liveness=self.state.liveness.after(new))

    def take_sightings(self) -> None:
        for _ in range(len(self.waiting_sightings)):
            (sighting, on_change), before = self.waiting_sightings.popleft(), self.state.liveness
            self.unsaved_sightings.append((sighting, on_change))
            self.state = replace(self.state, liveness=(now := before.after(sighting)))
            if _has_changed(now) and not _has_changed(before):
                on_change()

    def follow(self, name: str, record: CalibrationRecord) -> None:
        if (liveness := _unpacked(name, record)) is None:
            # What is in memory stays in force, and is stored with the next step.
            self.state = DoorState(self.state.liveness, record.version, record.update_time)
            self.stored_time = -math.inf
            return
        is_reported = _has_changed(liveness) or _has_changed(self.state.liveness)
        self.stored_summary, since = _summary(liveness), liveness.views.last_time - _CLOCKS_DIFFER
        for made in self.unsaved_tries:
            liveness = liveness.after(made)
        for sighting, on_change in self.unsaved_sightings:
            if sighting.time >= since:
                liveness = liveness.after(sighting)
                if _has_changed(liveness) and not is_reported:  # No replica saw enough by itself.
                    is_reported = True
                    on_change()
        self.state = DoorState(liveness, record.version, record.update_time)

    def is_due(self, *, everything: bool) -> bool:
        if not (self.unsaved_tries or self.unsaved_sightings):
            return False
        is_late = time.monotonic() - self.stored_time >= _STORE_SECONDS
        return everything or is_late or _summary(self.state.liveness) != self.stored_summary


class DoorCalibrations:
    """Calls only touch memory, and never wait. `sync` does the rest, in the background."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._doors: dict[str, _Door] = {}
        self._syncing = threading.Lock()

    def state(self, name: str) -> DoorState:
        return door.state if (door := self._doors.get(name)) else _NEW_DOOR

    def of(self, name: str) -> DoorLiveness:
        return self.state(name).liveness

    def add_try(self, name: str, person_id: str | None, check: Check, *, passed: bool) -> None:
        """Takes a checked visit. Only that of a person who may enter counts.

        A refusal takes the same steps whoever it was, so that its time tells a door nothing.
        """
        # Stored calibrations outlive people, and so must not hold their IDs.
        pseudonym = self._replica.database.keyring.fingerprint(person_id or "", name.encode())
        door, new = self._door(name), check.try_of(pseudonym[:12], time.time(), passed=passed)
        if person_id is not None:
            door.waiting_tries.append(new)
            if passed:
                _unless_busy(door.lock, door.take_tries)

    def add_sighting(self, name: str, sighting: Sighting, on_change: OnChange) -> None:
        """A door that has no view takes it at once, since its next visit may need the view."""
        door = self._door(name)
        door.waiting_sightings.append((sighting, on_change))
        if door.state.liveness.views.is_new:
            _unless_busy(door.lock, door.take_sightings)

    def catch_up(self, name: str) -> DoorLiveness:
        """Takes the door's waiting sightings now."""
        door = self._door(name)
        with door.lock:
            door.take_sightings()
        return door.state.liveness

    def sync(self, *, everything: bool = False) -> None:
        """Takes up what other replicas have stored, and stores what they should know."""
        with self._syncing:
            for door in list(self._doors.values()):
                with door.lock:
                    door.take_tries()
                    door.take_sightings()
            with self._replica.database.read() as session:
                self._follow(session)
            for name, door in list(self._doors.items()):
                if door.is_due(everything=everything):
                    self._store(name, door)

    def close(self) -> None:
        try:
            self.sync(everything=True)
        except StorageError as error:
            log.warning("the doors' last visits are missing from their calibrations: %s", error)

    @contextlib.contextmanager
    def replacing(self, name: str) -> Iterator[None]:
        """Change or delete the stored state inside this. Memory then holds just that."""
        with self._syncing:
            yield
            fresh = _Door()
            with self._replica.database.read() as session:
                if record := doors.get(session, [name]).get(name):
                    fresh.follow(name, record)
            self._doors[name] = fresh

    def rewrite(
        self, session: Session, name: str, change: Callable[[DoorLiveness], DoorLiveness]
    ) -> None:
        """Changes the stored state. Call it inside `replacing`."""
        while True:  # until no other replica comes between
            record = doors.get(session, [name]).get(name)
            liveness = (_unpacked(name, record) or self.of(name)) if record else DoorLiveness()
            if doors.put(session, name, pack(change(liveness)), record):
                return

    def _door(self, name: str) -> _Door:
        return self._doors.get(name) or self._doors.setdefault(name, _Door())

    def _follow(self, session: Session) -> None:
        versions = doors.versions(session)
        for name in self._doors.keys() - versions.keys():
            if self.state(name).version is not None:
                del self._doors[name]
        if changed := [name for name in versions if versions[name] != self.state(name).version]:
            for name, record in doors.get(session, changed).items():
                with (door := self._door(name)).lock:
                    door.follow(name, record)

    def _store(self, name: str, door: _Door) -> None:
        """If another replica came first, the next `sync` takes the steps again on top of its."""
        with door.lock:
            state = door.state
            saved = {id(step): step for step in (*door.unsaved_tries, *door.unsaved_sightings)}
        with self._replica.database.note() as session:
            before = doors.get(session, [name]).get(name)
            if (before and before.version) != state.version:
                return
            record = doors.put(session, name, pack(state.liveness), before)
        if record is None:
            return
        with door.lock:
            for unsaved in (door.unsaved_tries, door.unsaved_sightings):
                while unsaved and id(unsaved[0]) in saved:
                    unsaved.popleft()
            door.stored_summary, door.stored_time = _summary(state.liveness), time.monotonic()
            door.state = DoorState(door.state.liveness, record.version, record.update_time)


def _unless_busy(lock: threading.Lock, work: Callable[[], None]) -> None:
    if lock.acquire(blocking=False):
        try:
            work()
        finally:
            lock.release()


def _has_changed(liveness: DoorLiveness) -> bool:
    return liveness.views.state is ViewState.CHANGED


def _summary(liveness: DoorLiveness) -> object:
    """What other replicas must learn at once."""
    views = liveness.views
    return (
        views.state,
        sorted((view.is_grey, view.is_trusted, view.is_provisional) for view in views.views),
        len(views.elsewhere),
        [(each.visits, each.seconds // 5) for each in views.candidates],
        liveness.by_day.threshold,
        liveness.by_night.threshold,
    )


def _unpacked(name: str, record: CalibrationRecord) -> DoorLiveness | None:
    if record.state is not None:
        with contextlib.suppress(ValueError, LookupError, TypeError):  # or no door would be synced
            return unpack(record.state)
    log.error("a door's stored calibration is damaged", extra={"key": name})
    return None
