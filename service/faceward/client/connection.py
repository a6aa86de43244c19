"""The channel under the client: TLS, the key, deadlines, retries and errors."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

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
)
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


class Connection:
    def __init__(self, settings: Settings, timeout: float) -> None:
        self.settings = settings
        self.timeout = timeout
        self.channel = _channel(settings)
        self.stub = service_pb2_grpc.FacewardServiceStub(self.channel)
        self._key = settings.api_key

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        if self._key is None and self.settings.admin_key_file.exists():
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
            try:
                left = deadline - time.monotonic()
                return method(request, timeout=left, metadata=self._metadata())
            except grpc.RpcError as error:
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
        responses = method(argument, timeout=timeout, metadata=self._metadata())
        try:
            yield from responses
        except grpc.RpcError as error:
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
        elif reason is Reason.UNAUTHENTICATED and self._key is None:
            message = (
                f"There is no API key: none was given, and {self.settings.admin_key_file} does not "
                "exist. Set FACEWARD_API_KEY, or FACEWARD_HOME to the server's data folder."
            )
        return FacewardError(reason, message, code)
