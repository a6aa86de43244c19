"""Time spent in each stage of the work. The server exports it."""

import functools
from contextlib import AbstractContextManager

from prometheus_client import Histogram

LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

STAGE_SECONDS = Histogram(
    "faceward_stage_seconds",
    "Time spent in one stage of the work.",
    ["stage"],
    buckets=LATENCY_BUCKETS,
    registry=None,
)


def stage(name: str) -> AbstractContextManager[object]:
    return _series(name).time()


@functools.cache
def _series(name: str) -> Histogram:
    return STAGE_SECONDS.labels(name)
