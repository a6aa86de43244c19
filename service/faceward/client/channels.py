"""The gRPC channels to a server: TLS, and how soon a silent server is given up."""

from typing import Any

import grpc
from google.protobuf.message import Message

from faceward import limits
from faceward.errors import FacewardError, Reason
from faceward.settings import Settings, is_loopback, read_file
from faceward.v1.service_pb2_grpc import FacewardServiceStub

_QUICK_BYTES = 2**19
_OPTIONS = (
    ("grpc.max_receive_message_length", 2 * limits.MESSAGE_BYTES),
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.min_reconnect_backoff_ms", 3_000),  # which is how long connecting may take
    ("grpc.use_local_subchannel_pool", 1),  # a new client does not inherit another's back-off
    ("grpc.lb_policy_name", "round_robin"),  # over all addresses of a name
    ("grpc.http2.max_pings_without_data", 0),
)


def _channel(settings: Settings, *, ping_ms: int, timeout_ms: int) -> grpc.Channel:
    """During a call, it pings a server that is silent, and gives up one that does not answer."""
    options = (
        *_OPTIONS,
        ("grpc.keepalive_time_ms", ping_ms),
        ("grpc.keepalive_timeout_ms", timeout_ms),
        ("grpc.http2.ping_timeout_ms", timeout_ms),
    )
    files = (settings.tls_ca, settings.tls_client_key, settings.tls_client_cert)
    if settings.plaintext or (is_loopback(settings.target) and not any(files)):
        return grpc.insecure_channel(settings.target, options)
    if bool(settings.tls_client_key) != bool(settings.tls_client_cert):
        message = "Mutual TLS needs both --tls-client-cert and --tls-client-key."
        raise FacewardError(Reason.INVALID_SETTING, message)
    credentials = grpc.ssl_channel_credentials(*(read_file(f) if f else None for f in files))
    return grpc.secure_channel(settings.target, credentials, options)


class Channels:
    """Two channels, each of which connects when it is first used.

    A door must notice a dead server within seconds. But a ping waits behind what was sent before
    it, so on a slow link the same limit would cut off every large upload.
    """

    def __init__(self, settings: Settings) -> None:
        self.quick = _channel(settings, ping_ms=1_000, timeout_ms=2_500)
        self._patient = _channel(settings, ping_ms=10_000, timeout_ms=30_000)
        self._stubs: dict[grpc.Channel, FacewardServiceStub] = {}

    def method(self, name: str, request: object) -> Any:
        """The stub's method of that name, on the channel that suits the request."""
        is_large = isinstance(request, Message) and request.ByteSize() > _QUICK_BYTES
        channel = self._patient if is_large or name == "BatchEnroll" else self.quick
        if channel not in self._stubs:
            self._stubs[channel] = FacewardServiceStub(channel)
        return getattr(self._stubs[channel], name)

    @property
    def in_use(self) -> list[grpc.Channel]:
        return [self.quick, self._patient] if self._patient in self._stubs else [self.quick]

    def close(self) -> None:
        self.quick.close()
        self._patient.close()
