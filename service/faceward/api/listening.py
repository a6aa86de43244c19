"""The server's addresses, and the rule that faces and keys never cross a network in the clear."""

import ssl
from typing import NamedTuple

from faceward.errors import FacewardError, Reason
from faceward.settings import Settings, is_loopback, read_file

GRACE_SECONDS = 10
"""How long calls in progress may take to finish when the server stops."""

WAITING_CONNECTIONS = 1_024
_OPEN_FILES = 20 * WAITING_CONNECTIONS  # Many systems start a process with 1,024.


class Places(NamedTuple):
    """How the process's descriptors are shared out, so that no port can use them up."""

    waiting: int  # HTTP connections at each stage at which they are waited for
    grpc: int

    @property
    def keyless_grpc(self) -> int:
        """The rest is for doors, and for what a flood adds before it is next trimmed."""
        return self.grpc // 3


def share_open_files() -> Places:
    import resource  # not on Windows, where `serve` has to get as far as saying so

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 <= soft < files:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    waiting = min(WAITING_CONNECTIONS, files // 16)
    # The pools of HTTP and the metrics hold under six times that. Calls and the database need two.
    return Places(waiting, files - 8 * waiting)


def _refused(message: str) -> FacewardError:
    return FacewardError(Reason.INVALID_SETTING, message)


def cannot_listen(address: str, flag: str) -> FacewardError:
    return _refused(f"Cannot listen on {address}: it is in use, or not this machine's. See {flag}.")


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def with_port(address: str, port: int) -> str:
    """Fills in the port that the system chose, where the setting had 0."""
    return f"{address.rpartition(':')[0]}:{port}"


def check_tls(settings: Settings) -> None:
    """Refuses settings that would carry calls in the clear, or that have unusable TLS files."""
    if not (settings.tls_cert or settings.tls_key or settings.tls_client_ca):
        for address in (settings.listen, settings.http):
            if address and not (is_loopback(address) or settings.behind_proxy):
                raise _refused(
                    f"{address} is not a loopback address, so it needs TLS: give --tls-cert and "
                    "--tls-key, or --behind-proxy if a proxy in front ends TLS."
                )
        return
    if not (settings.tls_cert and settings.tls_key):
        raise _refused("TLS needs both --tls-cert and --tls-key.")
    for file in filter(None, (settings.tls_key, settings.tls_cert, settings.tls_client_ca)):
        read_file(file)
    tls_context(settings)  # gRPC itself would only say that it failed to bind.


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    if not settings.tls_cert:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, "")
    except ssl.SSLError:
        message = "--tls-cert and --tls-key must be a certificate and its unencrypted key, in PEM."
        raise _refused(message) from None
    if settings.tls_client_ca:
        try:
            context.load_verify_locations(settings.tls_client_ca)
        except ssl.SSLError:
            raise _refused("--tls-client-ca must be a certificate in PEM.") from None
        context.verify_mode = ssl.CERT_REQUIRED
    return context
