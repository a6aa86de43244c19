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
from faceward.watch.publish.outbox import Feed, Message
from faceward.watch.publish.tls import tls_context

log = logging.getLogger(__name__)

_SECRET_VARIABLE = "FACEWARD_WEBHOOK_SECRET"
_LEAST_KEY_BYTES = 24  # by the specification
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
    """It follows no redirect and uses no proxy, so a message goes only where the URL says."""

    kind = "webhook"

    def __init__(self, settings: PublishSettings, feed: Feed) -> None:
        self._url = urlsplit(settings.webhook)
        self._type = "door.decision" if feed.door else "audit.event"
        self._tls = tls_context(settings)
        self._signer = Webhook(_signing_key(settings.webhook_secret_file, feed.home))

    def send(self, message: Message) -> None:
        url = self._url
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        now = datetime.now(UTC)
        timestamp = message.row.get("time", now.isoformat())
        body = json.dumps(
            {"type": self._type, "timestamp": timestamp, "data": message.row}, default=str
        )
        try:
            with contextlib.closing(self._connection(message.seconds_left())) as connection:
                connection.connect()
                connection.sock.settimeout(message.seconds_left())  # connecting took time
                headers = self._headers(message.id, now, body)
                connection.request("POST", quote(target, string.punctuation), body, headers)
                status = connection.getresponse().status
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

    def close(self) -> None:
        """No connection outlives its message."""
