"""Uvicorn on threads of the server's process: one for the API, and one for the metrics."""

import asyncio
import contextlib
import socket
import ssl
import threading
from collections.abc import Iterator

import uvicorn
from prometheus_client import CollectorRegistry, make_asgi_app
from starlette.types import ASGIApp, Receive, Scope, Send

from faceward.api import listening
from faceward.api.dispatcher import Dispatcher
from faceward.api.http.accepting import Acceptor
from faceward.api.http.application import Application
from faceward.api.http.connections import CONNECTION, BoundedProtocol, Limits
from faceward.api.http.fairness import Budget
from faceward.api.http.openapi import HEALTH_PATH
from faceward.api.http.site import Site
from faceward.settings import Settings

KEYLESS_PER_SECOND = 200
SCRAPES_PER_SECOND = 20
_BACKLOG = 4_096


def _bind(address: str, flag: str) -> tuple[socket.socket, str]:
    """The socket, and its address with the port that it got."""
    host, port = listening.host_and_port(address)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (host, port), family=family, backlog=_BACKLOG, dualstack_ipv6=host == "::"
        )
    except (OSError, ValueError):
        raise listening.cannot_listen(address, flag) from None
    return listener, listening.with_port(address, listener.getsockname()[1])


def _within_budget(application: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        connection: BoundedProtocol = scope[CONNECTION]
        # A proxy's check must not wait behind the flood that the proxy passes on. As the first
        # request of a connection, it costs less than that connection did.
        is_check = scope["path"] == HEALTH_PATH and connection.requests == 1
        if is_check or await connection.take_turn():
            await application(scope, receive, send)
        else:
            while (await receive())["type"] != "http.disconnect":  # or Uvicorn logs an error
                pass

    return serve


class _Port:
    def __init__(
        self,
        listener: socket.socket,
        application: ASGIApp,
        limits: Limits,
        idle_seconds: int,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._config = uvicorn.Config(
            _within_budget(application),
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            log_level="error",  # It would warn of each malformed request, which anyone can send.
            access_log=False,  # A path may hold a person's ID or a sign-in link.
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=idle_seconds,
            timeout_graceful_shutdown=listening.GRACE_SECONDS,
        )
        self._config.load()
        self._server = uvicorn.Server(self._config)
        self._listener = listener
        self._limits = limits
        self._tls = tls
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="http", daemon=True)

    def _protocol_for(self, host: str) -> BoundedProtocol:
        shared = {"config": self._config, "server_state": self._server.server_state}
        return BoundedProtocol(host, self._limits, app_state={}, **shared)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=self._config.get_loop_factory()) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        """Uvicorn gets no socket of its own. It keeps the date header, and ends calls at a stop."""
        idle_seconds = self._config.timeout_keep_alive
        acceptor = Acceptor(
            self._listener, self._protocol_for, self._tls, self._limits, idle_seconds
        )
        serving = asyncio.create_task(self._server.serve([]))
        while not (self._stopping.is_set() or serving.done()):
            await asyncio.wait([serving], timeout=0.1)
        acceptor.close()
        self._server.should_exit = True
        await serving

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Takes no new request, and lets those in progress finish."""
        self._stopping.set()

    def wait(self) -> None:
        self._thread.join()


class HttpServer(_Port):
    def __init__(
        self, dispatcher: Dispatcher, settings: Settings, address: str, places: int
    ) -> None:
        listener, self.address = _bind(address, "--http")
        site = Site(settings, self.address)
        dispatcher.console_url = site.url
        application = Application(dispatcher, site)
        limits = Limits(places, Budget(KEYLESS_PER_SECOND, burst=100), application.has_key)
        tls = listening.tls_context(settings)
        super().__init__(listener, application, limits, settings.idle_seconds, tls)


@contextlib.contextmanager
def serving_metrics(settings: Settings, registry: CollectorRegistry, places: int) -> Iterator[str]:
    """Under the same limits, since this port needs no key and shares the process with the doors."""
    listener, address = _bind(settings.metrics, "--metrics")
    limits = Limits(places // 2, Budget(SCRAPES_PER_SECOND, burst=SCRAPES_PER_SECOND))
    port = _Port(listener, make_asgi_app(registry), limits, settings.idle_seconds)
    port.start()
    try:
        yield address
    finally:
        port.stop()
