"""How old a stream's frames may be, by their stamps and their arrivals."""

import pytest

from faceward.watch.cameras.clock import StreamClock


def fed(stamps, arrivals, clock=None, measure="delay"):
    """The clock, and its delay after each frame."""
    clock, delays = clock or StreamClock(), []
    for stamp, arrival in zip(stamps, arrivals, strict=True):
        clock.add(stamp, arrival)
        if not clock.is_set:
            clock.set(0, arrival)
        delays.append(getattr(clock, measure))
    return clock, delays


def each(step, count, start=0):
    return [start + step * number for number in range(count)]


def test_a_frame_is_as_old_as_its_wait_in_the_network():
    _, delays = fed(each(0.1, 32, 10), [500, *each(0.1 / 30, 31, 503)])
    assert (delays[1], delays[16], delays[31]) == pytest.approx([2.9, 1.45, 0], abs=0.05)


def test_a_small_jump_of_the_stamps_does_not_shorten_a_queue():
    stamps = [stamp + 1.5 * (stamp >= 1) for stamp in each(0.1, 21)]
    assert fed(stamps, each(0.2, 21))[1][-1] == pytest.approx(2, abs=0.15)


def test_stamps_that_run_ahead_are_measured_and_then_show_a_queue():
    clock, delays = fed(each(0.2, 101), each(0.1, 101))
    assert max(delays) < 0.1
    assert fed(each(0.2, 20, 20.2), each(0.2, 20, 10.2), clock)[1][-1] == pytest.approx(2, abs=0.1)


def test_a_clock_that_runs_a_little_slow_does_not_make_frames_old():
    assert max(fed(each(0.999, 5000), each(1, 5000))[1]) == 0


@pytest.mark.parametrize(
    "fault",
    [
        lambda stamp: stamp - 5 * (stamp >= 5),
        lambda stamp: min(stamp, 5),
        lambda stamp: stamp + 30 * (stamp >= 5),
        lambda stamp: stamp + 30 * (5 <= stamp < 5.1),
        lambda stamp: stamp - 30 * (5 <= stamp < 5.1),
    ],
    ids=["reset", "stuck", "jump", "one ahead", "one behind"],
)
def test_faulty_stamps_neither_age_frames_nor_hide_a_queue(fault):
    stamps = [fault(stamp) for stamp in each(0.1, 100)]
    assert max(fed(stamps, each(0.1, 100))[1]) < 0.2
    assert fed(stamps, each(0.2, 100))[1][-1] == pytest.approx(9.9, abs=0.3)


def test_frames_without_stamps_may_be_as_old_as_their_connection():
    assert fed([None] * 51, each(0.2, 51))[1][-1] == pytest.approx(10, abs=0.15)


@pytest.mark.parametrize("stamp", [lambda number: number / 25, lambda _: None])
def test_a_confirmed_pace_times_the_checks_for_a_while_and_still_shows_a_queue(stamp):
    """The camera sends 21 frames a second, and from the 20th second the link carries half."""
    clock, delays = fed(map(stamp, range(211)), each(1 / 21, 211))
    assert delays[-1] > 1.4
    clock.confirm(clock.position, taken=10)
    assert clock.trusted_until == pytest.approx(50)
    stamps, arrivals = map(stamp, range(211, 421)), each(1 / 21, 210, 211 / 21)
    assert max(fed(stamps, arrivals, clock, "likely_delay")[1]) < 0.1
    assert clock.delay > 1.4  # The camera may have sped up behind a full link.
    fed(map(stamp, range(421, 463)), each(2 / 21, 42, 20 + 2 / 21), clock)
    assert clock.likely_delay == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("stamp", [lambda number: number / 25, lambda _: None])
def test_a_pace_is_no_longer_believed_once_frames_come_faster(stamp):
    """A light goes on, and the camera goes from 5 frames a second to 25. The link carries 10."""
    clock, _ = fed(map(stamp, range(101)), each(1 / 5, 101))
    clock.confirm(clock.position, taken=20)
    _, delays = fed(map(stamp, range(101, 201)), each(1 / 10, 100, 20.1), clock)
    waits = each(1 / 10 - 1 / 25, 100)
    assert max(wait - delay for wait, delay in zip(waits, delays, strict=True)) < 0.5
    assert clock.trusted_until < 21
