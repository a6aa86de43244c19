"""Uvicorn on a thread of the server's process."""

import socket
import ssl
import threading

import uvicorn

from faceward.api import listening
from faceward.api.dispatcher import Dispatcher
from faceward.api.http.application import Application
from faceward.api.http.connections import BoundedProtocol
from faceward.api.http.site import Site
from faceward.settings import Settings


def _bind(address: str) -> socket.socket:
    host, port = listening.host_and_port(address)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except (OSError, ValueError):
        raise listening.cannot_listen(address, "--http") from None


class HttpServer:
    def __init__(self, dispatcher: Dispatcher, settings: Settings, address: str) -> None:
        listener = _bind(address)
        self.address = listening.with_port(address, listener.getsockname()[1])
        site = Site(settings, self.address)
        dispatcher.console_url = site.url
        config = uvicorn.Config(
            Application(dispatcher, site),
            http=BoundedProtocol,
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            log_level="error",  # It would warn of each malformed request, which anyone can send.
            access_log=False,  # A path may hold a person's ID or a sign-in link.
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=settings.idle_seconds,
            timeout_graceful_shutdown=listening.GRACE_SECONDS,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
            ssl_ca_certs=settings.tls_client_ca,
            ssl_cert_reqs=ssl.CERT_REQUIRED if settings.tls_client_ca else ssl.CERT_NONE,
        )
        config.load()
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([listener],), name="http", daemon=True
        )

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Takes no new request, and lets those in progress finish."""
        self._server.should_exit = True

    def wait(self) -> None:
        self._thread.join()
