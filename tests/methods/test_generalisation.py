import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize

from faceward.methods.generalisation import (
    Case,
    approach,
    path_places,
    point_at,
    radius_and_angles,
)
from faceward.methods.synthesis import blend

PERSON = np.float32([[0, 0], [2, 0]])
pairs = arrays(np.float32, st.tuples(st.just(2), st.integers(2, 40)), elements=st.integers(-5, 5))


def test_equation_6_has_the_papers_rows():
    (s1, s2, s3), (c1, c2, c3) = np.sin([0.3, 1.1, 4.0]), np.cos([0.3, 1.1, 4.0])
    rows = np.array([s3 * s2 * s1, c3 * s2 * s1, c2 * s1, c1])
    x = np.float32([1, 2, 3, 4])
    assert point_at(x, 2, [0.3, 1.1, 4.0]) == pytest.approx(x + 2 * rows)


def test_the_inverse_gives_the_hand_calculated_angles():
    radius, angles = radius_and_angles(np.float32([0, 0, 0]), np.float32([-3, 0, 3]))
    assert radius == pytest.approx(math.sqrt(18))
    assert np.degrees(angles) == pytest.approx([45, 270])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(pairs)
def test_any_point_is_generated_from_any_other(pair):
    x, y = pair
    assert point_at(x, *radius_and_angles(x, y)) == pytest.approx(y, abs=1e-5)


def test_varying_the_radius_at_fixed_angles_walks_the_straight_path():
    x, y = np.random.default_rng(0).normal(size=(2, 30)).astype(np.float32)
    radius, angles = radius_and_angles(x, y)
    assert path_places(3) == [0.25, 0.5, 0.75]
    walked = [point_at(x, t * radius, angles) for t in path_places(3)]
    assert np.allclose(walked, blend(x, y, [0.75, 0.5, 0.25]), atol=1e-6)


def test_the_closest_face_is_what_a_constrained_optimiser_finds():
    probe = np.float32([5, 4])
    found = approach(PERSON, probe)
    best = minimize(
        lambda p: np.linalg.norm(p - probe),
        [1.0, 0.0],
        constraints={"type": "ineq", "fun": lambda p: 2 - np.linalg.norm(PERSON - p, axis=1).min()},
    )
    closest = blend(PERSON[found.row], probe, [1 - found.closest])[0]
    assert closest == pytest.approx([3.2, 1.6])
    assert closest == pytest.approx(best.x, abs=1e-2)


def test_a_probe_inside_the_set_is_its_own_closest_face():
    assert approach(PERSON, np.float32([3, 1])).closest == 1
    assert approach(PERSON[:1], PERSON[0]).closest == 1


@pytest.mark.parametrize(
    ("probe", "same", "case"),
    [([4, 0], True, 1), ([4.5, 0], True, 2), ([4, 0], False, 3), ([4.5, 0], False, 4)],
)
def test_the_cases_are_numbered_as_in_the_paper_and_the_ball_is_closed(probe, same, case):
    assert approach(PERSON, np.float32(probe)).case(same_person=same) is Case(case)
