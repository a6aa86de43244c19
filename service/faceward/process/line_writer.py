"""Logs and standard output, which must never stop a door."""

import contextlib
import os
import queue
import threading
from collections.abc import Callable

_MOST_WAITING = 1_000
_CLOSE_SECONDS = 1.0


class LineWriter:
    """Writes on a thread of its own. What a full disk or pipe does not take is lost."""

    def __init__(self, descriptor: int, on_loss: Callable[[OSError], object] = bool) -> None:
        self._descriptor = descriptor
        self._on_loss = on_loss
        self._waiting: queue.Queue[str | None] = queue.Queue(_MOST_WAITING)
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def write(self, line: str) -> None:
        try:
            self._waiting.put_nowait(line)
        except queue.Full:
            self._on_loss(BlockingIOError("nobody reads it"))

    def close(self) -> None:
        with contextlib.suppress(queue.Full):
            self._waiting.put_nowait(None)
        self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        is_cut = False
        while (line := self._waiting.get()) is not None:
            rest = whole = b"\n" * is_cut + line.encode()
            try:
                # Not through `sys.stdout`, whose lock a blocked write would hold at the exit.
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]
                is_cut = False
            except OSError as error:
                is_cut |= rest != whole
                self._on_loss(error)
