"""A door's threshold, on made-up scores."""

import json
import random
import statistics
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from faceward.app.recognition.stored_liveness import pack, unpack
from faceward.vision import liveness_check
from faceward.vision.liveness_calibration import FLOOR, DoorCalibration, Try
from faceward.vision.liveness_check import NIGHT_OFFSET, Check, DoorLiveness
from faceward.vision.view.candidates import Sighting
from faceward.vision.view.door_views import DoorViews
from faceward.vision.view.small_frame import COLUMNS, ROWS, SmallFrame
from tests.doors.stage import at_night
from tests.doors.test_views import HALL, PLACES, SCREEN, with_face

HIGH, LOWER = 11, 4
MINUTE = 60


def visits(mean, count, people=30, spread=1.5, seed=0):
    dice = random.Random(seed)
    return [(f"p{dice.randrange(people)}", dice.gauss(mean, spread)) for _ in range(count)]


def after(tries, door=None, apart=1, *, shows_view=True):
    """The calibration after these tries, so many seconds apart, and the threshold that each met."""
    door, thresholds = door or DoorCalibration(), []
    start = door.spells[-1].time if door.spells else 0
    for number, (person, score) in enumerate(tries, 1):
        thresholds.append(door.threshold)
        made = Try(person, score, score >= door.threshold, start + number * apart)
        door = door.after(made, shows_view=shows_view)
    return door, thresholds


def refused(tries, thresholds):
    return statistics.mean(score < bar for (_, score), bar in zip(tries, thresholds, strict=True))


@pytest.fixture
def calibrated():
    return after(visits(HIGH, 60))[0]


@pytest.mark.parametrize("spread", [1, 3])
def test_over_months_a_door_is_strict_and_still_refuses_few_live_frames(spread):
    tries = visits(HIGH, 4_000, spread=spread)
    thresholds = after(tries, apart=20 * MINUTE)[1]
    assert refused(tries[2_000:], thresholds[2_000:]) < 0.05
    assert statistics.mean(thresholds[2_000:]) > HIGH - 3.5 * spread


@pytest.mark.parametrize("spread", [1, 3])
def test_over_months_a_threshold_that_cannot_fall_does_not_creep_up(spread):
    thresholds = after(visits(HIGH, 4_000, spread=spread), apart=20 * MINUTE, shows_view=False)[1]
    assert thresholds == sorted(thresholds)
    assert thresholds[-1] == thresholds[100] > HIGH - 3.5 * spread


@pytest.mark.parametrize("people", [1, 2])
def test_nor_does_it_creep_up_in_a_small_home(people):
    thresholds = after(visits(HIGH, 2_000, people, 3), apart=20 * MINUTE, shows_view=False)[1]
    assert thresholds[-1] == thresholds[100] > FLOOR


def test_a_camera_with_low_scores_stays_at_the_floor():
    assert set(after(visits(1, 200))[1]) == {FLOOR}


def test_one_person_calibrates_a_home_and_leaves_room_for_the_next():
    assert HIGH - 6 < after(visits(HIGH, 20, people=1))[0].threshold < HIGH - 3


@pytest.mark.parametrize("offset", [-20, -4, 0.01, 20])
def test_one_person_among_many_cannot_move_a_threshold(calibrated, offset):
    door = after([("insistent", calibrated.threshold + offset)] * 500, calibrated)[0]
    assert door.threshold == pytest.approx(calibrated.threshold, abs=0.3)


@pytest.mark.parametrize("people", [1, 5, 100])
@pytest.mark.parametrize(("offset", "spread"), [(0.3, 0.1), (0, 1), (-3, 1), (-6, 4)])
def test_a_run_of_attacks_never_lowers_it_even_if_they_pass(calibrated, people, offset, spread):
    attacks = visits(calibrated.threshold + offset, 2_000, people, spread)
    door, thresholds = after(attacks + visits(HIGH, 100, seed=3), calibrated)
    assert min(*thresholds, door.threshold) == calibrated.threshold


def test_attacks_that_pass_do_not_lower_it_in_days(calibrated):
    attacks = [(f"p{n % 30}", calibrated.threshold + 0.1) for n in range(500)]
    assert after(attacks, calibrated, apart=20 * MINUTE)[0].threshold == calibrated.threshold


