"""The standard health service, which is the only one that needs no key."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

_READ_AT_ONCE = 4
WATCHERS = 1_024


class Health:
    def __init__(self, service_name: str, is_ready: Callable[[], bool]) -> None:
        self._is_ready = is_ready
        self._names = ("", service_name)
        self._serving: bool | None = None
        self._servicer: Any = health.HealthServicer()
        self._reading = threading.Semaphore(_READ_AT_ONCE)
        self._watching = threading.Semaphore(WATCHERS)
        self.update()

    def update(self) -> None:
        if (serving := self._is_ready()) != self._serving:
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
            request = self._request(messages)
            if request.service not in self._names:  # The servicer would keep each name for ever.
                request.service = "unknown"
            if not self._watching.acquire(blocking=False):
                context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "Too many watchers. Use Check.")
            if not context.add_callback(self._watching.release):  # It has ended already.
                self._watching.release()
                context.abort(grpc.StatusCode.CANCELLED, "")
            self._servicer.Watch(request, context, send)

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
        if self._reading.acquire(blocking=False):
            try:
                with contextlib.suppress(DecodeError):
                    return HealthCheckRequest.FromString(next(messages, b""))
            finally:
                self._reading.release()
        return HealthCheckRequest()
