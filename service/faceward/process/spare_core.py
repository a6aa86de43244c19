"""Lets a call do a part of its work on another core, which shortens its caller's wait."""

import functools
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from faceward.process import hardware

T = TypeVar("T")

_NICENESS = 10


def yield_to_doors() -> None:
    """Lowers the calling thread's priority. Only on Linux has a thread one of its own."""
    if sys.platform == "linux":
        os.nice(_NICENESS)


@functools.cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(hardware.cores() // 2, "spare-core")


_IDLE_WORKER = ThreadPoolExecutor(1, "idle-core", initializer=yield_to_doors)


def start(work: Callable[[], T]) -> Callable[[], T]:
    """Returns a function that waits for the result, or does the work if no worker has begun it.

    The work must release Python's lock for most of its time.
    """
    if hardware.cores() == 1:
        return work
    job = _workers().submit(work)
    return lambda: work() if job.cancel() else job.result()


def share(works: Sequence[Callable[[], T]]) -> list[T]:
    """The results in order. A worker that yields to doors takes works from the other end."""
    if hardware.cores() == 1:
        return [work() for work in works]
    jobs = [_IDLE_WORKER.submit(work) for work in reversed(works)][::-1]
    return [work() if job.cancel() else job.result() for work, job in zip(works, jobs, strict=True)]
