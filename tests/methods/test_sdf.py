import numpy as np
import pytest
from sklearn.linear_model import Ridge

from faceward.methods.sdf import in_half_unit_band, sdf_filter

PHOTOS = np.random.default_rng(0).normal(size=(5, 40)).astype(np.float32)


def test_the_filter_matches_a_hand_calculation():
    assert sdf_filter(np.float32([[2, 0, 0], [1, 1, 0]])) == pytest.approx([0.5, 0.5, 0])


def test_the_filter_is_equation_3_and_answers_one_to_every_enrolled_photo():
    expected = PHOTOS.T @ np.linalg.inv(PHOTOS @ PHOTOS.T) @ np.ones(5)
    assert sdf_filter(PHOTOS) == pytest.approx(expected, abs=1e-6)
    assert PHOTOS @ sdf_filter(PHOTOS) == pytest.approx(np.ones(5), abs=1e-6)


def test_duplicates_and_blends_leave_the_filter_as_it_was():
    more = np.vstack([PHOTOS, PHOTOS[0], 0.3 * PHOTOS[1] + 0.7 * PHOTOS[2]])
    assert sdf_filter(more) == pytest.approx(sdf_filter(PHOTOS), abs=1e-6)


@pytest.mark.parametrize("dimension", [3, 40])
def test_the_ridge_filter_agrees_with_scikit_learn(dimension):
    photos = PHOTOS[:, :dimension]
    expected = Ridge(alpha=0.5, fit_intercept=False).fit(photos, np.ones(5)).coef_
    assert sdf_filter(photos, ridge=0.5) == pytest.approx(expected, abs=1e-5)


def test_the_papers_band_lies_around_one():
    accepted = [y for y in (0, 0.49, 0.5, 1, 1.5, 1.51) if in_half_unit_band(y)]
    assert accepted == [0.5, 1, 1.5]
