"""What every call goes through on every transport: its key, its outcome, and its early end."""

import contextlib
import logging
import time
from collections.abc import Iterator

from faceward.api.call import Call, CallerGoneError, Channel
from faceward.api.logs import Repeats
from faceward.api.metrics.calls import Metrics
from faceward.api.queues import make_queues
from faceward.api.status import CODES, Code, as_refusal
from faceward.app.service import Service
from faceward.entry.permissions import Caller
from faceward.errors import FacewardError, Reason
from faceward.process.memory import return_free_memory
from faceward.settings import Settings

log = logging.getLogger(__name__)
_LARGE_BYTES = 32 * 2**20


def _stopping() -> FacewardError:
    return FacewardError(Reason.UNAVAILABLE, "The server is starting or stopping.")


class Dispatcher:
    def __init__(self, service: Service, metrics: Metrics, settings: Settings) -> None:
        self.service = service
        self.metrics = metrics
        self.queues = make_queues(settings.cores, settings.queue)
        self.console_url: str | None = None
        self.grpc_port = 0  # until it is bound
        self.is_open = False
        self.is_draining = False
        self._idle_seconds = settings.idle_seconds
        self._calls: set[Call] = set()
        self._refusals_logged = Repeats()

    def is_ready(self) -> bool:
        return self.is_open and not self.is_draining and self.service.is_ready()

    def require_open(self) -> None:
        if not self.is_open:
            raise _stopping()

    def authenticate(self, key_digest: str) -> Caller:
        self.require_open()
        return self.service.replica.authenticate(key_digest)

    @contextlib.contextmanager
    def call(self, method: str, channel: Channel) -> Iterator[Call]:
        """Counts and logs how a call ends. A failure is a FacewardError or a CallerGoneError."""
        call = Call(self, channel)
        started, code, refusal = time.perf_counter(), Code.CANCELLED, None
        self._calls.add(call)
        try:
            yield call
            code = Code.OK
        except CallerGoneError:
            refusal = call.ended
            if refusal is None:
                code = Code.CANCELLED if channel.seconds_left > 0 else Code.DEADLINE_EXCEEDED
                raise
        except Exception as error:
            refusal = as_refusal(error)
        finally:
            self._calls.discard(call)
            call.leave()
            code = CODES[refusal.reason] if refusal else code
            self.metrics.count_call(method, code, time.perf_counter() - started)
        if refusal:
            self._record(method, call, refusal)
            raise refusal

    def _record(self, method: str, call: Call, refusal: FacewardError) -> None:
        key = call.admitted.name if call.admitted else None
        if refusal.reason is Reason.PERMISSION_DENIED and call.admitted:
            self.service.trail.denial(call.admitted, method, call.collection)
        left_out = self._refusals_logged.admit((key, refusal.reason))
        if left_out is None:
            return
        about = {"method": method, "code": CODES[refusal.reason].name, "reason": refusal.reason}
        by = {"key": key, "peer": call.channel.peer}
        log.info("call refused", extra=about | by | ({"left_out": left_out} if left_out else {}))

    def end_overdue_calls(self) -> None:
        """Ends the calls that are idle, and those of revoked keys. Call it often."""
        for call in self._calls.copy():
            if refusal := call.ended or self._reason_to_end(call):
                call.end(refusal)

    def return_memory(self) -> None:
        """Only after large requests, since doors are quicker with the pages that they had."""
        if max(queue.take_peak_bytes() for queue in self.queues.values()) >= _LARGE_BYTES:
            return_free_memory()

    def _reason_to_end(self, call: Call) -> FacewardError | None:
        if call.idle_seconds > self._idle_seconds:
            message = f"The caller neither sent nor read a whole message in {self._idle_seconds} s."
            return FacewardError(Reason.DEADLINE_EXCEEDED, message)
        if self.is_draining and call.queue is self.queues["follow"]:  # It would never finish.
            return _stopping()
        if call.admitted:
            try:
                self.service.replica.keys.caller(call.key_digest)
            except FacewardError as refusal:
                return refusal
        return None
