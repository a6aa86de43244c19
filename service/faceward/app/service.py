"""The running service: its parts put together, its first start, and its background work."""

import contextlib
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

from faceward.app import retention
from faceward.app.admin import collections, keys
from faceward.app.audit import AuditTrail
from faceward.app.enrollment.enroll import Enrollment
from faceward.app.enrollment.fitting import Fitting
from faceward.app.people import erasure
from faceward.app.readiness import Readiness
from faceward.app.recognition.decide import Observer, Recognition
from faceward.app.watchers import Watchers
from faceward.entry.permissions import SERVICE
from faceward.errors import FacewardError
from faceward.gallery.values import Rates
from faceward.inference import x86
from faceward.inference.store import ModelStore
from faceward.process.spare_core import yield_to_doors
from faceward.replica.background import Loop
from faceward.replica.replica import DEFAULT_COLLECTION, Replica
from faceward.search import index
from faceward.settings import Settings
from faceward.spaces.base import Options
from faceward.spaces.registry import DEFAULT_SPACE, SPACES
from faceward_storage.database import Database
from faceward_storage.galleries.collections import changed as stored_collections

log = logging.getLogger(__name__)

_FLUSH_SECONDS = 0.25
_DOORS_SECONDS = 0.5
_PURGE_SECONDS = 1
_PRUNE_SECONDS = 600
_FACES_SECONDS = 2


class Service:
    def __init__(self, settings: Settings, database: Database, observer: Observer) -> None:
        x86.choose(settings)
        self._settings = settings
        self._database = database
        self._workers = ThreadPoolExecutor(settings.cores, "enroll", yield_to_doors)
        self.replica = Replica(
            database,
            ModelStore.for_server(settings.models, settings.home),
            settings.staleness_seconds,
        )
        self.trail = AuditTrail(database)
        self.recognition = Recognition(self.replica, self.trail, observer, settings.cores)
        self.watchers = Watchers(self.replica, self.trail)
        self.is_ready = Readiness(self.replica, self.trail, self.recognition).is_ready
        self.enrollment = Enrollment(self.replica, self._workers)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Inside, the galleries are loaded and warm. Leaving flushes the audit trail."""
        self._initialize()
        with ThreadPoolExecutor(1, "warm-up") as beside:
            warming = beside.submit(self._warm_up)
            self.replica.refresh()
            warming.result()
        self._load_models_in_use()
        self.recognition.warm_up()
        self.recognition.calibrations.sync()
        self.replica.refresh()  # Either may have outlasted the staleness bound.
        audit_kept = timedelta(days=self._settings.audit_days)
        events_kept = timedelta(days=self._settings.event_days or self._settings.audit_days)
        prune = partial(retention.prune, self._database, audit_kept, events_kept)
        erase_old_faces = partial(retention.erase_old_faces, self.replica, events_kept)
        fit = Fitting(self.replica).fit_what_is_due
        with contextlib.ExitStack() as stack:
            stack.callback(self.trail.close)
            stack.callback(self.watchers.close)
            stack.callback(self.recognition.calibrations.close)
            stack.callback(self._workers.shutdown, cancel_futures=True)
            for loop in (
                *self.replica.loops(),
                Loop("audit", self.trail.flush, _FLUSH_SECONDS, longest_pause=1),
                Loop("doors", self.recognition.calibrations.sync, _DOORS_SECONDS),
                Loop("watchers", self.watchers.flush, _DOORS_SECONDS),
                Loop("learn", self.recognition.learning.learn, _DOORS_SECONDS),
                Loop("purge", lambda: erasure.purge_expired(self.replica), _PURGE_SECONDS),
                Loop("leavers", lambda: erasure.purge_leavers(self.replica), _PURGE_SECONDS),
                Loop("prune", prune, _PRUNE_SECONDS),
                Loop("faces", erase_old_faces, _FACES_SECONDS),
                Loop("fit", fit, 1, wake=self.replica.needs_fit, low_priority=True),
            ):
                stack.enter_context(loop)
            yield

    def _initialize(self) -> None:
        """Makes the default collection at the first start, and an admin key if none works."""
        with self._database.read() as session:
            if keys.has_admin(session):
                return  # without a write, so that a start needs no free disk
        with self._database.write() as write:
            if not keys.has_admin(write):
                if not stored_collections(write, 0):
                    space = SPACES[DEFAULT_SPACE]
                    collections.add(write, SERVICE, DEFAULT_COLLECTION, space, Options(), Rates())
                keys.issue_admin_key(write, self._settings.admin_key_file)
                log.info("admin key written", extra={"file": str(self._settings.admin_key_file)})

    def _warm_up(self) -> None:
        index.warm_up()
        space = SPACES[DEFAULT_SPACE]
        try:
            space.encoder(space.complete(Options()), self.replica.models).load_models()
        except FacewardError as error:
            log.warning("the sface space and the detector are unavailable: %s", error)

    def _load_models_in_use(self) -> None:
        for loaded in self.replica.collections:
            with contextlib.suppress(FacewardError):  # which shuts that collection alone
                loaded.encoder.load_models()
