"""A lock that many readers can hold at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ReadWriteLock:
    """`with lock:` reads, and `with lock.alone():` writes. Neither is re-entrant.

    A waiting writer goes before new readers, so that busy doors cannot put off a deletion.
    """

    def __init__(self) -> None:
        self._entrance = threading.Lock()
        self._room = threading.Condition(threading.Lock())
        self._readers = 0

    def __enter__(self) -> None:
        with self._entrance, self._room:
            self._readers += 1

    def __exit__(self, *_: object) -> None:
        with self._room:
            self._readers -= 1
            if not self._readers:
                self._room.notify()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._entrance:
            with self._room:
                self._room.wait_for(lambda: not self._readers)
            yield
