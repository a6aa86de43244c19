"""Logs as JSON Lines on standard error. No thread ever waits for the log's reader."""

import contextlib
import json
import logging
import sys
import threading
import time
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from faceward.process.line_writer import LineWriter

REPEATED_LINES, REPEAT_SECONDS = 10, 10
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


class _Handler(logging.Handler):
    """The first line that gets through after a loss says how many were lost."""

    def __init__(self) -> None:
        super().__init__()
        self._formatter = JsonFormatter()
        self._lost = 0
        self.writer = LineWriter(sys.stderr.fileno(), self._count_loss)

    def _count_loss(self, _: OSError) -> None:
        with self.lock or contextlib.nullcontext():
            self._lost += 1

    def emit(self, record: logging.LogRecord) -> None:
        if lost := self._lost:
            record.lines_lost = lost
        try:
            self.writer.write(self._formatter.format(record) + "\n")
        except Exception:  # A faulty line must not fail the call that logs it.
            self._lost += 1
        if self._lost == lost:
            self._lost = 0


@contextlib.contextmanager
def writing() -> Iterator[None]:
    """On leaving, waits a moment for the last lines to be written."""
    handler = _Handler()
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("faceward").setLevel(logging.INFO)
    with contextlib.closing(handler.writer):
        yield


@dataclass
class _Period:
    end_time: float = 0.0
    lines: int = 0
    left_out: int = 0


class Repeats:
    """Limits how often each kind of line is logged. The kinds must be few."""

    def __init__(self) -> None:
        self._periods: dict[Hashable, _Period] = {}
        self._lock = threading.Lock()

    def admit(self, kind: Hashable) -> int | None:
        """None if the line is to be left out, and otherwise how many were since the last."""
        with self._lock:
            period, now = self._periods.setdefault(kind, _Period()), time.monotonic()
            if now >= period.end_time:
                period.end_time, period.lines = now + REPEAT_SECONDS, 0
            if period.lines == REPEATED_LINES:
                period.left_out += 1
                return None
            left_out, period.left_out = period.left_out, 0
            period.lines += 1
            return left_out
