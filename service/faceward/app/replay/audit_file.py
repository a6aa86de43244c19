"""A file that follows the audit trail: JSON Lines, as `faceward audit --json` prints them."""

import contextlib
import json
import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import IO, Any, NamedTuple

from faceward.errors import invalid

_LINE_START = b'{"time": '


class Line(NamedTuple):
    number: int
    end: int  # its offset in the file
    entry: dict[str, Any] | None  # None if it is cut or damaged
    is_cut: bool


def lines(file: IO[bytes]) -> Iterator[Line]:
    end = 0
    for number, text in enumerate(file, start=1):
        end += len(text)
        if text.strip():
            start = text.rstrip(b"\0")[: len(_LINE_START)]  # A power cut can leave zeros.
            is_cut = not text.endswith(b"\n") and _LINE_START.startswith(start)
            yield Line(number, end, _entry(text), is_cut)


def _entry(text: bytes) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError, RecursionError):
        match entry := json.loads(text.decode("utf-8-sig")):
            case {"time": str(), "revision": int(), "change": None} | {
                "time": str(),
                "revision": int(),
                "change": {
                    "site": str(),
                    "change_id": str(),
                    "previous_id": str(),
                    "effects": str(),
                },
            }:
                return dict(entry)
    return None


class AuditFile:
    """Appends each write once. What a crash left of the last one is dropped, to be read again."""

    def __init__(self, path: Path) -> None:
        import fcntl  # Windows has none, and other commands work there.

        self.path = path
        self.last_id = ""
        self.gaps: list[str] = []  # the time of each change before which some are missing
        self._site = ""
        self._ids: set[str] = set()
        self._previous_ids: set[str] = set()
        self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "r+b")
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise invalid(f"Another command is writing to {path}.") from None
            self._resume()
            folder = os.open(path.parent, os.O_RDONLY)
            os.fsync(folder)  # so that a new file outlasts a power cut
            os.close(folder)
            on_failure.pop_all()

    def _resume(self) -> None:
        whole_end = revision = 0
        unfinished: set[int] = set()
        for line in lines(self._file):
            if line.is_cut:
                break
            if line.entry is None:
                raise invalid(
                    f"Line {line.number:,} of {self.path} is no audit entry, so the file was left "
                    "as it is. Name a new file."
                )
            unfinished.add(revision := line.entry["revision"])
            if line.entry["change"]:
                self._remember(line.entry["change"])
                whole_end = line.end
                unfinished.remove(revision)
            if len(unfinished) > 1 or not revision or (unfinished and line.entry["change"]):
                raise invalid(f"{self.path} was not written by `audit --out`. Name a new file.")
        if whole_end < self._file.seek(0, os.SEEK_END):
            self._file.truncate(whole_end)

    def _remember(self, change: dict[str, str]) -> None:
        self._site, self.last_id = change["site"], change["change_id"]
        self._ids.add(change["change_id"])
        self._previous_ids.add(change["previous_id"])

    def append(self, entries: Sequence[dict[str, Any]]) -> int:
        """Takes whole writes. Returns how many of them were new, once those are on the disk."""
        added, text = 0, list[str]()
        for _, group in groupby(entries, itemgetter("revision")):
            write = list(group)
            if not (change := write[-1]["change"]):  # damaged at the server, and so a gap
                continue
            if self._site not in ("", change["site"]):
                raise invalid(f"{self.path} holds another site's audit trail. Name a new file.")
            if change["change_id"] not in self._ids:
                previous = change["previous_id"]
                if self._ids and previous not in self._ids and previous not in self._previous_ids:
                    self.gaps.append(write[-1]["time"])
                self._remember(change)
                text += (json.dumps(entry) + "\n" for entry in write)
                added += 1
        if text:
            self._file.write("".join(text).encode())
            self._file.flush()
            os.fsync(self._file.fileno())
        os.utime(self._file.fileno())  # so that the file's age shows a follower that has stopped
        return added

    def close(self) -> None:
        self._file.close()
