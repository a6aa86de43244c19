"""Metrics of the decisions at doors."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from faceward.app.recognition.learning import LEARNT_PHOTOS
from faceward.app.recognition.outcome import Outcome
from faceward.entry.permissions import Caller, Role
from faceward.errors import Reason
from faceward.gallery.values import Decision, Liveness
from faceward.replica.replica import DEFAULT_COLLECTION, Replica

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
        self._checks = Counter(
            "faceward_liveness_checks",
            "Decisions with a liveness check, by its outcome. A visit counts once.",
            ["key", "liveness"],
            registry=registry,
        )
        self._thresholds = Gauge(
            "faceward_liveness_threshold",
            "A door's liveness threshold after its last check on this server.",
            ["key"],
            registry=registry,
        )
        # Without labels it exists from the start, so that an alert sees the very first one.
        self._banned = Counter(
            "faceward_banned_people",
            "Decisions that recognised a banned person. The events say who, and at which door.",
            registry=registry,
        )
        registry.register(LEARNT_PHOTOS)
        self._expected: set[tuple[str, str]] = set()

    def expect_doors(self, replica: Replica) -> None:
        """Exports each door's counts at 0: Prometheus sees no increase in a series' first value."""
        for key in replica.keys.records.values():
            if key.role == Role.DOOR:
                for collection in key.collections or [DEFAULT_COLLECTION]:
                    self._expect(collection, key.name)
                for liveness in (Liveness.LIVE, Liveness.NOT_LIVE) if key.liveness else ():
                    self._checks.labels(key.name, liveness.name)
        for loaded in replica.collections:
            LEARNT_PHOTOS.labels(loaded.record.name)

    def _expect(self, collection: str, key: str) -> None:
        if (collection, key) not in self._expected:
            self._expected.add((collection, key))
            for decision in Decision:
                self._decisions.labels(collection, key, decision.name)

    def count_decision(
        self, caller: Caller, collection: str, outcome: Outcome, liveness_threshold: float
    ) -> None:
        verdict = outcome.verdict
        labels = (collection, caller.name, verdict.decision.name)
        self._expect(collection, caller.name)
        self._decisions.labels(*labels).inc()
        if verdict.decision is Decision.UNUSABLE:
            self._unusable.labels(collection, caller.name, verdict.reason).inc()
        else:
            outputs = self._outputs.labels(*labels)
            if verdict.scores:
                # Clamped, since a histogram's sum must not fall.
                outputs.observe(max(verdict.scores.output, 0))
        if outcome.liveness is not Liveness.NOT_CHECKED:
            self._checks.labels(caller.name, outcome.liveness.name).inc()
            self._thresholds.labels(caller.name).set(liveness_threshold)
        self._banned.inc(outcome.barred is Reason.BANNED)
