import threading
from concurrent.futures import ThreadPoolExecutor, wait

from faceward.gallery.locks import ReadWriteLock


def test_readers_hold_the_lock_together():
    lock, all_inside = ReadWriteLock(), threading.Barrier(3)

    def read(_):
        with lock:
            return all_inside.wait(30)

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(read, range(3))) == [0, 1, 2]


def test_a_writer_waits_for_readers_and_readers_for_a_writer():
    lock = ReadWriteLock()

    def enter(context):
        with context:
            pass

    with ThreadPoolExecutor(1) as pool:
        for held, wanted in ((lock, lock.alone()), (lock.alone(), lock)):
            with held:
                waiting = pool.submit(enter, wanted)
                assert not wait([waiting], timeout=0.1).done
            waiting.result(30)
