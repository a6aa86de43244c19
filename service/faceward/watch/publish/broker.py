"""One connection to an MQTT 5 broker, whose calls wait for the broker's answer."""

import contextlib
import os
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from faceward.watch.credentials import origin, secret
from faceward.watch.door_settings import PublishSettings
from faceward.watch.publish.sockets import discard_at_close
from faceward.watch.publish.tls import tls_context

ANSWER_SECONDS = 5.0
_PORTS = {"mqtts": 8883, "mqtt": 1883}
_KEEPALIVE_SECONDS = 10
_CONNECT = -1  # in place of a request's number


class RefusedError(OSError):
    """The broker said no, and the connection still stands."""


class Broker:
    """Where a broker is, and how to log in to it."""

    def __init__(self, settings: PublishSettings) -> None:
        url = urlsplit(settings.mqtt)
        self.name = origin(url)  # safe to show
        self.prefix = unquote(url.path).strip("/") or "faceward"
        self.address = url.hostname or "", url.port or _PORTS[url.scheme]
        self.tls = tls_context(settings) if url.scheme == "mqtts" else None
        self.user = unquote(url.username or "")
        self.password = unquote(url.password or "") or secret(
            settings.mqtt_password_file, "FACEWARD_MQTT_PASSWORD"
        )


class BrokerConnection:
    """It never connects again, so nothing that was written to it can be sent a second time.

    Every failure is an OSError. `on_message` and `on_end` are called on the connection's thread,
    and must not wait. `will` is the topic that the broker sets to `offline` when this ends.
    """

    def __init__(
        self,
        broker: Broker,
        on_message: Callable[[MQTTMessage], None],
        on_end: Callable[[], object],
        will: str | None = None,
    ) -> None:
        self.end = ""  # why the connection has ended, once it has
        self._on_end = on_end
        self._answers: dict[int, ReasonCode] = {}
        self._news = threading.Condition()
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, protocol=MQTTv5, reconnect_on_failure=False
        )
        if broker.tls:
            client.tls_set_context(broker.tls)
        if broker.user:
            client.username_pw_set(broker.user, os.fsencode(broker.password or ""))  # type: ignore[arg-type]
        if will:
            client.will_set(will, "offline", qos=1, retain=True)
        client.on_connect = lambda _, __, ___, reason, ____: self._note(_CONNECT, reason)
        client.on_publish = lambda _, __, request, reason, ___: self._note(request, reason)
        client.on_subscribe = client.on_unsubscribe = self._note_first
        client.on_message = lambda _, __, message: on_message(message)
        client.on_disconnect = self._on_disconnect
        client.on_socket_open = lambda _, __, link: discard_at_close(link)  # type: ignore[arg-type]
        client.connect(*broker.address, _KEEPALIVE_SECONDS)
        client.loop_start()
        try:
            self._await(_CONNECT, "the connection", ANSWER_SECONDS)
        except OSError:
            self.close()
            raise

    def publish(
        self,
        topic: str,
        payload: str,
        *,
        qos: int = 1,
        retain: bool = False,
        expiry: int | None = None,
        timeout: float = ANSWER_SECONDS,
    ) -> None:
        """At a `qos` of 0 the broker gives no answer, and this waits only until it is written."""
        properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        if expiry:
            properties.MessageExpiryInterval = expiry
        request = self._client.publish(topic, payload, qos, retain, properties).mid
        self._await(request, f"publishing to {topic}", timeout)

    def subscribe(self, topic: str, *, shows_retained: bool = False) -> None:
        """Unless it `shows_retained`, only messages from before the call have `retain` set."""
        options = SubscribeOptions(retainAsPublished=shows_retained)
        request = self._client.subscribe(topic, options=options)[1]
        self._await(request, f"subscribing to {topic}", ANSWER_SECONDS)

    def ping(self, timeout: float) -> None:
        """A round trip that needs no right, changes nothing, and that nobody else sees."""
        request = self._client.unsubscribe("faceward/ping")[1]
        self._await(request, None, timeout)

    def abandon(self, why: str) -> None:
        """Ends it from any thread, without waiting. What the broker has not received is lost."""
        with self._news:
            self.end = self.end or why
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))

    def close(self) -> None:
        self.abandon("the connection was closed")
        with contextlib.suppress(AttributeError):  # Paho's, if its thread ends at that moment
            self._client.loop_stop()

    def _await(self, request: int | None, what: str | None, timeout: float) -> None:
        with self._news:
            self._news.wait_for(lambda: request in self._answers or self.end, timeout)
            answer = self._answers.pop(request or 0, None)
        if answer is None:
            raise ConnectionError(self.end) if self.end else TimeoutError("it does not answer")
        if what and answer.is_failure:
            raise RefusedError(f"it refused {what} ({answer})")

    def _note(self, request: int, reason: ReasonCode) -> None:
        with self._news:
            self._answers[request] = reason
            self._news.notify_all()

    def _note_first(self, _: Any, __: Any, request: int, reasons: Any, ___: Any) -> None:
        self._note(request, reasons[0])

    def _on_disconnect(self, _: Any, __: Any, flags: Any, reason: ReasonCode, more: Any) -> None:
        said = ": ".join(filter(None, (str(reason), getattr(more, "ReasonString", ""))))
        with self._news:
            if flags.is_disconnect_packet_from_server:
                self.end = f"it closed the connection ({said})"
            self.end = self.end or "the connection was closed"
            self._news.notify_all()
        self._on_end()
