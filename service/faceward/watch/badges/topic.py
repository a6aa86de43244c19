"""Takes badge reads from an MQTT topic, and only those that are happening now."""

import contextlib
import logging
import threading
import time
from collections import deque
from typing import Self

from paho.mqtt.client import MQTTMessage

from faceward.watch.badges.reads import BadgeRead, parse_read
from faceward.watch.door_settings import DoorSettings
from faceward.watch.health import Health
from faceward.watch.publish.broker import ANSWER_SECONDS, Broker, BrokerConnection

log = logging.getLogger(__name__)

_PING_SECONDS = 0.5
_PAUSE_SECONDS = 1.0  # before a new connection
_MOST_READS = 100


class BadgeTopic:
    """Each connection is a new session, so the broker keeps no read for a watcher that is away.

    A read can still wait inside a stalled connection. So it is dated by the last ping that was
    answered before it came: the broker cannot have sent it earlier than that.
    """

    def __init__(self, settings: DoorSettings, door: str, health: Health) -> None:
        self._broker = Broker(settings)
        self._topic = settings.badge_topic
        self._health = health
        self._about = {"broker": self._broker.name, "door": door, "topic": self._topic}
        self._reads: deque[BadgeRead] = deque(maxlen=_MOST_READS)
        self._stamped: deque[tuple[str, float | None]] = deque(maxlen=_MOST_READS)
        self._pinged = 0.0
        self._is_closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="badges", daemon=True)

    def __enter__(self) -> Self:
        self._health.report("badges", "it is connecting")
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed.set()
        self._thread.join(_PAUSE_SECONDS)

    def take(self) -> list[BadgeRead]:
        """The reads since the last call."""
        return [self._reads.popleft() for _ in range(len(self._reads))]

    def _keep_connected(self) -> None:
        while not self._is_closed.is_set():
            self._pinged = time.monotonic()
            try:
                with contextlib.closing(BrokerConnection(self._broker, self._hear, bool)) as broker:
                    self._listen(broker)
            except OSError as error:
                if self._health.report("badges", str(error)):
                    log.error("badge reads unavailable: %s", error, extra=self._about)
            self._is_closed.wait(_PAUSE_SECONDS)

    def _listen(self, connection: BrokerConnection) -> None:
        connection.subscribe(self._topic, shows_retained=True)
        self._health.report("badges", "")
        log.info("waiting for badge reads", extra=self._about)
        while not self._is_closed.wait(_PING_SECONDS):
            asked = time.monotonic()
            connection.ping(ANSWER_SECONDS)
            self._pinged = asked

    def _hear(self, message: MQTTMessage) -> None:
        try:
            if message.retain:
                raise ValueError("it is retained, so it may be old. Publish reads without that")
            read = parse_read(bytes(message.payload), self._pinged)
            if read.stamp is not None:
                if (read.badge, read.stamp) in self._stamped:
                    raise ValueError("it came twice")
                self._stamped.append((read.badge, read.stamp))
            self._reads.append(read)
        except ValueError as error:
            log.warning("badge read ignored: %s", error, extra=self._about)
