"""The registry, and metrics of calls."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from faceward.api.metrics.decisions import DecisionMetrics
from faceward.api.status import Code
from faceward.process.timing import LATENCY_BUCKETS, STAGE_SECONDS

# Prometheus sees no increase in a series that first appears above 0, so an alert would miss it.
_EXPORTED_FROM_THE_START = (
    *(Code.OK, Code.UNAUTHENTICATED, Code.PERMISSION_DENIED, Code.RESOURCE_EXHAUSTED),
    *(Code.UNAVAILABLE, Code.DATA_LOSS, Code.INTERNAL),
)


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
        self.decisions = DecisionMetrics(registry)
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
        for code in _EXPORTED_FROM_THE_START:
            self._calls.labels(method, code.name)

    def count_call(self, method: str, code: Code, seconds: float) -> None:
        self._calls.labels(method, code.name).inc()
        self._call_seconds.labels(method).observe(seconds)
