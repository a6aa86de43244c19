import contextlib
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

from faceward import limits
from faceward.api import queues
from faceward.api.queues import HELD_BYTES, RequestQueue
from tests.support import refused
from tools.testbed.service import eventually

AT_ONCE = HELD_BYTES // limits.MESSAGE_BYTES


def beside_slow_uploads(check):
    lane, begun, over = RequestQueue("door", 1, 64), [], threading.Event()

    def upload():
        begun.append(True)
        over.wait()
        yield b""

    with ThreadPoolExecutor(AT_ONCE) as pool:
        for _ in range(AT_ONCE):
            pool.submit(lane.read, upload(), 60)
        try:
            eventually(lambda: len(begun) == AT_ONCE)
            check(lane)
        finally:
            over.set()


def test_no_more_messages_are_read_at_once_than_would_fit_at_their_largest(monkeypatch):
    def check(lane):
        with refused("DEADLINE_EXCEEDED"):
            lane.read(iter([b"photo"]), 0.05)

    monkeypatch.setattr(queues, "_STALLED_SECONDS", 600)
    beside_slow_uploads(check)


def test_stalled_uploads_do_not_shut_others_out(monkeypatch):
    def check(lane):
        assert lane.read(iter([b"photo"]), 60) == b"photo"

    monkeypatch.setattr(queues, "_STALLED_SECONDS", 0.05)
    beside_slow_uploads(check)


def test_messages_that_wait_for_their_turn_hold_back_further_reading():
    lane = RequestQueue("door", 1, 64)
    with refused("DEADLINE_EXCEEDED"):
        lane.run(lambda: lane.read(iter([b"photo"]), 0.05), HELD_BYTES - 1, 60)
    assert lane.read(iter([b"photo"]), 0) == b"photo"


def test_a_call_whose_deadline_passes_in_the_queue_is_never_run():
    lane, ran = RequestQueue("manage", 1, 64), []
    with refused("DEADLINE_EXCEEDED"):
        lane.run(lambda: lane.run(lambda: ran.append("late"), 0, 0.05), 0, 60)
    lane.run(lambda: ran.append("next"), 0, 60)
    assert ran == ["next"]


def test_a_failed_call_lets_go_of_its_request_without_the_garbage_collector():
    def failing():
        raise KeyError

    lane, request = RequestQueue("manage", 1, 64), weakref.ref(failing)
    gc.disable()
    try:
        with contextlib.suppress(KeyError):
            lane.run(failing, 0, 60)
        del failing
        lane.run(lambda: None, 0, 60)  # by which time the worker has let go too
        assert request() is None
    finally:
        gc.enable()
