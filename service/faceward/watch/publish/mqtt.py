"""Publishes messages to an MQTT 5 broker, with a status topic that its last will sets offline."""

import contextlib
import json
import logging
import math
import os
import ssl
import sys
import threading
import time
from typing import Any
from urllib.parse import unquote

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from faceward.errors import FacewardError, Reason
from faceward.watch.credentials import origin, parse_url, secret
from faceward.watch.publish.home_assistant import discovery
from faceward.watch.publish.outbox import Feed, Message

log = logging.getLogger(__name__)

_PORTS = {"mqtts": 8883, "mqtt": 1883}
_KEEPALIVE_SECONDS = 10
_FIRST_CONNECTION_SECONDS = 5
_CLOSE_SECONDS = 2


class MqttSender:
    """Connects, and connects again, on a thread of its own."""

    kind = "mqtt"

    def __init__(self, url: str, feed: Feed, tls: ssl.SSLContext) -> None:
        parts = parse_url(url, "--mqtt", _PORTS)
        prefix = unquote(parts.path).strip("/") or "faceward"
        if "#" in url or "+" in prefix or "#" in prefix or not prefix.isprintable():
            message = "The path of --mqtt begins each topic, so it cannot hold + or #."
            raise FacewardError(Reason.INVALID_SETTING, message)
        base = f"{prefix}/doors/{feed.door}" if feed.door else f"{prefix}/events"
        self._topic = f"{base}/decision" if feed.door else base
        self._status_topic = f"{base}/status"
        self._door = feed.door
        self._broker = origin(parts)
        self._problem = ""
        self._has_tried = threading.Event()
        self._answers = threading.Condition()
        self._answered_request = 0

        self._client = client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        if parts.scheme == "mqtts":
            client.tls_set_context(tls)
        if parts.username:
            password = unquote(parts.password or "") or secret("FACEWARD_MQTT_PASSWORD") or ""
            client.username_pw_set(unquote(parts.username), os.fsencode(password))  # type: ignore[arg-type]
        client.will_set(self._status_topic, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 2)
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_disconnect = self._on_disconnect
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_status
        client.connect_async(
            parts.hostname or "", parts.port or _PORTS[parts.scheme], _KEEPALIVE_SECONDS
        )
        client.loop_start()
        self._has_tried.wait(_FIRST_CONNECTION_SECONDS)

    def send(self, message: Message) -> None:
        self._check_that_the_broker_answers(message.seconds_left())
        message.seconds_left()
        # The broker, too, drops it when it is too old, as for a subscriber who is away.
        properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        properties.MessageExpiryInterval = max(1, math.ceil(message.deadline - time.monotonic()))
        payload = json.dumps(message.row, default=str)
        qos = 0 if self._door else 1  # at most once, or at least once
        sent = self._client.publish(self._topic, payload, qos, properties=properties)
        if sent.rc != MQTTErrorCode.MQTT_ERR_SUCCESS:
            raise ConnectionError(f"{self._broker} is not connected")

    def _check_that_the_broker_answers(self, timeout: float) -> None:
        """What is written to a stalled connection waits in a buffer, and arrives late.

        Subscribing again is a round trip that changes nothing, and that nobody else sees.
        """
        request = self._client.is_connected() and self._client.subscribe(self._status_topic)[1]
        if not request:
            raise ConnectionError(f"{self._broker} is not connected")
        with self._answers:
            if not self._answers.wait_for(lambda: self._answered_request == request, timeout):
                raise TimeoutError(f"{self._broker} does not answer")

    def close(self) -> None:
        # Closing a socket with replies unread resets it, and the broker loses the last messages.
        with contextlib.suppress(OSError):
            self._check_that_the_broker_answers(_CLOSE_SECONDS)
        self._client.on_disconnect = self._client.on_message = None
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        self._client.loop_stop()

    def _on_connect(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._report(f"it refused the connection ({reason})")
            return
        self._problem = ""
        log.info("broker connected", extra={"broker": self._broker, "topic": self._topic})
        if self._door:
            for topic, config in discovery(self._door, self._topic, self._status_topic).items():
                client.publish(topic, json.dumps(config), retain=True)
        client.publish(self._status_topic, "online", retain=True)
        client.subscribe(self._status_topic)
        self._has_tried.set()

    def _on_connect_fail(self, *_: Any) -> None:
        # Paho passes no error, but calls this while it handles one.
        self._report(str(sys.exception() or "no connection"))

    def _on_disconnect(self, *_: Any) -> None:
        self._report(self._problem or "the connection was closed")

    def _on_subscribe(self, _: Client, __: Any, request: int, *___: Any) -> None:
        with self._answers:
            self._answered_request = request
            self._answers.notify_all()

    def _on_status(self, client: Client, _: Any, status: MQTTMessage) -> None:
        """The will of an earlier connection may come after this one has begun."""
        if status.payload == b"offline" and not status.retain:
            client.publish(self._status_topic, "online", retain=True)

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            log.error("broker unavailable: %s", problem, extra={"broker": self._broker})
        self._problem = problem
        self._has_tried.set()
