"""`faceward serve`: start, become ready, and stop cleanly."""

import contextlib
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any, Protocol

from prometheus_client import disable_created_metrics
from threadpoolctl import threadpool_limits

from faceward.api import (
    handlers,  # noqa: F401 - fills METHODS
    listening,
    logs,
)
from faceward.api.dispatcher import Dispatcher
from faceward.api.grpc.server import GrpcServer
from faceward.api.http.server import HttpServer, serving_metrics
from faceward.api.metrics.calls import Metrics
from faceward.api.metrics.state import StateCollector
from faceward.app.admin.store import open_database
from faceward.app.service import Service
from faceward.errors import FacewardError, Reason
from faceward.replica.background import Loop
from faceward.settings import Settings

log = logging.getLogger(__name__)


class Transport(Protocol):
    def start(self) -> None: ...

    def stop(self) -> None:
        """Begins to stop, and returns at once. It may be called again."""

    def wait(self) -> None:
        """Returns once it has stopped."""


@logs.writing()
def serve(settings: Settings, preloaded: Iterator[Any] | None = None) -> None:
    if sys.platform == "win32":
        raise FacewardError(
            Reason.INVALID_SETTING,
            "The server does not run on Windows; use WSL 2 or the container. The client and "
            "commands such as `faceward enroll` work here, with FACEWARD_TARGET set.",
        )
    listening.check_tls(settings)
    _tune_process()
    places = listening.share_open_files()
    sys.unraisablehook = _repeat_lost_stop
    _on_stop_signals(_stop)

    metrics = Metrics()
    with contextlib.ExitStack() as stack:
        scraped = stack.enter_context(serving_metrics(settings, metrics.registry, places.waiting))
        database = stack.enter_context(contextlib.closing(open_database(settings, create=True)))
        service = Service(settings, database, metrics.decisions.count_decision)
        service.replica.start_from(preloaded)
        dispatcher = Dispatcher(service, metrics, settings)
        queues = dispatcher.queues.values()
        metrics.registry.register(StateCollector(service, queues, dispatcher.is_ready))
        grpc = GrpcServer(dispatcher, settings, places)
        http = (
            HttpServer(dispatcher, settings, settings.http, places.waiting)
            if settings.http
            else None
        )
        transports: list[Transport] = [grpc, http] if http else [grpc]
        for transport in transports:  # Until the galleries are loaded, they answer UNAVAILABLE.
            transport.start()
            stack.callback(transport.stop)

        stack.enter_context(service.running())
        stack.enter_context(Loop("overdue calls", dispatcher.end_overdue_calls, 0.25))
        stack.enter_context(Loop("keyless connections", grpc.trim_connections, 0.2))
        stack.enter_context(Loop("free memory", dispatcher.return_memory, 5))
        expect_doors = partial(metrics.decisions.expect_doors, service.replica)
        stack.enter_context(Loop("door metrics", expect_doors, 1))
        stack.callback(_drain, dispatcher, transports)
        gc.freeze()  # a full collection need not walk the libraries and the gallery again
        gc.enable()
        dispatcher.is_open = True
        grpc.health.update()
        stack.enter_context(Loop("health", grpc.health.update, 0.1))
        about = {
            "listen": grpc.address,
            "http": http.address if http else None,
            "metrics": scraped,
            "version": version("faceward"),
            "home": str(settings.home),
            "tls": bool(settings.tls_cert),
        }
        log.info("ready", extra=about)
        while signal.getsignal(signal.SIGTERM) is _stop:  # in case a library has caught `_Stop`
            threading.Event().wait(0.2)  # a signal may land on another thread, and not wake this


def _tune_process() -> None:
    gc.disable()  # until the galleries are loaded
    threadpool_limits(1)  # calls are the parallelism
    sys.setswitchinterval(0.0005)  # a door needs the interpreter often, and briefly
    # gRPC writes each failed handshake straight to standard error, and waits if that is full.
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    disable_created_metrics()  # type: ignore[no-untyped-call]


class _Stop(SystemExit):
    """An exception and not a flag, so that it also ends a long start."""


def _on_stop_signals(handler: Callable[..., None] | signal.Handlers) -> None:
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
        signal.signal(stop_signal, handler)


def _stop(*_: object) -> None:
    _on_stop_signals(signal.SIG_IGN)
    raise _Stop(0)


def _repeat_lost_stop(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised inside a `__del__`, and reports it here."""
    if lost.exc_type is _Stop:
        _on_stop_signals(_stop)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
    else:
        sys.__unraisablehook__(lost)


def _drain(dispatcher: Dispatcher, transports: Sequence[Transport]) -> None:
    """Takes no new call, and lets those in progress finish."""
    log.info("stopping")
    dispatcher.is_draining = True
    for transport in transports:
        transport.stop()
    for transport in transports:
        transport.wait()
    dispatcher.is_open = False
