"""A streaming RPC as the body of a GET, with the request's fields in the query."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import Any

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from faceward.api.call import Call, CallerGoneError
from faceward.api.dispatcher import Dispatcher
from faceward.api.http.channel import HttpChannel, in_turn
from faceward.api.http.parsing import named_once
from faceward.api.methods import METHODS
from faceward.app.admin import sessions
from faceward.errors import FacewardError

Headers = list[tuple[bytes, bytes]]


def query_fields(request: Request, known: Collection[str]) -> dict[str, Any]:
    given = named_once(request.query_params.multi_items(), known)
    return {name: value for name, value in given.items() if value}


def _body(content: bytes, *, more: bool) -> dict[str, Any]:
    return {"type": "http.response.body", "body": content, "more_body": more}


class Stream(ABC):
    """An ASGI application, since a refusal is an HTTP error only until the first byte is sent."""

    def __init__(self, dispatcher: Dispatcher, method: str) -> None:
        self._dispatcher = dispatcher
        self.method = method

    @abstractmethod
    def asked(self, request: Request) -> Any: ...

    @abstractmethod
    def headers(self, first_response: Any) -> Headers: ...

    @abstractmethod
    def content(self, response: Any) -> bytes: ...

    @abstractmethod
    def ending(self, refusal: FacewardError | None) -> bytes | None:
        """What ends a body that was cut short. None leaves it unfinished, as an error."""

    def _responses(self, call: Call, channel: HttpChannel) -> Iterator[tuple[Any, bytes]]:
        with contextlib.closing(call.handle(self.asked(channel.request))) as responses:
            for response in responses:
                if secret := channel.session:  # It may have expired, or been signed out.
                    sessions.key_digest_of(call.service.replica, secret)
                yield response, self.content(response)
                if not call.is_active:
                    raise CallerGoneError

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        channel, started = HttpChannel(Request(scope, receive)), False
        last: bytes | None = b""
        try:
            with self._dispatcher.call(self.method, channel) as call:
                await channel.admit(call, METHODS[self.method])
                responses = self._responses(call, channel)
                while pair := await in_turn(call, lambda: next(responses, None)):
                    async with channel.waiting(call):
                        if not started:
                            started = True
                            # Without this header, nginx holds the body back.
                            headers = [*self.headers(pair[0]), (b"x-accel-buffering", b"no")]
                            await send(
                                {"type": "http.response.start", "status": 200, "headers": headers}
                            )
                        await send(_body(pair[1], more=True))
                    channel.renew_deadline()
        except (FacewardError, CallerGoneError) as error:
            if not started:
                raise
            last = self.ending(error if isinstance(error, FacewardError) else None)
        if last is not None:
            await send(_body(last, more=False))
