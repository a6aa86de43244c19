"""Turns the API's methods into gRPC handlers."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from faceward import limits
from faceward.api import requests
from faceward.api.call import Call, CallerGoneError, bearer_digest
from faceward.api.dispatcher import Dispatcher
from faceward.api.grpc.connections import KeylessConnections
from faceward.api.methods import Method
from faceward.api.status import CODES
from faceward.errors import OTHER_PERSON_TRAILER, REASON_TRAILER, FacewardError

WINDOW_BYTES = 2**20
"""What gRPC buffers of a message that nobody has asked for yet."""

# How long room stays reserved for a message that has not arrived.
_UPLOAD_SECONDS = 2.0
_FIRST_OF_A_STREAM_SECONDS = 0.25  # shorter, since a door may open its stream ahead of time


def _code(refusal: FacewardError) -> grpc.StatusCode:
    return grpc.StatusCode[CODES[refusal.reason].name]


class _Channel:
    def __init__(self, context: grpc.ServicerContext) -> None:
        self.context = context

    @property
    def key_digest(self) -> str:
        metadata = self.context.invocation_metadata()
        return bearer_digest(next((str(v) for k, v in metadata if k == "authorization"), ""))

    @property
    def peer(self) -> str:
        return self.context.peer()

    @property
    def seconds_left(self) -> float:
        return self.context.time_remaining()

    @property
    def is_active(self) -> bool:
        return self.context.is_active()

    def set_reason(self, refusal: FacewardError) -> None:
        trailers: list[tuple[str, str | bytes]] = [(REASON_TRAILER, refusal.reason.value)]
        if refusal.other_person_id:
            trailers.append((OTHER_PERSON_TRAILER, refusal.other_person_id.encode()))
        self.context.set_trailing_metadata(tuple(trailers))


class _UnaryChannel(_Channel):
    is_reading = True

    def interrupt(self, refusal: FacewardError) -> None:
        if self.is_reading:  # gRPC offers no other way to end the wait, and so no reason is sent.
            self.context.cancel()


class _StreamChannel(_Channel):
    def __init__(self, context: grpc.ServicerContext, send: Callable[[bytes | None], None]) -> None:
        super().__init__(context)
        self._send = send
        self._finished = threading.Lock()
        self._is_sending = False

    def send(self, response: Message) -> None:
        self._is_sending = True
        self._send(response.SerializeToString())
        self._is_sending = False
        if not self.is_active:
            raise CallerGoneError

    def finish(self, refusal: FacewardError | None = None) -> None:
        """Sends the status, the first time that it is called."""
        if self._finished.acquire(blocking=False):
            if refusal:
                self.set_reason(refusal)
                self.context.set_code(_code(refusal))
                self.context.set_details(refusal.message)
            self._send(None)

    def interrupt(self, refusal: FacewardError) -> None:
        if self._is_sending and self._finished.locked():
            self.context.cancel()  # The status is stuck behind a message that nobody reads.
        self.finish(refusal)


def _receive(call: Call, messages: Iterator[bytes]) -> bytes | None:
    with call.waiting():
        try:
            raw = next(messages, None)
        except grpc.RpcError:
            raise CallerGoneError from None
    call.hold(len(raw or b""))
    return raw


def _receive_only(call: Call, messages: Iterator[bytes]) -> bytes:
    """A message's size is not known before it is read, so this waits for room for the largest."""
    with call.room_for(limits.MESSAGE_BYTES, _UPLOAD_SECONDS):
        return _receive(call, messages) or b""


class _Requests(Iterator[Message]):
    """A stream's requests. Each is expected to be as large as the one before.

    This is no generator, which would keep the last request in memory while the stream is idle.
    """

    def __init__(
        self, call: Call, messages: Iterator[bytes], parse: Callable[[bytes], Message]
    ) -> None:
        self._call = call
        self._messages = messages
        self._parse = parse
        self._expected = limits.MESSAGE_BYTES, _FIRST_OF_A_STREAM_SECONDS

    def __next__(self) -> Message:
        self._call.release()
        if self._expected[0] > WINDOW_BYTES:
            with self._call.room_for(*self._expected):
                raw = _receive(self._call, self._messages)
        else:
            raw = _receive(self._call, self._messages)
        if raw is None:
            raise StopIteration
        self._expected = len(raw), _UPLOAD_SECONDS
        return self._parse(raw)


class _GrpcMethod:
    """Takes a stream of bytes, which on the wire is the same as one message.

    gRPC would otherwise read a large message before the key or the queue had been looked at.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        described: MethodDescriptor,
        method: Method,
        keyless: KeylessConnections,
    ) -> None:
        self._dispatcher = dispatcher
        self._keyless = keyless
        self._described = described
        self._method = method
        self._request_type = GetMessageClass(described.input_type)
        dispatcher.metrics.expect(described.name)

    def handler(self) -> Any:
        if self._described.server_streaming:
            return grpc.stream_stream_rpc_method_handler(self._stream)
        return grpc.stream_unary_rpc_method_handler(self._unary)

    def _admit(self, call: Call, channel: _Channel) -> None:
        call.admit(self._method, channel.key_digest)
        self._keyless.vouch(channel.peer)

    def _parse(self, call: Call, raw: bytes) -> Message:
        call.check(self._described.input_type, raw)
        return requests.parse(self._request_type, raw)

    def _answer(self, call: Call, raw: bytes) -> bytes:
        response: Message = call.handle(self._parse(call, raw))
        return response.SerializeToString()

    def _unary(self, messages: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
        channel = _UnaryChannel(context)
        status = grpc.StatusCode.CANCELLED, ""
        try:
            with self._dispatcher.call(self._described.name, channel) as call:
                self._admit(call, channel)
                raw = _receive_only(call, messages)
                channel.is_reading = False
                return call.in_turn(partial(self._answer, call, raw))
        except FacewardError as refusal:
            channel.set_reason(refusal)
            status = _code(refusal), refusal.message
            refusal.__traceback__ = None  # It holds the request until a garbage collection.
        except CallerGoneError:
            pass
        return context.abort(*status)

    def _stream(
        self,
        messages: Iterator[bytes],
        context: grpc.ServicerContext,
        send: Callable[[bytes | None], None],
    ) -> None:
        channel = _StreamChannel(context, send)
        try:
            with self._dispatcher.call(self._described.name, channel) as call:
                self._admit(call, channel)
                if self._described.client_streaming:
                    request: Any = _Requests(call, messages, partial(self._parse, call))
                else:
                    request = self._parse(call, _receive_only(call, messages))
                with contextlib.closing(call.handle(request)) as responses:
                    for response in responses:
                        with call.waiting():
                            channel.send(response)
        except FacewardError as refusal:
            channel.finish(refusal)
            refusal.__traceback__ = None
        except CallerGoneError:
            context.cancel()
        else:
            channel.finish()

    # gRPC then passes `send`, with which another thread can give a waiting stream its status.
    _stream.experimental_non_blocking = True  # type: ignore[attr-defined]


def service_handler(
    dispatcher: Dispatcher,
    service: ServiceDescriptor,
    methods: Mapping[str, Method],
    keyless: KeylessConnections,
) -> grpc.GenericRpcHandler:
    handlers = {
        each.name: _GrpcMethod(dispatcher, each, methods[each.name], keyless).handler()
        for each in service.methods
    }
    return grpc.method_handlers_generic_handler(service.full_name, handlers)
