"""Prints a door's decisions. Where it has no other output, they are its way to the lock."""

import json
import math
import queue
import threading
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from faceward.errors import Reason
from faceward.process.line_writer import UNREAD, LineWriter
from faceward.watch.health import UNTESTED_SECONDS
from faceward.watch.publish.outbox import Feed

_CLOSE_SECONDS = 1.0


class Printer:
    def __init__(self, writer: LineWriter, feed: Feed, *, is_only_output: bool) -> None:
        self._writer = writer
        self._feed = feed
        self._is_only_output = is_only_output
        self._unwritten: dict[str, Mapping[str, Any]] = {}  # by visit
        self._changed = threading.Condition()

    def put(self, row: Mapping[str, Any], age: float) -> None:
        """Never waits or fails."""
        if self._is_only_output:
            deadline = time.monotonic() + self._feed.lifetime - age
            with self._changed:
                self._unwritten[row["visit"]] = row
            self._writer.write(_line(row), deadline, partial(self._note_end, row))
        else:
            self._writer.write(_line(row))

    def put_and_wait(self, row: Mapping[str, Any]) -> None:
        """Nobody waits at a recording's door, and no row of it may be lost."""
        ends: queue.SimpleQueue[OSError | None] = queue.SimpleQueue()
        self._writer.write(_line(row), math.inf, ends.put)
        if error := ends.get():
            raise error

    def check(self) -> None:
        if self._is_only_output:
            self._feed.health.report("output", "" if self._writer.has_room() else UNREAD)

    def close(self) -> None:
        """Counts as dropped what still waits, since the process may end before it is written."""
        with self._changed:
            self._changed.wait_for(lambda: not self._unwritten, _CLOSE_SECONDS)
            while self._unwritten:
                self._feed.on_drop(self._unwritten.popitem()[1], Reason.NOT_DELIVERED)

    def _note_end(self, row: Mapping[str, Any], error: OSError | None) -> None:
        with self._changed:
            if self._unwritten.pop(row["visit"], None) and error:
                self._feed.on_drop(row, Reason.NOT_DELIVERED)
            self._changed.notify()
        if not isinstance(error, BlockingIOError):  # which `check` shows for as long as it lasts
            problem = f"it failed ({error.strerror})" if error else ""
            self._feed.health.report("printing", problem, UNTESTED_SECONDS)


def _line(row: Mapping[str, Any]) -> str:
    return json.dumps(row) + "\n"
