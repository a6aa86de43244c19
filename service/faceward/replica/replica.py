"""This process's copy of the database, and how it is kept current.

Everything in memory, even this process's own writes, comes from reading the database's changes.
"""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from faceward.entry.permissions import Caller
from faceward.errors import FacewardError, Reason
from faceward.inference.store import ModelStore
from faceward.process.timing import stage
from faceward.replica.background import Loop
from faceward.replica.changes import Changes, read_changes
from faceward.replica.clock import ClockMonitor
from faceward.replica.collection import LoadedCollection
from faceward.replica.keys import WorkingKeys
from faceward.text import checks
from faceward_storage import history
from faceward_storage.database import Database, Revision, Session, Write
from faceward_storage.galleries.collections import generation

log = logging.getLogger(__name__)

DEFAULT_COLLECTION = "default"
_POLL_SECONDS = 0.2
_RETRY_SECONDS = 0.5  # short, because doors stay shut until a poll succeeds


class Replica:
    def __init__(self, database: Database, models: ModelStore, staleness_seconds: float) -> None:
        self.database = database
        self.models = models
        self.clock = ClockMonitor(database)
        self.revision = Revision(0, "")
        self.needs_fit = threading.Event()
        self._staleness_seconds = staleness_seconds
        self._confirmed = -math.inf
        # Both are replaced whole, never changed in place, so that calls read them without a lock.
        self.keys = WorkingKeys()
        self._collections: dict[str, LoadedCollection] = {}
        self._applying = threading.Condition()
        self._own_write: Revision | None = None  # committed here, and being applied
        self._changed = threading.Event()
        self._preloaded: Iterator[Any] | None = None

    @property
    def lag(self) -> float:
        """Seconds since the last moment at which this copy is known to have been current."""
        return time.monotonic() - self._confirmed

    @property
    def is_current(self) -> bool:
        return self.lag <= self._staleness_seconds

    @property
    def collections(self) -> list[LoadedCollection]:
        return list(self._collections.values())

    def authenticate(self, digest: str) -> Caller:
        """Every call starts here, so a stale copy can vouch for neither a key nor a face."""
        if not self.is_current:
            message = "This server cannot confirm that it is current with its database."
            raise FacewardError(Reason.REPLICA_STALE, message)
        return self.keys.caller(digest)

    def find(self, name: str) -> LoadedCollection | None:
        return self._collections.get(name)

    def collection(self, caller: Caller, name: str) -> LoadedCollection:
        name = name or (
            caller.collections[0] if len(caller.collections) == 1 else DEFAULT_COLLECTION
        )
        caller.require_collection(name)
        loaded = self.find(name)
        if loaded is None:
            message = f"There is no collection named {checks.name(name, 'collection')}."
            raise FacewardError(Reason.COLLECTION_NOT_FOUND, message)
        loaded.drop_expired()
        return loaded

    def loops(self) -> list[Loop]:
        """The background work that keeps this copy and its database in order."""
        return [
            Loop("follow", self._follow, _POLL_SECONDS, longest_pause=_RETRY_SECONDS),
            Loop("calibrate", self._recalibrate, 1, wake=self._changed),
            Loop("clock", self.clock.check, 1),
            Loop("erase", self.database.finish_erasures, 1),
        ]

    def start_from(self, preloaded: Iterator[Any] | None) -> None:
        """Takes what another process reads: a revision with its Changes, then their people.

        The first `refresh` applies it, and so has only the later changes to read.
        """
        self._preloaded = preloaded

    def refresh(self) -> None:
        """Returns once this copy has every change so far, and is calibrated for them."""
        if preloaded := self._preloaded:
            self._preloaded = None
            with contextlib.suppress(EOFError), self._applying:
                revision, changes = next(preloaded)
                self._apply(replace(changes, people=preloaded), revision, {})
        self._catch_up_now()
        self._recalibrate()

    @contextlib.contextmanager
    def read(self, caller: Caller, name: str) -> Iterator[tuple[Session, LoadedCollection]]:
        """A snapshot, and a collection whose basis is that of the snapshot's templates."""
        while True:
            loaded = self.collection(caller, name)
            with self.database.read() as session:
                if generation(session, loaded.record.id) == loaded.record.generation:
                    yield session, loaded
                    return
            self.refresh()

    @contextlib.contextmanager
    def write(self) -> Iterator[Write]:
        """A transaction during which this copy is current, and after which it has the write too."""
        with stage("write"):
            started = time.monotonic()
            with self.database.write() as write:
                with self._applying:
                    self._catch_up(write, write.previous)
                self._confirm(started)
                yield write
                # Read before the commit, so that no failure can come between it and the gallery.
                changes = read_changes(write, write.previous.number, self._generations())
                changes.people = list(changes.people)
            with self._applying:
                if self.revision == write.previous:
                    self._apply_own(changes, write.revision)
            self._recalibrate()
            if write.erases:
                self.database.scrub()

    def wait_until(self, condition: Callable[[], bool], seconds: float) -> None:
        with self._applying:
            self._applying.wait_for(condition, seconds)

    def _follow(self) -> None:
        """Takes no lock unless there is something to apply, so that no long call makes it stale."""
        started = time.monotonic()
        with self.database.read(urgent=True) as session:
            latest = history.latest(session)
        if self.clock.was_set_back():
            self._reload()  # People who had seemed to expire have left this copy.
        elif latest in (self._own_write, self.revision):
            self._confirm(started)
        else:
            self._catch_up_now()

    def _catch_up_now(self) -> None:
        with self._applying:
            started = time.monotonic()
            with self.database.read(urgent=self.revision.number > 0) as session:
                self._catch_up(session, history.latest(session))
        self._confirm(started)

    def _reload(self) -> None:
        with self._applying, self.database.read() as session:
            self._apply(read_changes(session, 0, {}), history.latest(session), {})
        self.clock.accept_setback()

    def _confirm(self, moment: float) -> None:
        self._confirmed = max(self._confirmed, moment)

    def _apply_own(self, changes: Changes, revision: Revision) -> None:
        """Until this ends the caller has had no reply, so the copy is current without the write."""
        self._own_write = revision
        try:
            self._apply(changes, revision, self._collections)
        finally:
            self._own_write = None

    def _recalibrate(self) -> None:
        for loaded in self.collections:
            if loaded.gallery is not None:
                loaded.gallery.recalibrate()

    def _generations(self) -> dict[str, int]:
        return {loaded.record.id: loaded.record.generation for loaded in self.collections}

    def _catch_up(self, session: Session, latest: Revision) -> None:
        if latest == self.revision:
            return
        if history.continues(session, self.revision):
            changes = read_changes(session, self.revision.number, self._generations())
            self._apply(changes, latest, self._collections)
        else:
            self._apply(read_changes(session, 0, {}), latest, {})

    def _apply(
        self,
        changes: Changes,
        revision: Revision,
        collections: dict[str, LoadedCollection],
    ) -> None:
        """Safe to repeat after a failure. What shuts a door goes before what is slow to load."""
        if changes.keys is not None:
            self.keys = WorkingKeys(changes.keys)

        by_id = {loaded.record.id: loaded for loaded in collections.values()}
        for collection_id in changes.erased_people.keys() & by_id.keys():
            by_id[collection_id].remove(changes.erased_people[collection_id])
        by_id = {i: loaded for i, loaded in by_id.items() if i not in changes.erased_collections}
        for record in changes.collections:
            if record.id in changes.fresh:
                by_id[record.id] = LoadedCollection(record, self.models, changes.fresh[record.id])
            else:
                by_id[record.id].follow(record)
        for collection_id, rows in changes.people:
            if collection_id in by_id:
                by_id[collection_id].put(rows)
            else:
                log.error("stored people name no collection", extra={"people": len(rows.packed)})

        self._collections = {loaded.record.name: loaded for loaded in by_id.values()}
        self.revision = revision
        self._applying.notify_all()
        self._changed.set()
        if any(loaded.needs_fit for loaded in by_id.values()):
            self.needs_fit.set()
