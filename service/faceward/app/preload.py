"""Reads and decrypts the database in a second process, while the server imports its libraries.

Both hold the interpreter's lock, so threads could not overlap them. This module imports little, so
that the process can be started first. If the process fails, the replica reads for itself.
"""

import contextlib
import gc
import logging
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import IO, Any

from faceward.settings import Settings

SMALL_FILE_BYTES = 32 * 2**20  # of SQLite; it is read in less time than a process takes to start
_PIECE_BYTES = 2**20
_PIECES_AHEAD = 256


@contextlib.contextmanager
def preloading(settings: Settings) -> Iterator[Iterator[Any] | None]:
    """Yields what `Replica.start_from` takes, or None where a second process would not help."""
    file = settings.home / "faceward.db"
    is_large = file.exists() and file.stat().st_size > SMALL_FILE_BYTES
    if settings.cores == 1 or not (settings.database or is_large):
        yield None
        return
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # The server meets the same failure, and explains it.
        pipesize=_PIECE_BYTES,
    ) as process:
        assert process.stdin and process.stdout
        try:
            with process.stdin:
                pickle.dump(settings, process.stdin)
            yield _received(process, process.stdout)
        finally:
            process.kill()


def _received(process: subprocess.Popen[bytes], stream: IO[bytes]) -> Iterator[Any]:
    """Raises EOFError if the process ends before its last message."""
    try:
        while (message := pickle.load(stream)) is not None:
            if isinstance(message, logging.LogRecord):
                logging.getLogger(message.name).handle(message)
            else:
                yield message
    except pickle.UnpicklingError:
        raise EOFError from None
    finally:
        process.kill()
        process.wait()


class _Outbox(logging.Handler):
    """Pickled messages and log entries, of which a bounded amount waits for the server."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: queue.Queue[bytes] = queue.Queue(_PIECES_AHEAD)

    def emit(self, record: logging.LogRecord) -> None:
        self.send(record)

    def send(self, message: object) -> None:
        pickled = pickle.dumps(message)
        for start in range(0, len(pickled), _PIECE_BYTES):
            self.pieces.put(pickled[start : start + _PIECE_BYTES])


def _read(settings: Settings, outbox: _Outbox) -> None:
    try:
        from faceward.app.admin.store import database_url, master_key_file
        from faceward.replica.changes import read_changes
        from faceward_storage import history, schema
        from faceward_storage.database import Session
        from faceward_storage.encryption import master_key
        from faceward_storage.encryption.sealing import Keyring
        from faceward_storage.engines.engine import Engine

        with Engine(database_url(settings)).snapshot() as connection:
            if schema.version(connection) != schema.FORMATS[-1]:
                return
            keyring = Keyring(**master_key.unwrap(connection, master_key_file(settings)))
            session = Session(connection, keyring, datetime.now(UTC))
            changes = read_changes(session, 0, {})
            outbox.send((history.latest(session), replace(changes, people=())))
            for chunk in changes.people:
                outbox.send(chunk)
        outbox.send(None)
    finally:
        outbox.pieces.put(b"")


def _main() -> None:
    gc.disable()
    outbox = _Outbox()
    logging.getLogger().addHandler(outbox)
    threading.Thread(
        target=_read, args=(pickle.load(sys.stdin.buffer), outbox), daemon=True
    ).start()
    sys.stdout.buffer.writelines(iter(outbox.pieces.get, b""))


if __name__ == "__main__":
    _main()
