"""Names the cause of a camera's failure. FFmpeg's errors are vague, so this asks the camera."""

import contextlib
import errno
import http.client
import re
import socket
import ssl
from typing import Any
from urllib.parse import SplitResult, quote, urlsplit

import av

from faceward.watch.cameras.address import CameraAddress

_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
_SECONDS = 3.0
_NAME_MISMATCHES = (62, 64)  # OpenSSL's codes, for a host's name and for an address


def cause_of(error: Exception, address: CameraAddress) -> str:
    """Never the error's own text, which has the URL and its password."""
    if isinstance(error, av.ExitError):
        return "it sends nothing"
    cause: str = getattr(error, "strerror", None) or type(error).__name__
    with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
        if isinstance(error, av.HTTPUnauthorizedError):
            cause = "it refuses the user or the password (401)"
            return _login_fault(address) or cause
        if getattr(error, "errno", 0) == errno.EIO and "://" in address.url:
            cause = "the connection broke off"
            return _name_fault(address) or _certificate_fault(address) or cause
    return cause


def _name_fault(address: CameraAddress) -> str | None:
    try:
        socket.getaddrinfo(urlsplit(address.url).hostname, None)
    except socket.gaierror as error:
        return f"its host's name cannot be looked up ({error.strerror})"
    return None


def _login_fault(address: CameraAddress) -> str | None:
    url = urlsplit(address.url)
    if not url.username:
        return "it asks for a login (401). Put USER@ before the host in its URL"
    path = quote(url._replace(scheme="", netloc="").geturl() or "/", "/?&=%:;,+")
    request = (
        f"DESCRIBE {address.name}{path} RTSP/1.0\r\nCSeq: 1"
        if url.scheme.startswith("rtsp")
        else f"GET {path} HTTP/1.0\r\nHost: {url.netloc.rpartition('@')[2]}"
    )
    with _connect(url, address.options) as link, link.makefile("rb") as reply:
        link.sendall(f"{request}\r\n\r\n".encode())
        reply.readline(1_000)
        offers = http.client.parse_headers(reply).get_all("www-authenticate", [])
    digests = [offer for offer in offers if offer.lower().startswith("digest")]
    # Of several, FFmpeg answers the last.
    if digests and (found := re.search(r'algorithm="?(SHA[\w-]{1,12})', digests[-1], re.I)):
        return (
            f"it asks for a digest login by {found[1]}, and FFmpeg knows only MD5. "
            "Set the camera's digest algorithm to MD5"
        )
    return None


def _certificate_fault(address: CameraAddress) -> str | None:
    if not (url := urlsplit(address.url)).scheme.endswith("s"):
        return None
    try:
        _connect(url, address.options).close()
    except ssl.SSLCertVerificationError as error:
        if error.verify_code not in _NAME_MISMATCHES:
            return (
                f"its certificate is not trusted ({error.verify_message}). "
                "--camera-ca takes the certificate, or that of its authority"
            )
        with _connect(url, address.options, check_name=False) as link:
            assert isinstance(link, ssl.SSLSocket)
            certificate: Any = link.getpeercert()
        names = [name for _, name in certificate.get("subjectAltName", ())] or [
            value for part in certificate["subject"] for key, value in part if key == "commonName"
        ]
        if not names:
            return "its certificate has no name at all. Give the camera one that has"
        return f"its certificate is for another name. Add --camera-name {names[0][:100]!r}"
    except ssl.SSLError as error:
        return f"TLS with it fails ({error.reason})"
    return None


def _connect(url: SplitResult, options: dict[str, str], check_name: bool = True) -> socket.socket:
    link = socket.create_connection((url.hostname, url.port or _PORTS[url.scheme]), _SECONDS)
    if not url.scheme.endswith("s"):
        return link
    with link:
        context = ssl.create_default_context(cafile=options.get("ca_file"))
        context.check_hostname = check_name
        return context.wrap_socket(link, server_hostname=options.get("verifyhost", url.hostname))
