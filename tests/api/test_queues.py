import contextlib
import gc
import threading
import weakref
from concurrent.futures import wait

from faceward import FacewardError, limits
from faceward.api.queues import HELD_BYTES, RequestQueue
from tests.support import refused

LARGEST = limits.MESSAGE_BYTES


def places_that_it_gets(queue, key):
    for count in range(10_000):
        try:
            queue.enter(key)
        except FacewardError:
            return count
    raise AssertionError("the queue has no bound")


def test_a_lone_key_gets_all_its_places_and_each_next_key_half_of_what_is_left():
    queue = RequestQueue("door", 3, 61)
    assert [places_that_it_gets(queue, key) for key in "abcdefghi"] == [
        64,
        32,
        16,
        8,
        4,
        2,
        1,
        1,
        0,
    ]
    queue.leave("a")
    assert [places_that_it_gets(queue, key) for key in "ai"] == [0, 1]


def test_one_key_cannot_hold_all_the_bytes():
    queue = RequestQueue("door", 1, 64)
    queue.hold("a", HELD_BYTES // 2)
    with refused("OVERLOADED"):
        queue.hold("a", 1)
    queue.hold("b", LARGEST)


def test_no_more_messages_are_read_at_once_than_would_fit_at_their_largest():
    queue = RequestQueue("door", 1, 64)
    tokens = [queue.reserve(key, LARGEST, 600, 0) for key in "aaabbc"]
    assert len(tokens) * LARGEST == HELD_BYTES
    with refused("DEADLINE_EXCEEDED"):
        queue.reserve("d", LARGEST, 600, 0.05)
    queue.unreserve(tokens[0])
    with refused("DEADLINE_EXCEEDED"):
        queue.reserve("a", LARGEST, 600, 0)
    queue.reserve("d", LARGEST, 600, 0)


def test_stalled_uploads_do_not_keep_even_their_own_key_out():
    queue = RequestQueue("door", 1, 64)
    assert len({queue.reserve("a", LARGEST, 0.01, 60) for _ in range(7)}) == 7


def test_messages_that_wait_for_their_turn_hold_back_further_reading():
    queue = RequestQueue("door", 1, 64)
    queue.hold("a", HELD_BYTES // 2)
    with refused("DEADLINE_EXCEEDED"):
        queue.reserve("a", LARGEST, 600, 0.05)
    queue.release("a", HELD_BYTES // 2)
    queue.reserve("a", LARGEST, 600, 0)


def test_waiting_keys_take_turns():
    queue, go, ran = RequestQueue("door", 1, 64), threading.Event(), []
    queue.submit("first", go.wait)
    jobs = [queue.submit(key, lambda key=key: ran.append(key)) for key in "aaaabbc"]
    go.set()
    for job in jobs:
        job.result()
    assert "".join(ran) == "abcabaa"


def test_a_key_whose_slow_calls_hold_every_turn_keeps_only_itself_waiting():
    queue, go, started = RequestQueue("door", 3, 64), threading.Event(), threading.Semaphore(0)

    def slow():
        started.release()
        go.wait()

    jobs = [queue.submit("a", slow) for _ in range(5)]
    try:
        assert all(started.acquire(timeout=60) for _ in range(3))
        assert queue.run("b", lambda: "served", 60) == "served"
        jobs += [queue.submit(key, slow) for key in "bbcd"]
        assert all(started.acquire(timeout=60) for _ in range(2))
        assert [job.running() for job in jobs] == [1, 1, 1, 0, 0, 1, 0, 1, 0]
    finally:
        go.set()
    assert not wait(jobs, 60).not_done


def test_a_call_whose_deadline_passes_in_the_queue_is_never_run():
    queue, ran = RequestQueue("manage", 1, 64), []
    with refused("DEADLINE_EXCEEDED"):
        queue.run("a", lambda: queue.run("a", lambda: ran.append("late"), 0.05), 60)
    queue.run("a", lambda: ran.append("next"), 60)
    assert ran == ["next"]


def test_work_that_is_alone_runs_on_its_callers_thread():
    queue = RequestQueue("door", 2, 64, run_inline=True)
    assert queue.run("a", threading.get_ident, 60) == threading.get_ident()
    second = queue.run("a", lambda: queue.run("a", threading.get_ident, 60), 60)
    assert second != threading.get_ident()


def test_a_failed_call_lets_go_of_its_request_without_the_garbage_collector():
    def failing():
        raise KeyError

    queue, request = RequestQueue("manage", 1, 64), weakref.ref(failing)
    gc.disable()
    try:
        with contextlib.suppress(KeyError):
            queue.run("a", failing, 60)
        del failing
        queue.run("a", lambda: None, 60)  # by which time the worker has let go too
        assert request() is None
    finally:
        gc.enable()
