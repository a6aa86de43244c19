"""Runs a producer ahead of its consumer, by a bounded weight, and hands over what is ready."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class PrefetchQueue(Generic[T]):
    """The producer's exception comes out after all that it produced. `close` stops it."""

    def __init__(
        self, items: Iterable[tuple[T, int]], capacity: int, discard: Callable[[T], None]
    ) -> None:
        self._capacity = capacity
        self._discard = discard
        self._ready: deque[tuple[T, int]] = deque()
        self._weight = 0
        self._ended = False
        self._error: BaseException | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._produce, args=(items,), name="prefetch", daemon=True).start()

    @property
    def has_more_now(self) -> bool:
        return bool(self._ready)

    def _produce(self, items: Iterable[tuple[T, int]]) -> None:
        try:
            for item, weight in items:
                with self._changed:
                    if self._ended:
                        self._discard(item)
                        return
                    self._ready.append((item, weight))
                    self._weight += weight
                    self._changed.notify()
                    if self._weight >= self._capacity:
                        # Waking for half a load, not for each item, spares the interpreter's lock.
                        self._changed.wait_for(lambda: self._ended or self._has_room)
        except BaseException as error:
            self._error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()

    @property
    def _has_room(self) -> bool:
        return self._weight <= self._capacity // 2

    def __iter__(self) -> Iterator[T]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._ready or self._ended)
                if not self._ready:
                    break
                item, weight = self._ready.popleft()
                self._weight -= weight
                if self._has_room:
                    self._changed.notify()
            yield item
        if self._error:
            raise self._error

    def close(self) -> None:
        with self._changed:
            self._ended = True
            while self._ready:
                self._discard(self._ready.pop()[0])
            self._changed.notify()
