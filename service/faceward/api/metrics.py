"""What Prometheus sees. No label ever holds a person."""

import math
from collections.abc import Callable, Iterable, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.metrics_core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from faceward.access import Caller
from faceward.api.queues import RequestQueue
from faceward.app.audit import BUFFER_ENTRIES
from faceward.app.service import Service
from faceward.gallery.values import Calibration, Decision, Verdict
from faceward.replica.collection import LoadedCollection
from faceward.timing import LATENCY_BUCKETS, STAGE_SECONDS

_OUTPUT_BUCKETS = [step / 10 for step in range(1, 11)]


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(STAGE_SECONDS)
        self._calls = Counter(
            "faceward_calls", "Finished calls.", ["method", "code"], registry=registry
        )
        self._call_seconds = Histogram(
            "faceward_call_seconds",
            "Time from a call's arrival to its reply.",
            ["method"],
            buckets=LATENCY_BUCKETS,
            registry=registry,
        )
        self._decisions = Counter(
            "faceward_decisions",
            "Decisions, by the name of the key that asked.",
            ["collection", "key", "decision"],
            registry=registry,
        )
        self._unusable = Counter(
            "faceward_unusable_pictures",
            "UNUSABLE decisions, by reason.",
            ["collection", "key", "reason"],
            registry=registry,
        )
        self._outputs = Histogram(
            "faceward_filter_output",
            "The filter outputs behind decisions. Those of matches sink when a camera degrades.",
            ["collection", "key", "decision"],
            buckets=_OUTPUT_BUCKETS,
            registry=registry,
        )
        self.enrolled_photos = Counter(
            "faceward_enrolled_photos",
            "Photos and vectors sent for enrollment: ADDED, DUPLICATE, or the refusal's reason.",
            ["outcome"],
            registry=registry,
        )
        self.synthetic_faces = Counter(
            "faceward_augment_faces",
            "Faces made by Augment: ACCEPTED, or the reason why not.",
            ["method", "outcome"],
            registry=registry,
        )

    def expect(self, method: str) -> None:
        self._calls.labels(method, "OK")

    def count_call(self, method: str, code: str, seconds: float) -> None:
        self._calls.labels(method, code).inc()
        self._call_seconds.labels(method).observe(seconds)

    def count_decision(self, caller: Caller, collection: str, verdict: Verdict) -> None:
        labels = (collection, caller.name, verdict.decision.name)
        self._decisions.labels(*labels).inc()
        if verdict.scores:
            # Clamped, since a histogram's sum must not fall.
            self._outputs.labels(*labels).observe(max(verdict.scores.output, 0))
        if verdict.decision is Decision.UNUSABLE:
            self._unusable.labels(collection, caller.name, verdict.reason).inc()


_OF_COLLECTIONS: dict[str, tuple[str, Callable[[LoadedCollection], float]]] = {
    "gallery_people": ("Enrolled people.", len),
    "gallery_points": ("Points searched.", lambda loaded: loaded.points),
    "gallery_settled": (
        "1 once fitting and calibration have caught up.",
        lambda loaded: loaded.settled,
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


def _gauge(name: str, about: str, label: str, values: Iterable[tuple[str, float]]) -> Metric:
    family = GaugeMetricFamily(f"faceward_{name}", about, labels=[label])
    for label_value, value in values:
        family.add_metric([label_value], float(value))
    return family


class StateCollector(Collector):
    """Gauges that are read off the service at each scrape."""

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
            ("audit_backlog", "Decisions not yet in the audit trail.", self._service.trail.backlog),
            ("audit_backlog_limit", "The backlog at which decisions stop.", BUFFER_ENTRIES),
        ):
            if math.isfinite(value):
                yield GaugeMetricFamily(f"faceward_{name}", about, float(value))
        taken = ((queue.name, queue.taken) for queue in self._queues)
        yield _gauge("lane_calls", "Calls running or waiting.", "lane", taken)
        places = ((queue.name, queue.places) for queue in self._queues)
        yield _gauge("lane_limit", "Calls that may run or wait.", "lane", places)

        collections = {loaded.record.name: loaded for loaded in replica.collections}
        for name, (about, of_collection) in _OF_COLLECTIONS.items():
            values = ((key, of_collection(loaded)) for key, loaded in collections.items())
            yield _gauge(name, about, "collection", values)
        calibrations = {key: loaded.calibration for key, loaded in collections.items()}
        for name, (about, of_calibration) in _OF_CALIBRATIONS.items():
            values = ((key, of_calibration(each)) for key, each in calibrations.items())
            yield _gauge(name, about, "collection", values)
