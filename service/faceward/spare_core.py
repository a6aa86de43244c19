"""Lets a door's call do a part of its work on another core, which shortens the door's wait."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_WORKERS = ThreadPoolExecutor(max((os.cpu_count() or 1) // 2, 1), "spare-core")


def start(work: Callable[[], T]) -> Callable[[], T]:
    """Returns a function that waits for the result, or does the work if no worker has begun it.

    The work must release Python's lock for most of its time.
    """
    job = _WORKERS.submit(work)
    return lambda: work() if job.cancel() else job.result()