def test_near_misses_do_not_lower_it_while_there_are_plain_attacks_among_them(calibrated):
    attacks = [("a", LOWER), ("b", LOWER), ("c", -9)] * 100
    assert after(attacks, calibrated, apart=20 * MINUTE)[0].threshold == calibrated.threshold


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize(("view_margin", "falls"), [(None, False), (-0.1, False), (2, True)])
def test_slow_near_misses_lower_it_only_before_the_doors_view(calibrated, grey, view_margin, falls):
    door = DoorLiveness(by_day=calibrated, own_night=calibrated)
    frame = SmallFrame(np.zeros((3, ROWS, COLUMNS), np.uint8), grey)
    check = Check(frame, LOWER, calibrated.threshold, view_margin)
    for number in range(1, 100):
        door = door.after(check.try_of(f"p{number}", number * 20 * MINUTE, passed=False))
    assert (door.calibration_for(frame).threshold < calibrated.threshold) == falls


@pytest.fixture
def visited(monkeypatch):
    """Gives a door after a visit with each score, ten minutes apart, and stored after each."""
    monkeypatch.setattr(liveness_check, "small_frame", lambda frame, _: frame)
    monkeypatch.setattr(liveness_check, "_needs_second_look", lambda *_: False)

    def visit(door, background, scores, *, grey=False):
        for number, score in enumerate(scores):
            time = door.views.last_time + 10 * MINUTE
            networks = SimpleNamespace(score=lambda _, score=score: score)
            frame = with_face(background, PLACES[number % len(PLACES)])
            check = door.check(networks, replace(frame, is_grey=grey))
            door = door.after(check.try_of("a", time, passed=check.margin >= 0))
            door = unpack(pack(door.after(check.sighting(time, is_known=True))))
        return door

    return visit


def shown(door, background):
    for second in range(4):
        door = door.after(Sighting(SmallFrame.of(background), door.views.last_time + second, 1))
    return door


def test_visits_that_a_door_refuses_give_it_no_view(calibrated, visited):
    door = visited(DoorLiveness(by_day=calibrated), SCREEN, [LOWER] * 40)
    assert (door.views.views, door.by_day.threshold) == ((), calibrated.threshold)
    assert visited(DoorLiveness(), SCREEN, [LOWER] * 10).views.views


def test_grey_visits_give_a_first_view_only_if_they_would_pass_before_it(calibrated, visited):
    door = DoorLiveness(by_day=calibrated)
    enough, dark = door.by_night.threshold - NIGHT_OFFSET, at_night(SCREEN)
    assert visited(door, dark, [enough - 1] * 40, grey=True).views.views == ()
    assert visited(door, dark, [enough + 1] * 10, grey=True).views.views
    # A new door refuses these for want of a view, so they must be able to give it one.
    assert visited(DoorLiveness(), dark, [1 - NIGHT_OFFSET] * 10, grey=True).views.views


def test_a_refused_screen_that_becomes_the_first_view_does_not_lower_it(calibrated, visited):
    door = visited(shown(DoorLiveness(by_day=calibrated), SCREEN), SCREEN, [LOWER] * 40)
    assert door.views.views and not door.views.is_provisional
    assert door.by_day.threshold == calibrated.threshold


def test_it_falls_before_a_first_view_once_someone_has_passed_there(calibrated, visited):
    door = visited(DoorLiveness(by_day=calibrated), HALL, [HIGH] * 10)
    assert visited(door, HALL, [LOWER] * 10).by_day.threshold < LOWER
    lost = visited(shown(replace(door, views=DoorViews()), SCREEN), SCREEN, [LOWER] * 20)
    assert lost.views.views and lost.by_day.threshold >= calibrated.threshold


def test_it_falls_before_a_view_that_an_operator_gave(calibrated, visited):
    door = DoorLiveness(DoorViews().given(SmallFrame.of(HALL)), calibrated)
    assert visited(door, HALL, [LOWER] * 10).by_day.threshold < LOWER


@pytest.mark.parametrize("people", [1, 100])
def test_it_follows_a_lasting_change_of_light_within_an_hour_and_back(calibrated, people):
    tries = visits(LOWER + 1, 300, people, spread=1, seed=1)
    door, thresholds = after(tries, calibrated, apart=MINUTE)
    assert refused(tries[61:], thresholds[61:]) < 0.05
    door = after(visits(HIGH, 100, seed=2), door)[0]
    assert door.threshold == pytest.approx(calibrated.threshold, abs=1.5)


def test_a_calibration_of_format_2_keeps_its_visits():
    live = [(person, score, True) for person, score in visits(HIGH, 40)]
    door = unpack(json.dumps({"live": live, "latest": live[-30:], "spread": 1.4}).encode())
    assert len(door.by_day.live) == 40
    assert HIGH - 4 < door.by_day.threshold < HIGH - 2
