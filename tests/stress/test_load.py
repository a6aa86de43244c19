import sys

import pytest

from tools.stress import load
from tools.stress.rig import Site

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")


@pytest.fixture
def on_sqlite(tmp_path):
    """For what the database has no part in. The benchmark runs it on both."""
    with Site(tmp_path) as site:
        yield site


def test_overload_is_refused_in_bounded_memory_while_answers_stay_right(on_sqlite):
    load.overload(on_sqlite, queue=2, rounds=1, largest=8 * load.MIB)


def test_calls_whose_deadline_passes_in_the_queue_are_dropped(on_sqlite):
    load.deadlines(on_sqlite, queue=40)


def test_streams_with_large_frames_stay_within_the_byte_budget(on_sqlite):
    load.large_frames(on_sqlite, streams=20)


def test_silent_health_checks_cannot_take_the_threads_of_doors(on_sqlite):
    load.silent_callers(on_sqlite, count=400)


def test_parallel_answers_equal_serial_ones_and_leave_no_memory_or_threads_behind(site):
    load.endurance(site, calls=1000)


def test_doors_are_answered_during_a_batch(on_sqlite):
    load.doors_in_a_batch(on_sqlite, calls=16)
