"""The gRPC server: the API, health and reflection on one address."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from grpc_health.v1 import health
from grpc_reflection.v1alpha import reflection, reflection_pb2

from faceward import limits
from faceward.api import listening
from faceward.api.dispatcher import Dispatcher
from faceward.api.grpc.connections import KeylessConnections
from faceward.api.grpc.health import Health
from faceward.api.grpc.methods import WINDOW_BYTES, service_handler
from faceward.api.methods import METHODS, SERVICE, Method
from faceward.entry.permissions import Permission
from faceward.settings import Settings, read_file

_REFLECTION: Any = reflection_pb2.DESCRIPTOR.services_by_name["ServerReflection"]
_SPARE_THREADS = 16  # for health checks, and for refusing calls
_UNREAD_CALLS = 1_000
CALLS_OF_A_CONNECTION = 512
"""More wait in their client. gRPC cancels anyone's calls at random once 1,000 wait in the server.

It is more than the streams and the doors' calls that one key may have open, with the default queue.
"""
_OPTIONS = (
    ("grpc.max_concurrent_streams", CALLS_OF_A_CONNECTION),
    ("grpc.so_reuseport", 0),  # or a second server would bind the same port in silence
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
    ("grpc.server_handshake_timeout_ms", 5_000),  # A silent connection would stay for 120 s.
    # A fixed window is all that an unread call can make us buffer.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", WINDOW_BYTES),
    ("grpc.keepalive_time_ms", 60_000),  # closes the connections of doors that have lost power
    # Doors then connect anew, and so spread over added replicas. Calls in progress go on.
    ("grpc.max_connection_age_ms", 300_000),
    # Doors may ping as often as they like, in order to notice a dead connection.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_ping_strikes", 0),
)


def _credentials(settings: Settings) -> grpc.ServerCredentials | None:
    if not (settings.tls_key and settings.tls_cert):
        return None
    pair = (read_file(settings.tls_key), read_file(settings.tls_cert))
    authority = read_file(settings.tls_client_ca) if settings.tls_client_ca else None
    return grpc.ssl_server_credentials([pair], authority, require_client_auth=bool(authority))


def _reflection_methods() -> dict[str, Method]:
    names = [SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
    servicer: Any = reflection.ReflectionServicer(names)
    method = Method(
        lambda requests, _: servicer.ServerReflectionInfo(requests, None),
        Permission.DESCRIBE,
        "visit",
    )
    return {"ServerReflectionInfo": method}


class GrpcServer:
    def __init__(
        self, dispatcher: Dispatcher, settings: Settings, places: listening.Places
    ) -> None:
        threads = sum(queue.capacity for queue in dispatcher.queues.values()) + _SPARE_THREADS
        self.health = Health(SERVICE.full_name, dispatcher.is_ready)
        self._keyless = KeylessConnections(places.keyless_grpc)
        self._server = grpc.server(
            ThreadPoolExecutor(threads, "call"),
            handlers=[
                service_handler(dispatcher, SERVICE, METHODS, self._keyless),
                service_handler(dispatcher, _REFLECTION, _reflection_methods(), self._keyless),
                self.health.handler(),
            ],
            options=(*_OPTIONS, ("grpc.max_allowed_incoming_connections", places.grpc)),
            maximum_concurrent_rpcs=threads + _UNREAD_CALLS,
        )
        try:
            if credentials := _credentials(settings):
                port = self._server.add_secure_port(settings.listen, credentials)
            else:
                port = self._server.add_insecure_port(settings.listen)
        except RuntimeError:
            raise listening.cannot_listen(settings.listen, "--listen") from None
        self.address = listening.with_port(settings.listen, port)
        dispatcher.grpc_port = port

    def trim_connections(self) -> None:
        self._keyless.trim(self.address)

    def start(self) -> None:
        self._server.start()

    def stop(self) -> None:
        """Takes no new call, and lets those in progress finish."""
        self.health.stop_serving()
        self._stopped = self._server.stop(listening.GRACE_SECONDS)

    def wait(self) -> None:
        self._stopped.wait()
