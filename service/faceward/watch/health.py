"""Whether a door can decide, and why not."""

import math
import threading
import time
from collections.abc import Callable

UNTESTED_SECONDS = 300.0
"""How long a failure counts, where only the next person at the door could show that it is over."""


class Health:
    """Each part of a door, such as its camera or an output, reports its own problem."""

    def __init__(self) -> None:
        self._problems: dict[str, str] = {}
        self._ends: dict[str, float] = {}
        self._listeners: list[Callable[[], object]] = []
        self._lock = threading.RLock()

    @property
    def problem(self) -> str:
        """Empty while the door can decide."""
        return self.problem_without("")

    def problem_without(self, part: str) -> str:
        with self._lock:
            others = (each for each in self._problems.items() if each[0] != part)
            return "; ".join(f"{name}: {text}" for name, text in others if text)

    def report(self, part: str, problem: str, seconds: float = math.inf) -> bool:
        """An empty problem says that the part works. Returns whether that is news."""
        with self._lock:
            self._ends[part] = time.monotonic() + seconds
            if self._problems.get(part, "") == problem:
                return False
            self._problems[part] = problem
            for listener in self._listeners:
                listener()
            return True

    def expire(self) -> None:
        """Forgets the problems whose `seconds` have passed."""
        with self._lock:
            for part in [part for part, end in self._ends.items() if end <= time.monotonic()]:
                self.report(part, "")

    def on_change(self, listener: Callable[[], object]) -> None:
        """The listener must not wait for anything."""
        with self._lock:
            self._listeners.append(listener)
