"""Delivers messages in order on a thread of its own, and gives each up when it is too old."""

import logging
import queue
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self

from faceward.errors import FacewardError, Reason
from faceward.watch import metrics
from faceward.watch.health import Health

log = logging.getLogger(__name__)

EVENT_SECONDS = 600.0
_MOST_WAITING = 10_000
_ATTEMPT_SECONDS = 10.0
_LONGEST_PAUSE_SECONDS = 10.0
_CLOSE_SECONDS = 5.0


@dataclass(frozen=True, slots=True)
class Feed:
    """What is published: one door's decisions, or with no `door` the events of all doors.

    A lock acts on a decision, so it is sent at most once. An event is only a record, so it is
    sent again until it arrives. Either is dropped after `lifetime` seconds.
    """

    door: str | None = None
    lifetime: float = EVENT_SECONDS
    home: Path = Path()  # the data folder
    health: Health = field(default_factory=Health)  # to which an output reports its problem
    on_drop: Callable[[Mapping[str, Any], Reason], object] = lambda *_: None  # for each lost row


@dataclass(frozen=True, slots=True)
class Message:
    row: Mapping[str, Any]
    deadline: float  # on the monotonic clock
    id: str = field(default_factory=lambda: f"msg_{uuid.uuid4().hex}")

    def seconds_left(self) -> float:
        """How long one step of sending may take. Raises TimeoutError once it is too late."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError("it is too late")
        return min(left, _ATTEMPT_SECONDS)


class Sender(Protocol):
    kind: str

    def send(self, message: Message) -> None:
        """Raises OSError, with no secret in its text, if the message may not have arrived.

        Raises FacewardError if this output cannot carry such a message.
        """

    def close(self) -> None: ...


class Outbox:
    def __init__(self, sender: Sender, feed: Feed) -> None:
        self._sender = sender
        self._feed = feed
        self._waiting: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._unsent: dict[str, Message] = {}  # by ID: those that wait, and the one being sent
        self._sent = metrics.MESSAGES.labels(feed.door or "", sender.kind, "sent")
        self._dropped = metrics.MESSAGES.labels(feed.door or "", sender.kind, "dropped")
        self._thread = threading.Thread(target=self._run, name=sender.kind, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._waiting.put(None)
        self._thread.join(_CLOSE_SECONDS)
        for message in list(self._unsent.values()):
            self._drop(message.row, "the output was closed")
        self._unsent.clear()
        self._sender.close()

    def put(self, row: Mapping[str, Any], age: float = 0) -> None:
        """Never waits. `age` is how many seconds of the message's lifetime have already passed."""
        if self._waiting.qsize() >= _MOST_WAITING:
            self._drop(row, "too many are waiting")
        else:
            message = Message(row, time.monotonic() + self._feed.lifetime - age)
            self._unsent[message.id] = message
            self._waiting.put(message)

    def _run(self) -> None:
        while (message := self._waiting.get()) and message.id in self._unsent:
            self._deliver(message)
            self._unsent.pop(message.id, None)

    def _deliver(self, message: Message) -> None:
        pause = 0.25
        while True:
            try:
                self._sender.send(message)
            except FacewardError as error:
                self._drop(message.row, error.message, error.reason)
                return
            except OSError as error:
                if self._feed.door or time.monotonic() + pause >= message.deadline:
                    self._drop(message.row, str(error))
                    return
                log.warning("message delayed: %s", error, extra={"publisher": self._sender.kind})
                time.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            else:
                self._sent.inc()
                return

    def _drop(
        self, row: Mapping[str, Any], cause: str, reason: Reason = Reason.NOT_DELIVERED
    ) -> None:
        self._feed.on_drop(row, reason)
        self._dropped.inc()
        about = {"publisher": self._sender.kind, "door": self._feed.door}
        about |= {"reason": reason, "visit": row.get("visit")}
        log.error("message dropped: %s", cause, extra=about)
