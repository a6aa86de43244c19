"""Publishes messages to an MQTT 5 broker, with a status topic that says whether the door works."""

import contextlib
import json
import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from paho.mqtt.client import MQTTMessage

from faceward.watch.door_settings import DoorSettings, PublishSettings
from faceward.watch.publish.broker import ANSWER_SECONDS, Broker, BrokerConnection, RefusedError
from faceward.watch.publish.home_assistant import discovery
from faceward.watch.publish.outbox import Feed, Message

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 1.0  # before a new connection, and before a refused right is tried again
_ECHO_SECONDS = _CLOSE_SECONDS = 2.0
_ROUND_TRIP_SECONDS = 0.5
_MOST_CLOSINGS = 2  # in a row. One may be chance.


class _StepClosedError(OSError):
    """The connection ended at a step that the messages can do without."""


class MqttSender:
    """Connects, and connects again, on a thread of its own."""

    kind = "mqtt"

    def __init__(self, settings: PublishSettings, feed: Feed) -> None:
        self._broker = broker = Broker(settings)
        self._feed = feed
        base = f"{broker.prefix}/doors/{feed.door}" if feed.door else f"{broker.prefix}/events"
        self._topic = f"{base}/decision" if feed.door else base
        self._status_topic = f"{base}/status"
        self._discovery = settings.discovery if isinstance(settings, DoorSettings) else ""
        self._about = {"broker": broker.name, "door": feed.door}

        self._connection: BrokerConnection | None = None  # once it is set up
        self._closings: Counter[str] = Counter()  # by the step at which the broker hung up
        self._logged: set[str] = set()  # since the broker last came back
        self._shown: str | None = None  # the problem that the status topics hold
        self._has_right = False  # as far as is known
        self._has_echoes = False
        self._echo = threading.Event()
        self._news, self._has_tried, self._is_closed = (threading.Event() for _ in range(3))

        feed.health.on_change(self._news.set)
        self._thread = threading.Thread(target=self._keep_connected, name="broker", daemon=True)
        self._thread.start()
        self._has_tried.wait(ANSWER_SECONDS)

    def send(self, message: Message) -> None:
        if (connection := self._connection) is None:
            raise ConnectionError(f"{self._broker.name} is not connected")
        if self._feed.door and not self._has_right:
            raise RefusedError(f"{self._broker.name} does not allow publishing to {self._topic}")
        # What is written to a stalled connection waits in a buffer, and arrives late.
        connection.ping(message.seconds_left())
        self._echo.clear()
        seconds = max(message.seconds_left(), _ROUND_TRIP_SECONDS)
        try:
            connection.publish(
                self._topic,
                json.dumps(message.row, default=str),
                qos=0 if self._feed.door else 1,  # at most once, or at least once
                # The broker, too, drops it when it is too old, as for a subscriber who is away.
                expiry=max(1, math.ceil(message.deadline - time.monotonic())),
                timeout=seconds,
            )
            if self._feed.door:  # The link may have stalled just now.
                connection.ping(seconds)
        except TimeoutError:
            if self._feed.door:
                connection.abandon("it did not take a decision in time")
            raise
        if self._has_echoes and not self._echo.wait(_ECHO_SECONDS):
            self._has_right = False
            self._news.set()
            raise OSError(f"{self._broker.name} did not pass it on")

    def close(self) -> None:
        self._is_closed.set()
        self._news.set()
        self._thread.join(2 * _CLOSE_SECONDS)

    def _keep_connected(self) -> None:
        while not self._is_closed.is_set():
            try:
                with contextlib.closing(
                    BrokerConnection(self._broker, self._hear, self._news.set, self._status_topic)
                ) as connection:
                    self._serve(connection)
            except _StepClosedError:
                continue
            except OSError as error:
                self._report(str(error))
                self._has_tried.set()
            self._is_closed.wait(_PAUSE_SECONDS)

    def _serve(self, connection: BrokerConnection) -> None:
        """Until the sender is closed. Raises OSError when the connection ends."""
        self._shown, self._has_right, self._has_echoes = None, False, False
        self._step(
            "reading the status", connection, partial(connection.subscribe, self._status_topic)
        )
        if self._feed.door:
            self._step(
                "reading the decisions", connection, partial(connection.subscribe, self._topic)
            )
        if self._discovery:
            self._step("discovery", connection, partial(self._announce, connection))
        try:
            while not self._is_closed.is_set():
                self._news.clear()
                if connection.end:
                    self._closings.clear()
                    raise ConnectionError(connection.end)
                if not self._has_right:
                    self._prove_right(connection)
                self._connection = connection
                if self._shown != self._feed.health.problem:
                    self._step("the status", connection, partial(self._show_status, connection))
                self._has_tried.set()
                self._news.wait(None if self._has_right else _PAUSE_SECONDS)
        finally:
            self._connection = None
        # Closing a socket with replies unread resets it, and the broker loses the last messages.
        with contextlib.suppress(OSError):
            connection.ping(_CLOSE_SECONDS)

    def _step(self, name: str, connection: BrokerConnection, action: Callable[[], object]) -> None:
        """Does what messages can do without. Some brokers hang up on what they do not allow."""
        if self._closings[name] >= _MOST_CLOSINGS:
            return
        try:
            try:
                action()
            except RefusedError as error:
                connection.ping(ANSWER_SECONDS)  # It may hang up right after its answer.
                self._log_once(logging.WARNING, f"going on without {name}: {error}")
        except ConnectionError as error:
            self._closings[name] += 1
            if self._closings[name] == _MOST_CLOSINGS:
                self._log_once(logging.WARNING, f"going on without {name}: {error}")
            raise _StepClosedError from None
        self._closings[name] = 0

    def _announce(self, connection: BrokerConnection) -> None:
        assert self._feed.door
        messages = discovery(self._discovery, self._feed.door, self._topic, self._status_topic)
        for topic, config in messages.items():
            connection.publish(topic, json.dumps(config), retain=True)

    def _prove_right(self, connection: BrokerConnection) -> None:
        """A broker drops a decision that it does not allow without a word. It answers this test.

        If the test also comes back to us, then so must each decision.
        """
        if door := self._feed.door:
            test = {"decision": None, "person_id": None, "reason": "CONNECTION_TEST", "door": door}
            self._echo.clear()
            try:
                connection.publish(self._topic, json.dumps(test), expiry=1)
            except RefusedError as error:
                self._report(str(error))
                return
            connection.ping(ANSWER_SECONDS)
            self._has_echoes = self._echo.is_set()
        self._has_right = True
        self._report("")
        log.info("broker connected", extra=self._about | {"topic": self._topic})

    def _show_status(self, connection: BrokerConnection) -> None:
        self._shown = problem = self._feed.health.problem
        connection.publish(self._status_topic, "offline" if problem else "online", retain=True)
        if self._feed.door:
            topic = f"{self._status_topic}/reason"
            self._step(
                "the reason", connection, partial(connection.publish, topic, problem, retain=True)
            )

    def _hear(self, message: MQTTMessage) -> None:
        if message.topic == self._topic:
            self._echo.set()
        elif message.payload == b"offline" and not message.retain and self._shown == "":
            self._shown = None  # The will of an earlier connection came after this one began.
            self._news.set()

    def _report(self, problem: str) -> None:
        is_news = self._feed.health.report("broker", problem)
        if problem:
            self._log_once(logging.ERROR, f"broker unavailable: {problem}")
        elif is_news:
            self._logged.clear()

    def _log_once(self, level: int, message: str) -> None:
        if message not in self._logged:
            self._logged.add(message)
            log.log(level, "%s", message, extra=self._about)
