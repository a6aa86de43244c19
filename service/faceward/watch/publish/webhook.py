"""Posts messages over HTTP, signed as the Standard Webhooks specification describes."""

import base64
import contextlib
import http.client
import json
import logging
import secrets
import string
import threading
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes, urlsplit

from standardwebhooks import Webhook

from faceward.errors import FacewardError, Reason
from faceward.settings import read_file
from faceward.watch.credentials import origin, secret
from faceward.watch.door_settings import PublishSettings
from faceward.watch.health import UNTESTED_SECONDS
from faceward.watch.publish.outbox import Feed, Message
from faceward.watch.publish.sockets import discard_at_close
from faceward.watch.publish.tls import tls_context

log = logging.getLogger(__name__)

_SECRET_VARIABLE = "FACEWARD_WEBHOOK_SECRET"
_LEAST_KEY_BYTES = 24  # by the specification
_TEST_SECONDS = 5.0
_PAUSE_SECONDS, _PAUSE_AFTER_FAILURE_SECONDS = 30.0, 2.0  # between tests
_MAKING_SECRET = threading.Lock()  # A site's doors share the file.


def _signing_key(given: Path | None, home: Path) -> bytes:
    """The one given, or else that of a file in the data folder, which the first use makes."""
    text, where = secret(given, _SECRET_VARIABLE), str(given or _SECRET_VARIABLE)
    if text is None:
        file = home / "webhook.secret"
        with _MAKING_SECRET:
            if not file.exists() or not file.stat().st_size:
                home.mkdir(mode=0o700, parents=True, exist_ok=True)
                file.touch(mode=0o600)
                file.write_text(f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}\n")
        log.info("webhooks are signed with the secret in %s", file)
        text, where = read_file(file).decode(errors="replace"), str(file)
    with contextlib.suppress(ValueError):
        digits = text.strip().removeprefix("whsec_").rstrip("=")
        key = base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
        if len(key) >= _LEAST_KEY_BYTES:
            return key
    raise FacewardError(
        Reason.INVALID_SETTING,
        f"{where} must hold whsec_ and at least {_LEAST_KEY_BYTES} random bytes in base64. "
        'This makes one: echo "whsec_$(openssl rand -base64 32)"',
    )


class WebhookSender:
    """It follows no redirect and uses no proxy, so a message goes only where the URL says.

    For a door's health, it also connects now and then without sending anything.
    """

    kind = "webhook"

    def __init__(self, settings: PublishSettings, feed: Feed) -> None:
        self._url = urlsplit(settings.webhook)
        self._type = "door.decision" if feed.door else "audit.event"
        self._tls = tls_context(settings)
        self._signer = Webhook(_signing_key(settings.webhook_secret_file, feed.home))
        self._health, self._about = feed.health, {"door": feed.door}
        self._fair_seconds = min(feed.lifetime / 4, _TEST_SECONDS)
        self._is_closed, self._needs_test = False, threading.Event()
        if feed.door:
            threading.Thread(target=self._keep_testing, name="webhook test", daemon=True).start()

    def send(self, message: Message) -> None:
        seconds = message.seconds_left()
        try:
            self._post(message, seconds)
        except OSError as error:
            if seconds >= self._fair_seconds:  # A message that was nearly late proves nothing.
                self._health.report("webhook", str(error), UNTESTED_SECONDS)
            self._needs_test.set()
            raise
        self._health.report("webhook", "")

    def close(self) -> None:
        self._is_closed = True
        self._needs_test.set()

    def _keep_testing(self) -> None:
        was_down = False
        while not self._is_closed:
            try:
                with contextlib.closing(self._connection(_TEST_SECONDS)) as connection:
                    connection.connect()
            except OSError as error:
                problem = f"{origin(self._url)} gave no answer ({error})"
                if self._health.report("webhook", problem):
                    log.error("webhook unavailable: %s", problem, extra=self._about)
                was_down = True
            else:
                if was_down:  # Otherwise only a message can show that a failure is over.
                    self._health.report("webhook", "")
                    log.info("webhook connected", extra=self._about)
                was_down = False
            if self._needs_test.wait(_PAUSE_AFTER_FAILURE_SECONDS if was_down else _PAUSE_SECONDS):
                self._needs_test.clear()

    def _post(self, message: Message, seconds: float) -> None:
        url = self._url
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        now = datetime.now(UTC)
        timestamp = message.row.get("time", now.isoformat())
        body = json.dumps(
            {"type": self._type, "timestamp": timestamp, "data": message.row}, default=str
        )
        try:
            with contextlib.closing(self._connection(seconds)) as connection:
                connection.connect()
                connection.sock.settimeout(message.seconds_left())  # connecting took time
                headers = self._headers(message.id, now, body)
                try:
                    connection.request("POST", quote(target, string.punctuation), body, headers)
                    status = connection.getresponse().status
                except TimeoutError:
                    discard_at_close(connection.sock)
                    raise
        except OSError as error:
            raise OSError(f"{origin(url)} gave no answer ({error})") from None
        except http.client.HTTPException:
            raise OSError(f"{origin(url)} did not answer in HTTP") from None
        if status // 100 != 2:
            raise OSError(f"{origin(url)} answered with status {status}")

    def _connection(self, timeout: float) -> http.client.HTTPConnection:
        host = self._url.netloc.rpartition("@")[2]
        if self._url.scheme == "https":
            return http.client.HTTPSConnection(host, timeout=timeout, context=self._tls)
        return http.client.HTTPConnection(host, timeout=timeout)

    def _headers(self, message_id: str, now: datetime, body: str) -> dict[str, str]:
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, body),
        }
        if self._url.username:
            login = unquote_to_bytes(f"{self._url.username}:{self._url.password or ''}")
            headers["authorization"] = f"Basic {base64.b64encode(login).decode()}"
        return headers
