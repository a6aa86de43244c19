"""What changes between a visit's good frame and its decision."""

from dataclasses import replace

import pytest

from faceward.app.recognition.questions import Claim
from faceward.app.recognition.visits import DoorVisit
from faceward.entry.permissions import Caller, Role
from tools.testbed.service import vector

DOOR = Caller("front", Role.DOOR)
CLOSED = replace(DOOR, is_closed=True)


@pytest.fixture
def visit(site):
    """It has seen the holder of badge 17, and is undecided because the door was closed then."""
    site.enroll_crowd("a", 40)
    site.update("a", "p001", badges=("17",))
    begun = DoorVisit(site.service.recognition, DOOR, "a", "v", Claim.of("", "17"))
    assert begun.add(CLOSED, vector("p001", 2)) is None
    return begun


@pytest.mark.parametrize(("door", "person_id"), [(DOOR, "p001"), (CLOSED, None)])
def test_the_door_as_it_is_at_the_decision_counts(visit, door, person_id):
    assert visit.close(door).person_id == person_id


def test_a_badge_that_is_taken_away_opens_nothing(site, visit):
    site.update("a", "p001", badges=())
    site.update("a", "p002", badges=("17",))
    answer = visit.add(DOOR, vector("p001", 3))
    assert (answer.verdict.decision.name, answer.person_id, answer.badge) == (
        "NO_MATCH",
        None,
        None,
    )
