"""Metrics that are read off the service at each scrape."""

import math
from collections.abc import Callable, Iterable, Iterator

from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from faceward.api.queues import RequestQueue
from faceward.app.audit import BUFFER_ENTRIES
from faceward.app.people.counts import count_leavers
from faceward.app.service import Service
from faceward.entry.permissions import Role
from faceward.gallery.values import Calibration
from faceward.replica.collection import LoadedCollection
from faceward.vision.view.door_views import ViewState

_OF_COLLECTIONS: dict[str, tuple[str, Callable[[LoadedCollection], float]]] = {
    "gallery_people": ("Enrolled people.", len),
    "gallery_points": ("Points searched.", lambda loaded: loaded.points),
    "gallery_settled": (
        "1 once fitting and calibration have caught up.",
        lambda loaded: loaded.settled,
    ),
    "collection_shut": (
        "1 while it holds people, but this server lacks its space, its model or sound settings.",
        lambda loaded: len(loaded) > 0 and loaded.why_shut() is not None,
    ),
    "damaged_people": (
        "People whose template fails its check.",
        lambda loaded: len(loaded.damaged),
    ),
    "target_stranger_rate": ("The rate that is set.", lambda loaded: loaded.record.stranger_rate),
}
_OF_CALIBRATIONS: dict[str, tuple[str, Callable[[Calibration], float]]] = {
    "interval_low": ("Lower end of Identify's interval; +Inf if shut.", lambda c: c.threshold),
    "verify_interval_low": ("The same for Verify.", lambda c: c.verify_threshold),
    "estimated_stranger_rate": ("Estimated share admitted.", lambda c: c.estimated_rate),
    "evidence_people": ("People that the estimate rests on.", lambda c: c.evidence_people),
}
_OF_VIEWS = {
    "door_view_changed": ("1 while a camera does not show its view.", {ViewState.CHANGED}),
    "door_without_view": (
        "1 while a door has no view, and so a weaker liveness check.",
        {ViewState.LEARNING, ViewState.MOVING},
    ),
}


def _gauge(name: str, about: str, label: str, values: Iterable[tuple[str, float]]) -> Metric:
    family = GaugeMetricFamily(f"faceward_{name}", about, labels=[label])
    for label_value, value in values:
        family.add_metric([label_value], float(value))
    return family


class StateCollector(Collector):
    def __init__(
        self, service: Service, queues: Iterable[RequestQueue], ready: Callable[[], bool]
    ) -> None:
        self._service = service
        self._queues = list(queues)
        self._ready = ready

    def collect(self) -> Iterator[Metric]:
        replica = self._service.replica
        for name, about, value in (
            ("ready", "1 while the replica answers calls.", self._ready()),
            ("replica_lag_seconds", "Time since it was last known to be current.", replica.lag),
            ("replica_revision", "The database revision that it holds.", replica.revision.number),
            ("purges_held", "1 after a leap of the clock.", replica.clock.purges_held),
            ("database_locked", "1 while SQLite is locked.", replica.database.is_locked_out),
            ("audit_backlog", "Decisions not yet in the audit trail.", self._service.trail.backlog),
            ("audit_backlog_limit", "The backlog at which decisions stop.", BUFFER_ENTRIES),
        ):
            if math.isfinite(value):
                yield GaugeMetricFamily(f"faceward_{name}", about, float(value))
        taken = ((queue.name, queue.taken) for queue in self._queues)
        yield _gauge("lane_calls", "Calls running or waiting.", "lane", taken)
        places = ((queue.name, queue.places) for queue in self._queues)
        yield _gauge("lane_limit", "Calls that may run or wait.", "lane", places)
        work = CounterMetricFamily(
            "faceward_lane_work_seconds", "Time that work has run or waited.", labels=["lane"]
        )
        for queue in self._queues:
            work.add_metric([queue.name], queue.work_seconds)
        yield work

        of_door = self._service.recognition.calibrations.of
        keys = replica.keys.records.values()
        views = {
            k.name: of_door(k.name).views.state for k in keys if k.role == Role.DOOR and k.liveness
        }
        for name, (about, states) in _OF_VIEWS.items():
            yield _gauge(name, about, "key", ((key, view in states) for key, view in views.items()))

        collections = {loaded.record.name: loaded for loaded in replica.collections}
        for name, (about, of_collection) in _OF_COLLECTIONS.items():
            values = ((key, of_collection(loaded)) for key, loaded in collections.items())
            yield _gauge(name, about, "collection", values)
        leavers = {key: count_leavers(loaded) for key, loaded in collections.items()}
        due = ((key, each.due) for key, each in leavers.items())
        yield _gauge("leavers_due", "Leavers whose erasure has a date.", "collection", due)
        waiting = ((key, each.waiting) for key, each in leavers.items())
        yield _gauge("leavers_waiting", "Leavers whom nothing will erase.", "collection", waiting)
        calibrations = {key: loaded.calibration for key, loaded in collections.items()}
        for name, (about, of_calibration) in _OF_CALIBRATIONS.items():
            values = ((key, of_calibration(each)) for key, each in calibrations.items())
            yield _gauge(name, about, "collection", values)
