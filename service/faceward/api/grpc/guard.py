"""What every call but health goes through: key, role, lane, status and metrics."""

import contextlib
import logging
import time
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from faceward.api.call import Call
from faceward.api.methods import Method
from faceward.api.metrics.calls import Metrics
from faceward.api.queues import RequestQueue
from faceward.api.status import CODES, as_refusal
from faceward.app.service import Service
from faceward.errors import REASON_TRAILER, Reason, invalid

log = logging.getLogger(__name__)


class RpcGuard:
    def __init__(
        self, service: Service, metrics: Metrics, queues: Mapping[str, RequestQueue]
    ) -> None:
        self.service = service
        self.metrics = metrics
        self.queues = queues
        self.is_open = False

    def guard(
        self, service: ServiceDescriptor, handlers: Mapping[str, Method]
    ) -> grpc.GenericRpcHandler:
        methods = {
            m.name: self._guarded(m, handlers[m.name])
            for m in service.methods
            if m.name in handlers
        }
        return grpc.method_handlers_generic_handler(service.full_name, methods)

    def _guarded(self, method: MethodDescriptor, policy: Method) -> Any:
        """Every method takes a stream of bytes, which on the wire is the same as one message.

        gRPC would otherwise read a large message before the key or the queue had been looked at.
        """
        request_type = GetMessageClass(method.input_type)
        handler = policy.handler
        queue = self.queues[policy.queue]
        self.metrics.expect(method.name)

        def parse(raw: bytes) -> Message:
            try:
                return request_type.FromString(raw)
            except DecodeError:
                raise invalid(f"The message is no {method.input_type.name}.") from None

        def admitted(context: grpc.ServicerContext) -> Call:
            call = Call(self, context)
            call.caller.require(policy.permission)
            return call

        def answer(raw: bytes, call: Call) -> Any:
            if not call.context.is_active():
                raise grpc.RpcError
            return handler(parse(raw), call).SerializeToString()

        def unary(messages: Iterator[bytes], context: grpc.ServicerContext) -> Any:
            with self._accounted(method.name, context):
                call = admitted(context)
                with queue.place():
                    raw = queue.read(messages, call.seconds_left)
                    return queue.run(partial(answer, raw, call), len(raw), call.seconds_left)

        def streaming(messages: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            with self._accounted(method.name, context):
                call = admitted(context)
                with queue.place():
                    many = method.client_streaming
                    request = map(parse, messages) if many else parse(next(messages, b""))
                    with contextlib.closing(handler(request, call)) as responses:
                        for response in responses:
                            yield response.SerializeToString()

        if method.server_streaming:
            return grpc.stream_stream_rpc_method_handler(streaming)
        return grpc.stream_unary_rpc_method_handler(unary)

    @contextlib.contextmanager
    def _accounted(self, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        started, code, refusal = time.perf_counter(), grpc.StatusCode.CANCELLED, None
        try:
            yield
            code = grpc.StatusCode.OK
        except grpc.RpcError:  # the caller has gone
            if context.time_remaining() <= 0:
                code = grpc.StatusCode.DEADLINE_EXCEEDED
            raise
        except Exception as error:
            refusal = as_refusal(error)
            reason, message, code = refusal.reason, refusal.message, CODES[refusal.reason]
        finally:
            self.metrics.count_call(method, code.name, time.perf_counter() - started)
        if refusal is not None:
            # The traceback's frames hold the request, and would wait for the garbage collector.
            refusal.__traceback__ = None
            if reason is not Reason.OVERLOADED:
                about = {"method": method, "code": code.name, "reason": reason}
                log.info("call refused", extra=about | {"peer": context.peer()})
            context.set_trailing_metadata(((REASON_TRAILER, reason.value),))
            context.abort(code, message)
