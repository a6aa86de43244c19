"""No old frame counts as new, and no honest camera is blinded: over minutes of simulated time."""

import pytest

from tests.watch.simulated import Stream, World

OLDEST = 1.5  # a second, and the error of the checks
RARE = 24 * 25  # frames between key frames


def after(time, before, then):
    return lambda now: then if now >= time else before


def always(value):
    return lambda _: value


@pytest.fixture
def watch(monkeypatch):
    def run(seconds, someone_from=0, **stream):
        return World(Stream(**stream), monkeypatch).watch(seconds, someone_from)

    return run


RELAY = {"start": "stored key", "key_every": RARE}
SLOW_KEY = {"start": "new key", "key_every": 4 * RARE, "key_cost": 300, "carried": always(100)}
SLOW_STAMPS = {"rate": always(21)}
AHEAD = {"stamp": lambda number: number / 12.5}
OLD_STARTS = {
    "stored frames at once": RELAY,
    "stored frames at twice their pace": RELAY | {"carried": always(50)},
    "stored frames at 1.3 times their pace": RELAY | {"carried": always(32), "key_every": 200},
    "stored frames with slow stamps": RELAY | SLOW_STAMPS | {"carried": always(100)},
    "stored frames with stamps ahead": RELAY | AHEAD | {"carried": always(100)},
    "stored frames that stall": RELAY | {"carried": lambda now: 2 if 1 < now < 2 else 100},
    "a slow key frame": SLOW_KEY,
    "a slow key frame, one connection": SLOW_KEY | {"second": "refused"},
    "a slow key frame with slow stamps": SLOW_KEY | SLOW_STAMPS,
}


@pytest.mark.parametrize("case", OLD_STARTS)
def test_a_connections_old_frames_are_passed_over_and_its_new_ones_used(watch, case):
    seen = watch(40, **OLD_STARTS[case])
    assert seen.oldest < OLDEST
    # Slow stamps need checks, and on these links each new connection takes seconds to catch up.
    assert seen.longest_gap(30) < (5 if "slow stamps" in case else 1)


@pytest.mark.parametrize("stream", [RELAY, SLOW_KEY | {"key_cost": 60}], ids=["relay", "key frame"])
def test_a_link_that_never_catches_up_gives_no_frame_and_says_so(watch, stream):
    seen = watch(30, **stream | {"carried": always(18), "key_every": 2 * RARE})
    assert not seen.used
    assert "too late" in seen.problems[-1]


SPEEDS_UP = {"rate": after(20, 10, 25), "carried": after(20, 1000, 10)}
QUEUES = {
    "a slow link": {"carried": always(15), "start": "new key"},
    "a slow link, one connection": {"carried": always(15), "start": "new key", "second": "refused"},
    "a link that slows down": {"carried": after(20, 1000, 15)},
    "MJPEG on a slow link": {"stamp": None, "rate": always(10), "carried": always(5)},
    "MJPEG, one connection": {"stamp": None, "carried": always(10), "second": "refused"},
    "MJPEG at the measured pace": SPEEDS_UP | {"stamp": None},
    "slow stamps at the measured pace": SPEEDS_UP,
    "stamps ahead, then a slow link": AHEAD | {"carried": after(20, 1000, 12.5)},
    "stamps ahead by as much as the link is slow": AHEAD | {"carried": always(12.5)},
    "stamps a little ahead on a slow link": {"rate": always(30), "carried": always(25)},
}


@pytest.mark.parametrize("someone_from", [0, 26])
@pytest.mark.parametrize("is_shared", [True, False])
@pytest.mark.parametrize("case", QUEUES)
def test_a_queue_never_passes_for_new_frames(watch, case, is_shared, someone_from):
    seen = watch(45, someone_from, is_shared=is_shared, **{"start": "new key"} | QUEUES[case])
    assert seen.oldest < OLDEST
    assert seen.longest_gap(28) < 2


HONEST = {
    "sound": {},
    "slow stamps": SLOW_STAMPS,
    "stamps ahead": AHEAD,
    "stamps that reset": {"stamp": lambda number: number % 900 / 25},
    "stamps that stick": {"stamp": lambda number: min(number, 900) / 25},
    "stamps that stick, at another rate": SLOW_STAMPS | {"stamp": lambda n: min(n, 900) / 21},
    "stamps that jump": {"stamp": lambda number: number / 25 + 30 * (number > 900)},
    "a jittery link": {"jitter": 0.15},
    "slow to answer": {"opening": 2},
    "slow to answer, with slow stamps": SLOW_STAMPS | {"opening": 2},
    "a still scene": {"is_still": True},
    "one connection": {"second": "refused"},
    "two frames a second": {"rate": always(2), "stamp": lambda n: n / 2, "key_every": 4},
}


@pytest.mark.parametrize("start", ["midway", "stored key"])
@pytest.mark.parametrize("key_every", [25, RARE])
@pytest.mark.parametrize("case", HONEST)
def test_an_honest_camera_keeps_its_connection_and_loses_nobody(watch, case, key_every, start):
    seen = watch(50, **{"key_every": key_every, "start": start} | HONEST[case])
    assert seen.longest_gap(12) < (2.5 if "slow to answer," in case else 0.6)
    assert seen.kept is seen.connections[0]
    assert all("no key frame" in problem for problem in seen.problems)


@pytest.mark.parametrize(
    "stream",
    [
        {"is_shared": False, "start": "new key"},
        {"is_shared": False} | SLOW_STAMPS,
        {"is_still": True} | SLOW_STAMPS,
        {"second": "refused", "start": "new key"} | SLOW_STAMPS,
        {"second": "refused", "start": "new key"} | AHEAD,
        {"second": "ends the first", "start": "new key"},
        {"start": "next key", "key_every": 100},
        {"stamp": None, "is_shared": False},
        {"stamp": None, "second": "refused"},
    ],
    ids=lambda stream: " ".join(stream),
)
def test_a_camera_that_is_hard_to_check_loses_nobody(watch, stream):
    seen = watch(40, **stream)
    assert seen.longest_gap(8) < 1
    assert not seen.problems


@pytest.mark.parametrize(
    "stream", [{}, SLOW_STAMPS, {"stamp": None}], ids=["sound", "slow", "MJPEG"]
)
def test_an_idle_camera_is_checked_ever_more_rarely_and_is_ready_for_whoever_comes(watch, stream):
    seen = watch(122, someone_from=120, **stream)
    assert len(seen.connections) <= 11
    assert len(seen.shown) > 0.98 * 121 * seen.stream.rate(0)
    assert seen.longest_gap(120) < (0.1 if not stream else 0.6)
    assert not seen.problems


def test_a_camera_whose_connections_differ_is_told_what_it_needs(watch):
    differing = {"is_shared": False, "opening": 0.5}
    assert "a key frame every second" in watch(20, key_every=100, **differing).problems[-1]
    assert watch(20, key_every=25, **differing).longest_gap(8) < 2


def test_a_camera_that_once_refused_a_second_connection_is_asked_again(monkeypatch):
    monkeypatch.setattr("faceward.watch.cameras.camera._ONLY_ONE_SECONDS", 10)

    def rate(now):
        world.stream.second = "refused" if now < 3 else "served"
        return 21

    world = World(Stream(rate=rate, start="new key"), monkeypatch)
    world.watch(40)
    assert world.kept.timeline.began < 1015
