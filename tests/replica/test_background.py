import itertools
import logging
import threading

from faceward.replica.background import Loop
from faceward_storage.errors import DiskFullError, UnreachableError


class RecordedPauses(threading.Event):
    def __init__(self, pauses):
        super().__init__()
        self.pauses = pauses

    def wait(self, timeout=None):
        self.pauses.append(timeout)


def run(outcomes, **options):
    """Runs a loop whose steps raise these errors, or succeed for None. Returns its pauses."""
    pauses, steps, done = [], itertools.count(), threading.Event()

    def step():
        if (number := next(steps)) == len(outcomes):
            done.set()
            loop._stopping.set()
        elif outcomes[number]:
            raise outcomes[number]

    loop = Loop("task", step, 1, wake=RecordedPauses(pauses), **options)
    loop._stopping = RecordedPauses(pauses)
    with loop:
        assert done.wait(30)
    return pauses[: len(outcomes)]


def test_each_new_cause_of_failure_is_logged_once_until_the_task_recovers(caplog):
    caplog.set_level(logging.INFO)
    down, full = UnreachableError("down"), DiskFullError("needs 12 MB")
    run([down, down, full, DiskFullError("needs 13 MB"), down, KeyError("x"), None, down, None])
    assert [(entry.getMessage(), bool(entry.exc_info)) for entry in caplog.records] == [
        ("task failed: down", False),
        ("task failed: needs 12 MB", False),
        ("task failed: 'x'", True),
        ("task recovered", False),
        ("task failed: down", False),
        ("task recovered", False),
    ]


def test_the_pause_doubles_up_to_a_bound_and_is_reset_by_a_success():
    down = UnreachableError("down")
    assert run([down] * 6 + [None, down]) == [1, 2, 4, 8, 16, 16, 1, 1]
    assert run([down] * 4, longest_pause=3) == [1, 2, 3, 3]
