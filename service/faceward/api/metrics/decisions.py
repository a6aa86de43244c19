"""Metrics of the decisions at doors."""

from prometheus_client import CollectorRegistry, Counter, Histogram

from faceward.access import Caller
from faceward.gallery.values import Decision, Verdict

_OUTPUT_BUCKETS = [step / 10 for step in range(1, 11)]


class DecisionMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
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

    def count_decision(self, caller: Caller, collection: str, verdict: Verdict) -> None:
        labels = (collection, caller.name, verdict.decision.name)
        self._decisions.labels(*labels).inc()
        if verdict.scores:
            # Clamped, since a histogram's sum must not fall.
            self._outputs.labels(*labels).observe(max(verdict.scores.output, 0))
        if verdict.decision is Decision.UNUSABLE:
            self._unusable.labels(collection, caller.name, verdict.reason).inc()
