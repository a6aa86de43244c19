"""`faceward serve`: start, become ready, and stop cleanly."""

import contextlib
import gc
import logging
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

import grpc
from grpc_health.v1 import health
from grpc_reflection.v1alpha import reflection, reflection_pb2
from prometheus_client import disable_created_metrics
from threadpoolctl import threadpool_limits

from faceward.access import Permission
from faceward.api import (
    handlers,  # noqa: F401 - fills METHODS
    logs,
)
from faceward.api.grpc import listening
from faceward.api.grpc.guard import RpcGuard
from faceward.api.grpc.health import Health
from faceward.api.methods import METHODS, Method
from faceward.api.metrics.calls import Metrics
from faceward.api.metrics.state import StateCollector
from faceward.api.queues import make_queues
from faceward.app.admin.store import open_database
from faceward.app.service import Service
from faceward.background import Loop
from faceward.settings import Settings
from faceward.v1 import service_pb2

log = logging.getLogger(__name__)

SERVICE = service_pb2.DESCRIPTOR.services_by_name["FacewardService"]
_REFLECTION: Any = reflection_pb2.DESCRIPTOR.services_by_name["ServerReflection"]
_SPARE_THREADS = 16  # for health checks, and for refusing calls
_UNREAD_CALLS = 1_000
_GRACE_SECONDS = 10


def serve(settings: Settings) -> None:
    logs.configure()
    tls = listening.credentials(settings)
    _tune_process()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, _stop)

    queues, metrics = make_queues(settings.cores, settings.queue), Metrics()
    threads = sum(lane.places for lane in queues.values()) + _SPARE_THREADS
    server = grpc.server(
        ThreadPoolExecutor(threads, "call"),
        options=listening.OPTIONS,
        maximum_concurrent_rpcs=threads + _UNREAD_CALLS,
    )
    address = listening.bind(server, settings.listen, tls)
    with contextlib.ExitStack() as stack:
        scraped = stack.enter_context(listening.serving_metrics(settings.metrics, metrics.registry))
        database = stack.enter_context(contextlib.closing(open_database(settings, create=True)))
        service = Service(settings, database, metrics.decisions.count_decision)
        guard = RpcGuard(service, metrics, queues)
        watcher = Health(SERVICE.full_name, lambda: guard.is_open and service.replica.is_current)
        metrics.registry.register(StateCollector(service, queues.values(), watcher.is_ready))
        _add_services(server, guard, watcher)
        server.start()
        stack.callback(server.stop, 0)

        stack.enter_context(service.running())
        stack.callback(_drain, server, guard, watcher)
        gc.collect()
        gc.freeze()  # a full collection need not walk the libraries and the gallery again
        gc.enable()
        guard.is_open = True
        watcher.update()
        stack.enter_context(Loop("health", watcher.update, 0.1))
        about = {"version": version("faceward"), "home": str(settings.home), "tls": bool(tls)}
        log.info("ready", extra={"listen": address, "metrics": scraped, **about})
        while True:
            threading.Event().wait(0.2)  # a signal may land on another thread, and not wake this


def _tune_process() -> None:
    gc.disable()  # until the galleries are loaded
    threadpool_limits(1)  # calls are the parallelism
    sys.setswitchinterval(0.0005)  # a door needs the interpreter often, and briefly
    disable_created_metrics()  # type: ignore[no-untyped-call]


def _stop(*_: object) -> None:
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.SIG_IGN)
    raise SystemExit(0)


def _add_services(server: grpc.Server, guard: RpcGuard, watcher: Health) -> None:
    mirror = reflection.ReflectionServicer(
        [SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
    )
    reflect = {
        "ServerReflectionInfo": Method(
            lambda asked, call: mirror.ServerReflectionInfo(asked, call.context),
            Permission.DESCRIBE,
            "visit",
        )
    }
    server.add_generic_rpc_handlers(
        [guard.guard(SERVICE, METHODS), guard.guard(_REFLECTION, reflect), watcher.handler()]
    )


def _drain(server: grpc.Server, guard: RpcGuard, watcher: Health) -> None:
    """Takes no new call, and lets those in progress finish."""
    log.info("stopping")
    watcher.stop_serving()
    server.stop(_GRACE_SECONDS).wait()
    guard.is_open = False
