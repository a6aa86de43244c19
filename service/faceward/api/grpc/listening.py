"""The server's two sockets, and the rule that faces and keys never cross a network in the clear."""

import contextlib
import ssl
from collections.abc import Iterator

import grpc
from prometheus_client import CollectorRegistry, start_http_server

from faceward import limits
from faceward.errors import FacewardError, Reason
from faceward.settings import Settings, is_loopback, read_file

OPTIONS = (
    ("grpc.so_reuseport", 0),  # or a second server would bind the same port in silence
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
    # Keeps the window at 1 MiB, which is then all that an unread call can make us buffer.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 2**20),
    ("grpc.keepalive_time_ms", 60_000),  # frees the places of doors that have lost power
)


def _refused(message: str) -> FacewardError:
    return FacewardError(Reason.INVALID_SETTING, message)


def credentials(settings: Settings) -> grpc.ServerCredentials | None:
    if not (settings.tls_cert or settings.tls_key or settings.tls_client_ca):
        if is_loopback(settings.listen) or settings.behind_proxy:
            return None
        raise _refused(
            f"{settings.listen} is not a loopback address, so it needs TLS: give --tls-cert and "
            "--tls-key, or --behind-proxy if a proxy in front ends TLS."
        )
    if not (settings.tls_cert and settings.tls_key):
        raise _refused("TLS needs both --tls-cert and --tls-key.")
    pair = (read_file(settings.tls_key), read_file(settings.tls_cert))
    try:  # gRPC itself would only say that it failed to bind
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(
            settings.tls_cert, settings.tls_key, ""
        )
    except ssl.SSLError:
        message = "--tls-cert and --tls-key must be a certificate and its unencrypted key, in PEM."
        raise _refused(message) from None
    authority = read_file(settings.tls_client_ca) if settings.tls_client_ca else None
    return grpc.ssl_server_credentials([pair], authority, require_client_auth=bool(authority))


def bind(server: grpc.Server, address: str, tls: grpc.ServerCredentials | None) -> str:
    """Returns the address, with the port filled in if it was 0."""
    try:
        port = server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    except RuntimeError:
        message = f"Cannot listen on {address}: it is in use, or not this machine's. See --listen."
        raise _refused(message) from None
    return f"{address.rpartition(':')[0]}:{port}"


@contextlib.contextmanager
def serving_metrics(address: str, registry: CollectorRegistry) -> Iterator[str]:
    host, _, port = address.rpartition(":")
    try:
        server, _ = start_http_server(int(port), host.strip("[]"), registry)
    except OSError as error:
        message = f"Cannot serve metrics on {address}: {error.strerror}. See --metrics."
        raise _refused(message) from None
    with server:
        try:
            yield f"{host}:{server.server_port}"
        finally:
            server.shutdown()
