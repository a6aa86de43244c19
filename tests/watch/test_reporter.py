"""Which of the server's answers reach the lock."""

import time
from dataclasses import replace

import numpy as np
import pytest

from faceward import Decision, FacewardError, Identification
from faceward.errors import Reason
from faceward.vision.yunet import Detection
from faceward.watch.health import Health
from faceward.watch.metrics import DoorMetrics
from faceward.watch.reporter import Reporter
from faceward.watch.visit import FailedVisit, VisitResult

BOX = Detection(100 + 100j, 60, 80, np.zeros(5, complex), 0.9)


def match(person_id, seconds_ago):
    result = Identification(Decision.MATCH, person_id)
    return VisitResult("visit", result, time.monotonic() - seconds_ago, BOX)


def test_a_late_match_is_dropped_and_does_not_count_as_a_try():
    told = []
    report = Reporter(
        "front", lambda row, age: told.append((row["person_id"], age)), 100, DoorMetrics()
    )
    assert not report(match("late", 101))
    assert report(match("in time", 50))
    assert told == [("in time", pytest.approx(50, abs=20))]


def test_late_matches_in_a_row_turn_the_door_offline_until_one_is_in_time():
    health, problems = Health(), []
    report = Reporter("front", lambda *_: None, 100, DoorMetrics(), health=health)
    for seconds_ago in (101, 0, 101, 101, 0):
        report(match("007", seconds_ago))
        problems.append(health.problem)
    assert problems == ["", "", "", "visits: their answers come too late", ""]


def test_a_refusal_is_published_even_if_its_person_left_long_ago():
    ages = []
    report = Reporter("front", lambda _, age: ages.append(age), 100, DoorMetrics())
    assert report(replace(match("007", 101), result=Identification(Decision.NO_MATCH)))
    assert ages == [0]


def test_one_person_who_was_followed_as_two_is_reported_once():
    told, kept_back = [], {}
    report = Reporter(
        "front", lambda row, _: told.append(row["visit"]), 100, DoorMetrics(), kept_back.__setitem__
    )
    for visit, answer in enumerate(map(match, "abaa", (20, 19.5, 19, 10))):
        assert report(replace(answer, visit_id=visit))
    assert (told, kept_back) == ([0, 1, 3], {2: Reason.REPEATED_MATCH})


def test_a_failed_visit_ends_the_reading_of_a_file_but_not_of_a_camera():
    failure = FailedVisit("visit", FacewardError(Reason.UNAVAILABLE, "No answer."))
    assert not Reporter("front", print, 2, DoorMetrics())(failure)
    with pytest.raises(FacewardError):
        Reporter("front", print, None, DoorMetrics())(failure)
