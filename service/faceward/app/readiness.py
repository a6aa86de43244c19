"""Whether a load balancer should send doors to this replica.

One shut collection does not count against it, since the doors of the others would lose it too.
Missing models do count if the default collection needs them, or if they leave nothing to serve.
"""

import logging

from faceward.app.audit import BUFFER_ENTRIES, AuditTrail
from faceward.app.recognition.decide import Recognition
from faceward.errors import Reason
from faceward.replica.replica import DEFAULT_COLLECTION, Replica

log = logging.getLogger(__name__)


class Readiness:
    def __init__(self, replica: Replica, trail: AuditTrail, recognition: Recognition) -> None:
        self._replica = replica
        self._trail = trail
        self._recognition = recognition
        self._last_problem: str | None = None

    def is_ready(self) -> bool:
        """Never waits. Logs each new reason for not being ready."""
        problem = self._problem()
        if problem and problem != self._last_problem:
            log.warning("not ready: %s", problem)
        self._last_problem = problem
        return problem is None

    def _problem(self) -> str | None:
        if not self._replica.is_current:
            return "The replica cannot confirm that it is current with its database."
        if self._trail.backlog >= BUFFER_ENTRIES:
            return "The audit trail cannot be written, so no decision is given."
        return self._missing_models()

    def _missing_models(self) -> str | None:
        missing: dict[str, str] = {}
        serves_any = False
        for loaded in filter(len, self._replica.collections):
            if shut := loaded.why_shut():
                if shut.reason is Reason.MODELS_UNAVAILABLE:
                    missing[loaded.record.name] = shut.message
            elif loaded.options.detector and (message := self._recognition.liveness_problem()):
                missing[loaded.record.name] = message
            else:
                serves_any = True
        if DEFAULT_COLLECTION in missing or serves_any:
            return missing.get(DEFAULT_COLLECTION)
        return next(iter(missing.values()), None)
