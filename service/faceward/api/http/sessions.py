"""Signing a browser in and out."""

from collections.abc import Callable, Iterator
from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from faceward.api.call import Call, bearer_digest
from faceward.api.dispatcher import Dispatcher
from faceward.api.handlers.sessions import SIGN_IN_PATH
from faceward.api.http.channel import HttpChannel, in_turn
from faceward.api.http.site import Site
from faceward.app.admin import sessions
from faceward.errors import FacewardError, Reason

PATH = "/v1/session"


def is_followed_link(request: Request) -> bool:
    """A sign-in link that is opened as a page. It may be clicked on any site, such as a chat."""
    is_page = request.headers.get("sec-fetch-dest") == "document"
    return request.scope["path"] == SIGN_IN_PATH and request.method == "GET" and is_page


class SessionRoutes:
    def __init__(self, dispatcher: Dispatcher, site: Site) -> None:
        self._dispatcher = dispatcher
        self._replica = dispatcher.service.replica
        self._site = site
        dispatcher.metrics.expect("SignIn")

    def __iter__(self) -> Iterator[Route]:
        yield Route(PATH, self._session, methods=["POST", "DELETE"])
        yield Route(SIGN_IN_PATH, self._follow_link)

    async def _answer(
        self, name: str, request: Request, work: Callable[[Call], Response]
    ) -> Response:
        channel = HttpChannel(request)
        with self._dispatcher.call(name, channel) as call:
            self._dispatcher.require_open()
            call.enter("session", channel.host)
            return await in_turn(call, lambda: work(call))

    def _start_session(self, call: Call, key_digest: str) -> tuple[str, str]:
        call.authenticate(key_digest)
        secret, expire_time = sessions.sign_in(self._replica, key_digest)
        return secret, expire_time.isoformat(timespec="seconds")

    def _with_cookie(self, reply: Response, request: Request, secret: str) -> Response:
        """An empty secret removes the cookie."""
        reply.set_cookie(
            self._site.cookie_name(request),
            secret,
            max_age=int(sessions.SESSION_LIFETIME.total_seconds()) if secret else 0,
            secure=self._site.is_secure(request),
            httponly=True,
            samesite="strict",
        )
        for ended in self._site.ended_cookies(request):
            reply.delete_cookie(ended)
        return reply

    async def _session(self, request: Request) -> Response:
        return await (self._sign_in if request.method == "POST" else self._sign_out)(request)

    async def _sign_in(self, request: Request) -> Response:
        def work(call: Call) -> Response:
            key_digest = bearer_digest(request.headers.get("authorization", ""))
            secret, expire_time = self._start_session(call, key_digest)
            return self._with_cookie(JSONResponse({"expireTime": expire_time}), request, secret)

        return await self._answer("SignIn", request, work)

    async def _follow_link(self, request: Request) -> Response:
        def work(call: Call) -> Response:
            key_digest = sessions.redeem_link(self._replica, request.query_params.get("link", ""))
            secret, _ = self._start_session(call, key_digest)
            return self._with_cookie(RedirectResponse("/", HTTPStatus.SEE_OTHER), request, secret)

        if request.method == "HEAD":  # A program that checks links must not use this one up.
            return Response()
        if "sec-purpose" in request.headers:  # Nor may a browser's prefetch, which this calls off.
            return Response(status_code=HTTPStatus.SERVICE_UNAVAILABLE)
        try:
            return await self._answer("SignIn", request, work)
        except FacewardError as refusal:
            if refusal.reason is not Reason.UNAUTHENTICATED:
                raise
            return RedirectResponse("/?link=expired", HTTPStatus.SEE_OTHER)

    async def _sign_out(self, request: Request) -> Response:
        def work(_: Call) -> Response:
            sessions.sign_out(
                self._replica, request.cookies.get(self._site.cookie_name(request), "")
            )
            return self._with_cookie(JSONResponse({}), request, "")

        return await self._answer("SignOut", request, work)
