import math

import numpy as np
import pytest
from scipy import stats

from faceward.scoring.fitted_calibration import Fold, Strangers
from faceward.scoring.fitted_scoring import FLOOR, Photos, Scatter

PEOPLE = 40


def trial(on_newcomers=0.1):
    """Five photos of each person, whose scores have a standard deviation of 0.1."""
    dice = np.random.default_rng(0)
    late = dice.normal(0, on_newcomers, (5 * PEOPLE, PEOPLE))
    return Fold(dice.normal(0, 0.1, (5 * PEOPLE, PEOPLE)), late, *np.ones((2, 5 * PEOPLE)))


def threshold(of):
    return Strangers.learn([of], PEOPLE).threshold(1e-3, PEOPLE)


@pytest.mark.parametrize("filters", [1, PEOPLE, 10_000])
@pytest.mark.parametrize("rate", [1e-4, 1e-3, 0.05])
def test_the_threshold_holds_the_rate_on_gaussian_scores(rate, filters):
    strangers = Strangers.learn([trial()], PEOPLE)
    bar = strangers.threshold(rate, filters)
    assert filters * stats.norm.sf(math.atanh(bar), scale=0.1) < rate
    assert rate / 3 < strangers.rate(bar, filters) < rate


def test_wrong_labels_hardly_move_the_threshold():
    mislabelled = trial()
    mislabelled.on_known[:30, 0] = 1.0
    assert threshold(mislabelled) == pytest.approx(threshold(trial()), rel=0.03)


def test_a_group_that_all_look_alike_raises_the_threshold_above_their_scores():
    alike = trial()
    alike.on_known[:25, :4] = 0.7
    assert threshold(alike) > math.tanh(0.7)


def test_newcomers_are_scaled_down_by_as_much_as_strangers_score_higher_on_them():
    factor = Strangers.learn([trial(on_newcomers=0.15)], PEOPLE).newcomer_factor
    assert factor == pytest.approx(1.5, rel=0.03)


def test_one_photos_filter_answers_with_the_mahalanobis_cosine():
    dice = np.random.default_rng(0)
    vectors = (3 + dice.normal(size=(50, 4)) * [5, 2, 1, 0.2]).astype(np.float32)
    scatter = Scatter.of(Photos(vectors, np.linalg.norm(vectors, axis=1), [1] * 50))
    covariance = np.cov(vectors.T, bias=True)
    floor = FLOOR * covariance.trace()
    inverse = np.linalg.inv(covariance + floor * np.eye(4))
    probe, cut = np.array([[9, -4, 5, 4]], np.float32), 2.0
    x, w = probe[0] - vectors.mean(axis=0), vectors[0] - vectors.mean(axis=0)

    white, _ = scatter.whiten_probes(probe, np.hypot(np.linalg.norm(probe, axis=1), cut))
    filters = scatter.whiten_filters(scatter.make_filter(vectors[:1])[None])
    output = scatter.outputs(white, filters, vectors[:1], [1]).item()
    lengths = math.sqrt((x @ inverse @ x + cut**2 / floor) * (w @ inverse @ w))
    assert output == pytest.approx(x @ inverse @ w / lengths, rel=1e-3)
