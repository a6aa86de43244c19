"""All that libosdp reads and writes passes here, so that no card read leaves late or in clear."""

import math
import threading
import time
from collections.abc import Callable

from osdp import Channel

from faceward.watch.osdp.bus import Bus
from faceward.watch.osdp.frames import Reply, in_place_of

_REPLY_SECONDS = 0.18  # A controller waits for 0.2.


class Line(Channel):
    """Emptying libosdp's queue is not enough to take a read back.

    It also keeps its last reply, and sends that again whenever the controller repeats a poll,
    however long the bus was cut in between.
    """

    def __init__(
        self, bus: Bus, address: int, on_turn: Callable[[], object], *, needs_security: bool
    ) -> None:
        """`on_turn` is called on libosdp's thread, each time that it looks for a command."""
        self.last_command = -math.inf  # on the monotonic clock
        self.has_arrived = threading.Event()  # the read that was last allowed
        self._bus, self._address = bus, address
        self._on_turn = on_turn
        self._needs_security = needs_security
        self._unread = b""
        self._looked = time.monotonic()  # for a command
        self._reply_by = -math.inf
        self._deadline = -math.inf
        self._sent: Reply | None = None  # a read, until the controller shows whether it got it
        self._last_frame = self._barred_frame = b""
        self._lock = threading.Lock()

    @property
    def awaits_answer(self) -> bool:
        return self._sent is not None

    def allow_read(self, deadline: float) -> None:
        """Lets one new read out until then."""
        with self._lock:
            self._deadline, self._sent, self._barred_frame = deadline, None, self._last_frame
            self.has_arrived.clear()

    def forbid_read(self) -> None:
        with self._lock:
            self._deadline = -math.inf
            if self._sent:
                self._bus.discard_unsent()

    def read(self, max_bytes: int) -> bytes:
        if not self._unread:
            before, self._looked = self._looked, time.monotonic()
            self._unread = self._bus.command_for(self._address)
            if self._unread:
                self.last_command, self._reply_by = self._looked, before + _REPLY_SECONDS
            self._on_turn()
        part, self._unread = self._unread[:max_bytes], self._unread[max_bytes:]
        return part

    def write(self, buf: bytes) -> int:
        reply = Reply.of(buf)
        with self._lock:
            if buf != self._last_frame:
                if self._sent and reply.follows(self._sent):
                    self.has_arrived.set()
                self._last_frame, self._barred_frame, self._sent = buf, b"", None
            if time.monotonic() > self._reply_by:
                # The process was held up. The controller will ask again, and would take this for
                # the answer to that, or be talking to another reader by now.
                pass
            elif not reply.is_card_read:
                self._bus.write(buf)
            elif self._may_send(buf, reply):
                self._sent = reply
                self._bus.write(buf)
            else:
                self._sent = None
                self._bus.write(in_place_of(reply, self._address))
        return len(buf)  # With less, libosdp would offer it again later.

    def flush(self) -> None:
        self._unread = b""

    def _may_send(self, frame: bytes, reply: Reply) -> bool:
        is_in_time = time.monotonic() < self._deadline and frame != self._barred_frame
        return is_in_time and (reply.is_secure or not self._needs_security)
