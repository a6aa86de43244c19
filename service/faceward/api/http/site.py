"""The names under which browsers reach the server, and the guards against other sites."""

import contextlib
import ipaddress
import re
from pathlib import Path

from cryptography import x509
from starlette.requests import Request

from faceward.api.listening import host_and_port
from faceward.entry.permissions import denied
from faceward.settings import Settings, is_loopback, read_file

COOKIE = "faceward_session"


def _certified_names(certificate: Path) -> list[str]:
    extensions = x509.load_pem_x509_certificates(read_file(certificate))[0].extensions
    with contextlib.suppress(x509.ExtensionNotFound):
        names = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        return names.get_values_for_type(x509.DNSName)
    return []


def _host_name(authority: str) -> str:
    """Without the port, or the brackets of an IPv6 address."""
    if authority.startswith("["):
        return authority[1:].partition("]")[0]
    return authority.partition(":")[0].lower()


def _cookie_at(address: str) -> str:
    port = re.search(r":([0-9]{1,5})$", address)
    return f"{COOKIE}_{port[1]}" if port else COOKIE


def _is_ip_address(name: str) -> bool:
    with contextlib.suppress(ValueError):
        return bool(ipaddress.ip_address(name))
    return False


class Site:
    def __init__(self, settings: Settings, address: str) -> None:
        host, port = host_and_port(address)
        certified = _certified_names(settings.tls_cert) if settings.tls_cert else []
        self._public_url = settings.http_url
        self._behind_proxy = settings.behind_proxy
        self._names = {name.lower() for name in ("localhost", host, *certified)}
        if settings.http_url:
            self._names.add(_host_name(settings.http_url.partition("://")[2]))
        if host in ("0.0.0.0", "::"):
            name = next((each for each in certified if "*" not in each), "localhost")
            address = f"{name}:{port}"
        self.url = settings.http_url or f"{'https' if settings.tls_cert else 'http'}://{address}"

    def cookie_name(self, request: Request) -> str:
        """It ends in the port that the browser uses, since all ports of a host share cookies."""
        return _cookie_at(self._public_url or request.headers.get("host", ""))

    def ended_cookies(self, request: Request) -> set[str]:
        """A page sets one to sign out while the server is down, since it cannot remove the other.

        It is named after the page's own address, which need not be the public one.
        """
        names = (self.cookie_name(request), _cookie_at(request.headers.get("host", "")))
        return {f"{name}_ended" for name in names} & request.cookies.keys()

    def is_secure(self, request: Request) -> bool:
        """Whether the browser uses TLS, to this server or to a proxy."""
        name = _host_name(request.headers.get("host", ""))
        proxied = self._behind_proxy or (self._public_url or "").startswith("https:")
        return request.scope["scheme"] == "https" or (proxied and not is_loopback(f"{name}:0"))

    def check_host(self, request: Request) -> None:
        """Refuses a name that another site has pointed at this server (DNS rebinding).

        An IP address cannot be pointed elsewhere. Behind a proxy, doors may use any name, since a
        call that brings its own key gains nothing from the browser.
        """
        name = _host_name(request.headers.get("host", ""))
        if not (
            name in self._names
            or "*." + name.partition(".")[2] in self._names
            or _is_ip_address(name)
            or (self._behind_proxy and "authorization" in request.headers)
        ):
            raise denied("The Host header is not a name of this server. Give it with --http-url.")

    def check_origin(self, request: Request) -> None:
        """Refuses what a page of another site, or of another port, makes a browser send."""
        headers = request.headers
        origin = headers.get("origin")
        if origin is None:
            # Browsers name the origin of every POST. This stops the forms of one that does not.
            is_form = not headers.get("content-type", "").startswith("application/json")
            by_cookie = "cookie" in headers and "authorization" not in headers
            is_own = not (request.method == "POST" and is_form and by_cookie)
        else:
            is_own = origin == self._public_url or origin.partition("://")[2] == headers.get("host")
        if not is_own or headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            raise denied("The request comes from a page of another site.")
