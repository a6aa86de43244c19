"""The ASGI application: its routes, and what holds for every request."""

import functools
import json
import mimetypes
import threading
from http import HTTPStatus
from pathlib import Path

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from faceward.api.call import CallerGoneError, bearer_digest
from faceward.api.dispatcher import Dispatcher
from faceward.api.handlers.sessions import SIGN_IN_PATH
from faceward.api.http import calls, downloads, events, openapi
from faceward.api.http.replies import HttpError, refusal_reply
from faceward.api.http.sessions import SessionRoutes, is_followed_link
from faceward.api.http.site import Site
from faceward.api.methods import SERVICE
from faceward.errors import FacewardError, Reason

CONSOLE_FILES = Path(__file__).parents[2] / "console" / "static"
_API_PATHS = ("/v1/", f"/{SERVICE.full_name}/", SIGN_IN_PATH)
_CONTENT_SECURITY_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; "
    b"img-src 'self' data: blob:; media-src 'self' blob:; connect-src 'self'; "
    b"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _CONTENT_SECURITY_POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
]
_API_HEADERS = [*_HEADERS, (b"cache-control", b"no-store")]
# The console's files hold no data. A browser keeps them, and asks each time if they have changed.
_FILE_HEADERS = [
    *_HEADERS,
    (b"cache-control", b"no-cache"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"permissions-policy", b"camera=(self), microphone=(), geolocation=()"),
]
_BUILDING = threading.Lock()


@functools.cache
def _document() -> bytes:
    return json.dumps(openapi.document(), separators=(",", ":")).encode()


def _describe(_: Request) -> Response:
    """Requests that come together must not each build it: `ast.parse` can fail across threads."""
    with _BUILDING:
        return Response(_document(), media_type="application/json")


def _no_route(request: Request, status: int) -> HttpError:
    message = f"There is no route for {request.method} at this path. {openapi.PATH} lists them."
    return HttpError(status, Reason.ROUTE_NOT_FOUND, message)


class Application:
    def __init__(self, dispatcher: Dispatcher, site: Site) -> None:
        self._dispatcher = dispatcher
        self.site = site
        routes = [
            *calls.routes(dispatcher),
            Route(events.PATH, events.EventStream(dispatcher), methods=["GET"]),
            *(
                Route(path, downloads.Download(dispatcher, *route), methods=["GET"])
                for path, route in downloads.ROUTES.items()
            ),
            *SessionRoutes(dispatcher, site),
        ]
        self._api = Router(routes, redirect_slashes=False)
        mimetypes.add_type("text/javascript", ".js")  # Some systems' tables have it as plain text.
        files = StaticFiles(directory=CONSOLE_FILES, html=True, check_dir=False)
        files.config_checked = True
        public = [
            Route(openapi.HEALTH_PATH, self._health),
            Route(openapi.PATH, _describe),
        ]
        self._public = Router(public, redirect_slashes=False, default=files)

    def has_key(self, scope: Scope) -> bool:
        """Whether it is a call with a working key. A session is known only to the database."""
        try:
            digest = bearer_digest(Headers(scope=scope).get("authorization", ""))
            self._dispatcher.service.replica.keys.caller(digest)
        except FacewardError:
            return False
        return bool(scope["path"].startswith(_API_PATHS))

    async def _health(self, _: Request) -> Response:
        ready = self._dispatcher.is_ready()
        status = HTTPStatus.OK if ready else HTTPStatus.SERVICE_UNAVAILABLE
        return JSONResponse({"ready": ready}, status)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, is_api = Request(scope), scope["path"].startswith(_API_PATHS)
        scope["app"] = self  # Starlette then raises what it would otherwise answer as plain text.

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                added = _API_HEADERS if is_api else _FILE_HEADERS
                message = {**message, "headers": [*message["headers"], *added]}
            await send(message)

        reply: ASGIApp
        try:
            if scope["path"] != openapi.HEALTH_PATH:  # A proxy's check may have any name, or none.
                self.site.check_host(request)
            if is_api and not is_followed_link(request):
                self.site.check_origin(request)
            await (self._api if is_api else self._public)(scope, receive, send_with_headers)
            return
        except HTTPException as error:
            reply = refusal_reply(_no_route(request, error.status_code))
            reply.headers.update(error.headers or {})
        except FacewardError as refusal:
            reply = refusal_reply(refusal)
            refusal.__traceback__ = None  # It holds the request until a garbage collection.
        except CallerGoneError:
            reply = Response(status_code=HTTPStatus.REQUEST_TIMEOUT)
        await reply(scope, receive, send_with_headers)
