"""Logs and standard output, which must never stop a door."""

import contextlib
import math
import os
import queue
import select
import threading
import time
from collections.abc import Callable

_MOST_WAITING = 1_000
_CLOSE_SECONDS = 1.0
UNREAD = "nobody reads it"

OnEnd = Callable[[OSError | None], object]
"""Learns that a line was written, or why it was lost."""


class LineWriter:
    """Writes on a thread of its own. What a full disk or pipe does not take is lost."""

    def __init__(self, descriptor: int, on_loss: Callable[[OSError], object] = bool) -> None:
        self._descriptor = descriptor
        self._on_loss = on_loss
        self._waiting: queue.Queue[tuple[str, float, OnEnd] | None] = queue.Queue(_MOST_WAITING)
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def write(self, line: str, deadline: float = math.inf, on_end: OnEnd = bool) -> None:
        """Past the `deadline`, on the monotonic clock, the line is no longer written."""
        try:
            self._waiting.put_nowait((line, deadline, on_end))
        except queue.Full:
            self._lose(BlockingIOError(UNREAD), on_end)

    def has_room(self, seconds: float = 0) -> bool:
        """False for a pipe that stays full for so long."""
        if not hasattr(select, "poll"):  # Windows cannot tell.
            return True
        poll = select.poll()
        poll.register(self._descriptor, select.POLLOUT)
        return bool(poll.poll(1000 * seconds))

    def close(self) -> None:
        with contextlib.suppress(queue.Full):
            self._waiting.put_nowait(None)
        self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        is_cut = False
        while waiting := self._waiting.get():
            line, deadline, on_end = waiting
            rest = whole = b"\n" * is_cut + line.encode()
            try:
                seconds = deadline - time.monotonic()
                if seconds < 0 or (seconds < math.inf and not self.has_room(seconds)):
                    raise BlockingIOError(UNREAD)
                # Not through `sys.stdout`, whose lock a blocked write would hold at the exit.
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]
            except OSError as error:
                is_cut |= rest != whole
                self._lose(error, on_end)
            else:
                is_cut = False
                on_end(None)

    def _lose(self, error: OSError, on_end: OnEnd) -> None:
        self._on_loss(error)
        on_end(error)
