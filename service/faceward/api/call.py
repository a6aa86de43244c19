"""One call, as its handler sees it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import grpc

from faceward.access import Caller, digest
from faceward.errors import FacewardError, Reason

if TYPE_CHECKING:
    from faceward.api.grpc.guard import RpcGuard

T = TypeVar("T")
_LONGEST_WAIT_SECONDS = 60.0


class Call:
    """One call, as its handler sees it."""

    def __init__(self, guard: "RpcGuard", context: grpc.ServicerContext) -> None:
        self.service = guard.service
        self.metrics = guard.metrics
        self.queues = guard.queues
        self.context = context
        self._guard = guard
        header = next((v for k, v in context.invocation_metadata() if k == "authorization"), "")
        scheme, _, self._secret = str(header).partition(" ")
        if scheme.lower() != "bearer":
            message = "The call has no API key. Send the metadata `authorization: Bearer KEY`."
            raise FacewardError(Reason.UNAUTHENTICATED, message)

    @property
    def caller(self) -> Caller:
        """Looked up on each use: a key may be revoked, or the replica go stale, in mid-call."""
        if not self._guard.is_open:
            raise FacewardError(Reason.UNAVAILABLE, "The server is starting or stopping.")
        return self.service.replica.authenticate(digest(self._secret.strip()))

    @property
    def seconds_left(self) -> float:
        return min(self.context.time_remaining(), _LONGEST_WAIT_SECONDS)

    @property
    def is_active(self) -> bool:
        """False once the caller has gone."""
        return self.context.is_active()

    def run(self, queue: str, work: Callable[[], T], size: int) -> T:
        """Does a part of a stream's work, on a message of `size` bytes, in its turn in a queue."""
        with self.queues[queue].place():
            return self.queues[queue].run(work, size, self.seconds_left)
