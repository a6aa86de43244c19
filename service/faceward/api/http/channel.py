"""One HTTP request as a call: its key, its body, and its waits for the caller."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from http import HTTPStatus
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request

from faceward.api.call import Call, CallerGoneError, bearer_digest
from faceward.api.http.connections import CONNECTION, BoundedProtocol
from faceward.api.http.replies import HttpError
from faceward.api.http.site import Site
from faceward.api.methods import Method
from faceward.app.admin import sessions
from faceward.errors import FacewardError, Reason

T = TypeVar("T")

_DEADLINE_SECONDS = 60


async def in_turn(call: Call, work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(call.submit(work))


class HttpChannel:
    def __init__(self, request: Request) -> None:
        self.request = request
        self._connection: BoundedProtocol = request.scope[CONNECTION]
        self._loop = asyncio.get_running_loop()
        self._deadline = time.monotonic() + _DEADLINE_SECONDS
        self._wait: asyncio.Timeout | None = None

    @property
    def host(self) -> str:
        return self.request.client.host if self.request.client else ""

    @property
    def peer(self) -> str:
        return f"{self.host}:{self.request.client.port}" if self.request.client else ""

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def is_active(self) -> bool:
        return not self._connection.transport.is_closing()

    @property
    def session(self) -> str | None:
        """The secret in the cookie. A key in the header goes before it."""
        request = self.request
        if "authorization" in request.headers:
            return None
        site: Site = request.app.site
        if site.ended_cookies(request):
            return None
        return request.cookies.get(site.cookie_name(request))

    def renew_deadline(self) -> None:
        self._deadline = time.monotonic() + _DEADLINE_SECONDS

    def interrupt(self, refusal: FacewardError) -> None:
        self._loop.call_soon_threadsafe(self._end_wait)

    def _end_wait(self) -> None:
        if self._wait and not self._wait.expired():
            self._wait.reschedule(0)

    @contextlib.asynccontextmanager
    async def waiting(self, call: Call) -> AsyncIterator[None]:
        """Surrounds each wait for the caller to send or to read."""
        with call.waiting():
            try:
                async with asyncio.timeout(None) as self._wait:
                    yield
            except (TimeoutError, ClientDisconnect):
                if call.ended and call.ended.reason is Reason.DEADLINE_EXCEEDED:
                    ended = call.ended
                    call.ended = HttpError(HTTPStatus.REQUEST_TIMEOUT, ended.reason, ended.message)
                raise CallerGoneError from None
            finally:
                self._wait = None

    async def admit(self, call: Call, method: Method) -> None:
        if secret := self.session:
            call.enter("session", self.host)  # Its key is not known yet.
            digest = await in_turn(
                call, lambda: sessions.key_digest_of(call.service.replica, secret)
            )
        else:
            digest = bearer_digest(self.request.headers.get("authorization", ""))
        call.admit(method, digest)
        self._connection.vouch()

    async def body(self, call: Call, most_bytes: int) -> bytes:
        """Counts against the key's share: from the start if its length is given, or as it comes."""
        counted, size, chunks = 0, 0, []

        def expect(total: int) -> None:
            nonlocal counted
            if total > most_bytes:
                message = f"The request's body has more than the limit of {most_bytes:,} bytes."
                raise HttpError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, Reason.LIMIT_EXCEEDED, message)
            if total > counted:
                call.hold(total - counted)
                counted = total

        expect(int(self.request.headers.get("content-length", 0)))
        async with self.waiting(call):
            async for chunk in self.request.stream():
                size += len(chunk)
                expect(size)
                chunks.append(chunk)
        self.renew_deadline()
        return b"".join(chunks)
