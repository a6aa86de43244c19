"""The channel under the client: TLS, the key, deadlines, retries and errors."""

import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

import grpc
from google.protobuf.message import Message

from faceward import limits
from faceward.errors import REASON_TRAILER, FacewardError, Reason
from faceward.settings import Settings, is_loopback, read_file
from faceward.v1 import service_pb2_grpc

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response")

_RETRY_PAUSES = (0.1, 0.3, 0.9)
_OPTIONS = (
    ("grpc.max_receive_message_length", 2 * limits.MESSAGE_BYTES),
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.use_local_subchannel_pool", 1),  # a new client does not inherit another's back-off
    ("grpc.lb_policy_name", "round_robin"),  # over all addresses of a name
    # During a call, a server that is silent for 1 s is pinged, and given up 2.5 s later.
    ("grpc.keepalive_time_ms", 1_000),
    ("grpc.keepalive_timeout_ms", 2_500),
    ("grpc.http2.ping_timeout_ms", 2_500),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.min_reconnect_backoff_ms", 2_000),  # which is also how long connecting may take
)
_SERVER_LOST = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
# For failures that gRPC itself reports, with no reason from the server.
_REASONS = {
    grpc.StatusCode.UNAVAILABLE: Reason.UNAVAILABLE,
    grpc.StatusCode.CANCELLED: Reason.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED: Reason.DEADLINE_EXCEEDED,
    grpc.StatusCode.RESOURCE_EXHAUSTED: Reason.OVERLOADED,
}


def _channel(settings: Settings) -> grpc.Channel:
    files = (settings.tls_ca, settings.tls_client_key, settings.tls_client_cert)
    if settings.plaintext or (is_loopback(settings.target) and not any(files)):
        return grpc.insecure_channel(settings.target, _OPTIONS)
    if bool(settings.tls_client_key) != bool(settings.tls_client_cert):
        message = "Mutual TLS needs both --tls-client-cert and --tls-client-key."
        raise FacewardError(Reason.INVALID_SETTING, message)
    credentials = grpc.ssl_channel_credentials(*(read_file(f) if f else None for f in files))
    return grpc.secure_channel(settings.target, credentials, _OPTIONS)


def check_size(request: Message) -> int:
    if (size := request.ByteSize()) > limits.MESSAGE_BYTES:
        message = f"One call holds at most {limits.MESSAGE_BYTES:,} bytes, and this has {size:,}."
        raise FacewardError(Reason.LIMIT_EXCEEDED, message)
    return size


class _CurrentStub:
    """Has the stub's methods, each of which calls on the channel that is current by then."""

    def __init__(self, channel: grpc.Channel) -> None:
        self.use(channel)

    def use(self, channel: grpc.Channel) -> None:
        self._stub = service_pb2_grpc.FacewardServiceStub(channel)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return lambda request, **options: getattr(self._stub, name)(request, **options)


class Connection:
    def __init__(self, settings: Settings, timeout: float) -> None:
        self.settings = settings
        self.timeout = timeout
        self.channel = _channel(settings)
        self._current = _CurrentStub(self.channel)
        self.stub = cast(service_pb2_grpc.FacewardServiceStub, self._current)
        self._key = settings.api_key
        self._is_local = is_loopback(settings.target)
        self._failures = 0  # in a row
        self._reconnecting = threading.Lock()
        self._replaced: weakref.WeakSet[grpc.Channel] = weakref.WeakSet()  # that calls still use

    def close(self) -> None:
        with self._reconnecting:
            for channel in (self.channel, *self._replaced):
                channel.close()

    def _reconnect(self, failed: grpc.Channel) -> None:
        """A proxy gives a new connection to another replica, and keeps an old one where it is.

        Other threads' calls go on on the old channel, which closes once the last has finished.
        """
        with self._reconnecting:
            if self.channel is failed:
                self._replaced.add(failed)
                self.channel, self._failures = _channel(self.settings), 0
                self._current.use(self.channel)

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
        """Within one deadline, tries again on UNAVAILABLE if a repeat can do no harm."""
        check_size(request)
        deadline = time.monotonic() + self.timeout
        pauses = iter(_RETRY_PAUSES if retry else ())
        while True:
            channel = self.channel
            try:
                left = deadline - time.monotonic()
                response = method(request, timeout=left, metadata=self._metadata())
                self._failures = 0
                return response
            except grpc.RpcError as error:
                # After one failure the channel itself goes on to the name's next address.
                self._failures = self._failures + 1 if error.code() in _SERVER_LOST else 0
                if self._failures > 1:
                    self._reconnect(channel)
                pause = next(pauses, self.timeout)
                is_late = time.monotonic() + pause >= deadline
                if error.code() is not grpc.StatusCode.UNAVAILABLE or is_late:
                    raise self._translated(error) from None
            time.sleep(pause)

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
        channel = self.channel
        responses = method(argument, timeout=timeout, metadata=self._metadata())
        try:
            yield from responses
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.UNAVAILABLE:
                self._reconnect(channel)
            raise self._translated(error) from None
        finally:
            responses.cancel()
        if failure:
            raise failure[0]

    def _translated(self, error: grpc.RpcError) -> FacewardError:
        code, message = error.code(), error.details() or ""
        trailers: dict[str, Any] = dict(error.trailing_metadata() or ())  # type: ignore[arg-type]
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
        return FacewardError(reason, message, code)
