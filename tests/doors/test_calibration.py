"""A door's threshold, on made-up scores."""

import random
import statistics

import pytest

from faceward.vision.liveness_calibration import (
    FEWEST_PEOPLE,
    FLOOR,
    REFUSED_SHARE,
    DoorCalibration,
    Try,
)

DAY, NIGHT = 11, 3.5


def visits(mean, count, people=30, spread=1.5, seed=0):
    dice = random.Random(seed)
    return [(f"p{dice.randrange(people)}", dice.gauss(mean, spread)) for _ in range(count)]


def after(tries, door=None):
    """The calibration after these tries, and the threshold that each of them met."""
    door, thresholds = door or DoorCalibration(), []
    for person, score in tries:
        thresholds.append(door.threshold)
        door = door.after(Try(person, score, score >= door.threshold))
    return door, thresholds


def refused(tries, thresholds):
    return statistics.mean(score < bar for (_, score), bar in zip(tries, thresholds, strict=True))


@pytest.fixture
def by_day():
    return after(visits(DAY, 60))[0]


@pytest.mark.parametrize("spread", [1, 3])
def test_a_door_refuses_about_the_stated_share_of_live_frames_and_does_not_ratchet_upward(spread):
    tries = visits(DAY, 16_000, spread=spread)
    thresholds = after(tries)[1]
    assert refused(tries, thresholds) == pytest.approx(REFUSED_SHARE, abs=0.01)
    early, late = statistics.mean(thresholds[200:8_000]), statistics.mean(thresholds[8_000:])
    assert late == pytest.approx(early, abs=0.1 * spread)


def test_a_camera_with_low_scores_stays_at_the_floor():
    assert set(after(visits(1, 200))[1]) == {FLOOR}


def test_too_few_people_do_not_raise_a_new_doors_threshold():
    assert set(after(visits(DAY, 500, people=FEWEST_PEOPLE - 1))[1]) == {FLOOR}
    assert after(visits(DAY, 50, people=FEWEST_PEOPLE))[0].threshold > FLOOR + 5


@pytest.mark.parametrize("offset", [-20, -4, 0.01, 20])
def test_one_person_cannot_move_a_threshold(by_day, offset):
    door = after([("insistent", by_day.threshold + offset)] * 500, by_day)[0]
    assert door.threshold == pytest.approx(by_day.threshold, abs=0.3)


def test_a_run_of_attacks_with_many_peoples_pictures_does_not_lower_it(by_day):
    door = after(visits(1.5, 300, spread=4), by_day)[0]
    assert door.threshold > by_day.threshold - 0.5


def test_good_screens_of_a_few_people_do_not_lower_it(by_day):
    door = after(visits(NIGHT, 300, people=FEWEST_PEOPLE - 1, spread=1), by_day)[0]
    assert door.threshold == by_day.threshold


@pytest.mark.parametrize("people", [FEWEST_PEOPLE + 1, 100])
@pytest.mark.parametrize("night", [NIGHT, 7])
def test_it_follows_a_sudden_night_within_fifty_visits_and_the_next_day_too(by_day, people, night):
    tries = visits(night, 250, people, seed=1)
    door, thresholds = after(tries, by_day)
    assert refused(tries[50:], thresholds[50:]) < 0.05
    door = after(visits(DAY, 100, people, seed=2), door)[0]
    assert door.threshold == pytest.approx(by_day.threshold, abs=1.5)


def test_it_follows_dusk_and_refuses_few_on_the_way(by_day):
    tries = [(p, s - i * (DAY - NIGHT) / 300) for i, (p, s) in enumerate(visits(DAY, 300))]
    assert refused(tries, after(tries, by_day)[1]) < 0.1
