import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from faceward.methods.synthesis import Crossing, Rejection, algorithm_1, algorithm_2, blend


def crossing(a, recipient_radius, donor_radius):
    return Crossing(0, 0, a, recipient_radius, donor_radius)


def test_algorithm_1_blends_along_tree_edges_only():
    points = algorithm_1(np.float32([[0, 0], [4, 8], [4, 0]]), [0.25, 0.5])
    assert points.dtype == np.float32
    assert points.tolist() == [[3, 0], [2, 0], [4, 6], [4, 4]]


@pytest.mark.parametrize(("photos", "lambdas"), [(1, [0.5]), (3, [])])
def test_algorithm_1_makes_nothing_without_an_edge_or_a_lambda(photos, lambdas):
    assert algorithm_1(np.eye(photos, 4, dtype=np.float32), lambdas).shape == (0, 4)


def test_algorithm_2_finds_the_nearest_pair_of_photos_and_both_radii():
    found = algorithm_2(np.float32([[-7, 0], [0, 0]]), np.float32([[10, 0], [10, 6], [14, 6]]))
    assert found == Crossing(1, 0, distance=10, recipient_radius=7, donor_radius=6)


def test_the_overlap_runs_from_a_to_b_of_equation_5():
    z1, z2, a, xi, xj = np.float32([1, 2]), np.float32([7, 10]), 10, 7, 6
    ends = blend(z1, z2, [1 - t for t in crossing(a, xi, xj).overlap])
    assert ends[0] == pytest.approx(((a - xj) * z2 + xj * z1) / a)
    assert ends[1] == pytest.approx(((a - xi) * z1 + xi * z2) / a)


def test_a_radius_above_the_distance_is_clamped_to_the_segment():
    assert crossing(10, 25, 12).overlap == (0, 1)
    assert crossing(10, 25, 12).recipient_side == (0, 0.5)


@pytest.mark.parametrize(
    ("a", "xi", "xj", "rejection"),
    [
        (10, 7, 6, None),
        (10, 0, 11, None),
        (10, 4, 6, Rejection.NO_INTERSECTION),
        (10, 0, 0, Rejection.NO_INTERSECTION),
        (10, 9, 5, Rejection.NEARER_THE_DONOR),
        (10, 20, 0, Rejection.NEARER_THE_DONOR),
        (0, 1, 1, Rejection.NEARER_THE_DONOR),
    ],
)
def test_a_pair_is_rejected_when_the_sets_do_not_meet_on_the_recipients_side(a, xi, xj, rejection):
    assert crossing(a, xi, xj).rejection is rejection


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 20), st.integers(0, 30), st.integers(0, 30))
def test_an_accepted_face_lies_in_both_balls_and_nearer_to_the_recipient(a, xi, xj):
    pair = crossing(a, xi, xj)
    assume(pair.rejection is None)
    from_recipient = np.mean(pair.recipient_side) * a
    assert from_recipient <= xi and a - from_recipient <= xj
    assert 0 <= from_recipient < a / 2
