"""Turns the outcome of each visit into a row for the lock, unless it is late or a repeat."""

import logging
import math
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from faceward.errors import FacewardError, Reason
from faceward.vision.yunet import Detection
from faceward.watch.health import UNTESTED_SECONDS, Health
from faceward.watch.metrics import DoorMetrics
from faceward.watch.passage import AWAY_SECONDS
from faceward.watch.visit import FailedVisit, VisitResult

log = logging.getLogger(__name__)

_MOST_FAILURES = 2  # in a row. One may be chance.

Emit = Callable[[dict[str, Any], float], None]
"""Takes a row, and how much of --max-delay it has used up."""


def box_of(face: Detection) -> dict[str, int]:
    return {
        "x": round(face.centre.real - face.width / 2),
        "y": round(face.centre.imag - face.height / 2),
        "width": round(face.width),
        "height": round(face.height),
    }


class Reporter:
    """With no `max_delay` the source is a file: nothing is late, and a failed visit is fatal."""

    def __init__(
        self,
        door: str,
        emit: Emit,
        max_delay: float | None,
        metrics: DoorMetrics,
        on_undelivered: Callable[[str, Reason], object] = lambda *_: None,
        health: Health | None = None,
    ) -> None:
        self._health = health or Health()
        self._failures = 0
        self._on_undelivered = on_undelivered
        self._metrics = metrics
        self.door = door
        self._emit = emit
        self.is_file = max_delay is None
        self._max_delay = max_delay or math.inf
        self._start = datetime.now(UTC)
        self._matched: dict[str, float] = {}  # when each person last was
        self._problem: Reason | None = None
        self._lock = threading.Lock()

    def __call__(self, outcome: VisitResult | FailedVisit) -> bool:
        """Whether the visit counts as a try. Visits call this from their own threads."""
        with self._lock:
            if isinstance(outcome, FailedVisit):
                return self._fail(outcome.visit_id, outcome.error)
            age = 0 if self.is_file else time.monotonic() - outcome.time
            if outcome.result and age > self._max_delay:
                message = f"A MATCH came {age:.1f} s after its frame, which is over --max-delay."
                return self._fail(
                    outcome.visit_id, FacewardError(Reason.DEADLINE_EXCEEDED, message)
                )
            # A late refusal does not show that a MATCH could be in time.
            if age <= self._max_delay:
                self._problem, self._failures = None, 0
                self._health.report("visits", "")
            if self._is_repeat(outcome):
                self._on_undelivered(outcome.visit_id, Reason.REPEATED_MATCH)
            else:
                # A refusal opens nothing, and often comes only when its person has left.
                self._emit(self._row(outcome, age), age if outcome.result else 0)
                self._metrics.decisions[outcome.result.decision].inc()
            return True

    def _fail(self, visit_id: str, error: FacewardError) -> bool:
        if self.is_file:
            raise error
        self._on_undelivered(visit_id, Reason.NOT_DELIVERED)
        self._metrics.failed_visits.inc()
        if error.reason != self._problem:
            log.error("visit failed: %s", error, extra={"reason": error.reason, "door": self.door})
        self._problem, self._failures = error.reason, self._failures + 1
        if self._failures >= _MOST_FAILURES:
            is_late = error.reason is Reason.DEADLINE_EXCEEDED
            problem = "their answers come too late" if is_late else f"they fail ({error.reason})"
            self._health.report("visits", problem, UNTESTED_SECONDS)
        return False

    def _is_repeat(self, answer: VisitResult) -> bool:
        """The tracker may take one person for two, and the server then names them twice."""
        if (person_id := answer.result.person_id) is None:
            return False
        before, self._matched[person_id] = self._matched.get(person_id, -math.inf), answer.time
        return abs(answer.time - before) < AWAY_SECONDS

    def _row(self, answer: VisitResult, age: float) -> dict[str, Any]:
        result, box = answer.result, answer.box
        if self.is_file:
            moment = self._start + timedelta(seconds=answer.time)
        else:
            moment = datetime.now(UTC) - timedelta(seconds=age)
        return {
            "time": moment.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "decision": result.decision.value,
            "person_id": result.person_id,
            "badge": result.badge,
            "reason": result.reason or None,
            "liveness": result.liveness.value,
            "door": self.door,
            "visit": answer.visit_id,
            "box": box_of(box),
            **({"video_seconds": round(answer.time, 3)} if self.is_file else {}),
        }
