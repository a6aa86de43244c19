"""Timing, and the Markdown tables that every benchmark prints."""

import contextlib
import os
import time
from pathlib import Path

import numpy as np

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


@contextlib.contextmanager
def one_core():
    """Holds every thread of this process to one core, and so the processes that they start."""
    cores = os.sched_getaffinity(0)

    def hold_to(chosen):
        for thread in Path("/proc/self/task").iterdir():
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), chosen)

    hold_to({min(cores)})
    try:
        yield
    finally:
        hold_to(cores)


def timed(call, *arguments, **options):
    began = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - began


def in_turns(rounds, *sides):
    """For each side, what it returns in each round. A round before those warms them up."""
    return np.transpose([[side() for side in sides] for _ in range(1 + rounds)][1:])


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def duration(seconds):
    """The median, to three figures."""
    middle = np.median(seconds)
    return f"{middle:.3g} s" if middle >= 0.9995 else f"{middle * 1e3:.3g} ms"


def ratio(above, below):
    """Round by round: the median, and the lowest and highest."""
    ratios = np.atleast_1d(np.divide(above, below))
    spread = f" ({ratios.min():.2f}–{ratios.max():.2f})" if len(ratios) > 1 else ""
    return f"{np.median(ratios):.2f}×{spread}"


def comparisons_header():
    header("Work", "Time", "Against", "Its time", "Times as long")


def compared(work, ours, against, base):
    row(work, duration(ours), against, duration(base), ratio(ours, base))
