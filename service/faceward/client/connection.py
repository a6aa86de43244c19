"""The connection under the client: the key, deadlines, retries and errors."""

import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar, cast

import grpc
from google.protobuf.message import Message

from faceward import limits
from faceward.client.channels import Channels
from faceward.errors import OTHER_PERSON_TRAILER, REASON_TRAILER, FacewardError, Reason
from faceward.settings import Settings, is_loopback, read_file
from faceward.v1 import service_pb2_grpc

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response")

_RETRY_PAUSES = (0.1, 0.3, 0.9)
_SERVER_LOST = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
_SHED = (grpc.StatusCode.CANCELLED, grpc.StatusCode.RESOURCE_EXHAUSTED)
# For failures that gRPC itself reports, with no reason from the server.
_REASONS = {
    grpc.StatusCode.UNAVAILABLE: Reason.UNAVAILABLE,
    grpc.StatusCode.CANCELLED: Reason.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED: Reason.DEADLINE_EXCEEDED,
    grpc.StatusCode.RESOURCE_EXHAUSTED: Reason.OVERLOADED,
}


def _trailers(error: grpc.RpcError) -> dict[str, Any]:
    return dict(error.trailing_metadata() or ())  # type: ignore[arg-type]


def _is_passing(error: grpc.RpcError) -> bool:
    """Under a flood gRPC sheds calls before their keys are seen, and so with no reason."""
    is_shed = error.code() in _SHED and REASON_TRAILER not in _trailers(error)
    return is_shed or error.code() is grpc.StatusCode.UNAVAILABLE


def check_size(request: Message) -> int:
    if (size := request.ByteSize()) > limits.MESSAGE_BYTES:
        message = f"One call holds at most {limits.MESSAGE_BYTES:,} bytes, and this has {size:,}."
        raise FacewardError(Reason.LIMIT_EXCEEDED, message)
    return size


class _CurrentStub:
    """Has the stub's methods, each of which calls on the channels that are current by then."""

    def __init__(self, connection: "Connection") -> None:
        self._connection = connection

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, name)

    def _call(self, name: str, request: Any, **options: Any) -> Any:
        return self._connection.channels.method(name, request)(request, **options)


class Connection:
    def __init__(self, settings: Settings, timeout: float) -> None:
        self.settings = settings
        self.timeout = timeout
        self.channels = Channels(settings)
        self.stub = cast(service_pb2_grpc.FacewardServiceStub, _CurrentStub(self))
        self._key = settings.api_key
        self._is_local = is_loopback(settings.target)
        self._failures = 0  # in a row
        self._reconnecting = threading.Lock()
        self._closed = threading.Event()
        self._replaced: weakref.WeakSet[Channels] = weakref.WeakSet()  # that calls still use

    @property
    def channel(self) -> grpc.Channel:
        return self.channels.quick

    def close(self) -> None:
        self._closed.set()
        with self._reconnecting:
            for channels in (self.channels, *self._replaced):
                channels.close()

    def _reconnect(self, failed: Channels) -> None:
        """A proxy gives a new connection to another replica, and keeps an old one where it is.

        Other threads' calls continue on the old channels, which close once the last has finished.
        """
        with self._reconnecting:
            if self.channels is failed:
                self._replaced.add(failed)
                self.channels, self._failures = Channels(self.settings), 0

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        if self._key is None and self._is_local and self.settings.admin_key_file.exists():
            self._key = read_file(self.settings.admin_key_file).decode().strip()
        if self._key is None:
            return ()
        if not (self._key.isascii() and self._key.isprintable()):
            raise FacewardError(Reason.UNAUTHENTICATED, "The API key has characters that none has.")
        return (("authorization", f"Bearer {self._key}"),)

    def call(
        self, method: Callable[..., Response], request: Message, *, retry: bool = True
    ) -> Response:
        """Within one deadline, tries again after a passing failure, if a repeat can do no harm."""
        check_size(request)
        deadline = time.monotonic() + self.timeout
        pauses = iter(_RETRY_PAUSES if retry else ())
        while True:
            channels = self.channels
            try:
                left = deadline - time.monotonic()
                response = method(request, timeout=left, metadata=self._metadata())
                self._failures = 0
                return response
            except grpc.RpcError as error:
                # After one failure the channel itself goes on to the name's next address.
                self._failures = self._failures + 1 if error.code() in _SERVER_LOST else 0
                if self._failures > 1:
                    self._reconnect(channels)
                pause = next(pauses, self.timeout)
                is_late = time.monotonic() + pause >= deadline
                if not _is_passing(error) or is_late or self._closed.wait(pause):
                    raise self._translated(error) from None

    def stream(
        self, method: Callable[..., Any], sent: Request | Iterable[Request], timeout: float | None
    ) -> Iterator[Any]:
        """Never retried. An exception of `sent` comes out after the answers to what it gave."""
        failure: list[Exception] = []

        def requests(source: Iterable[Request]) -> Iterator[Request]:
            try:
                yield from source
            except Exception as error:  # on gRPC's own thread, which would only log it
                failure.append(error)

        argument = sent if isinstance(sent, Message) else requests(sent)
        channels = self.channels
        responses = method(argument, timeout=timeout, metadata=self._metadata())
        try:
            yield from responses
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.UNAVAILABLE:
                self._reconnect(channels)
            raise self._translated(error) from None
        finally:
            responses.cancel()
        if failure:
            raise failure[0]

    def _translated(self, error: grpc.RpcError) -> FacewardError:
        code, message = error.code(), error.details() or ""
        trailers = _trailers(error)
        reason = Reason.__members__.get(trailers.get(REASON_TRAILER, ""))
        if reason is None:
            reason = _REASONS.get(code, Reason.INTERNAL)
            hint = " Is `faceward serve` running there?" if "connect" in message else ""
            message = f"No answer from Faceward at {self.settings.target}.{hint} ({message})"
        elif reason is Reason.UNAUTHENTICATED and self._key is None and not self._is_local:
            message = (
                f"There is no API key for {self.settings.target}: admin.key goes only to a server "
                "on a loopback address. Set FACEWARD_API_KEY."
            )
        elif reason is Reason.UNAUTHENTICATED and self._key is None:
            message = (
                f"There is no API key: none was given, and {self.settings.admin_key_file} does not "
                "exist. Set FACEWARD_API_KEY, or FACEWARD_HOME to the server's data folder."
            )
        other = trailers.get(OTHER_PERSON_TRAILER, b"").decode()
        return FacewardError(reason, message, code, other_person_id=other)
