"""The standard health service, which is the only one that needs no key."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from faceward.api.queues import RequestQueue
from faceward.errors import FacewardError

log = logging.getLogger(__name__)

_READ_AT_ONCE = 4


class Health:
    def __init__(self, service_name: str, is_ready: Callable[[], bool]) -> None:
        self.is_ready = is_ready
        self._names = ("", service_name)
        self._serving: bool | None = None
        self._servicer: Any = health.HealthServicer()
        self._reading = RequestQueue("health", _READ_AT_ONCE)
        self.update()

    def update(self) -> None:
        if (serving := self.is_ready()) != self._serving:
            if self._serving:
                log.warning("not serving: the replica is not current with its database")
            self._serving = serving
            status = HealthCheckResponse.SERVING if serving else HealthCheckResponse.NOT_SERVING
            for name in self._names:
                self._servicer.set(name, status)

    def stop_serving(self) -> None:
        self._servicer.enter_graceful_shutdown()

    def handler(self) -> grpc.GenericRpcHandler:
        """Takes each request as a stream of one, so that reading it is up to `_request`."""

        def check(messages: Iterator[bytes], context: grpc.ServicerContext) -> Any:
            return self._servicer.Check(self._request(messages), context)

        def watch(messages: Iterator[bytes], context: grpc.ServicerContext, send: Any) -> None:
            self._servicer.Watch(self._request(messages), context, send)

        watch.experimental_non_blocking = True  # type: ignore[attr-defined]  # holds no thread
        serialize = HealthCheckResponse.SerializeToString
        methods: dict[str, Any] = {
            "Check": grpc.stream_unary_rpc_method_handler(check, None, serialize),
            "Watch": grpc.stream_stream_rpc_method_handler(watch, None, serialize),
        }
        return grpc.method_handlers_generic_handler(health.SERVICE_NAME, methods)

    def _request(self, messages: Iterator[bytes]) -> HealthCheckRequest:
        """Beyond a few at once, a request is left unread and taken to be about the whole server.

        Requests that are slow, huge or never sent could otherwise hold every thread.
        """
        with contextlib.suppress(FacewardError, DecodeError), self._reading.place():
            return HealthCheckRequest.FromString(next(messages, b""))
        return HealthCheckRequest()
