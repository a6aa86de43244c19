import pytest
from scipy.stats import chi2_contingency

from faceward.methods.significance import z_statistic


def test_z_matches_a_hand_calculation():
    # p = 0.5, so the denominator is √(0.25 · 2/50) = 0.1.
    assert z_statistic(20, 50, 30, 50) == pytest.approx(-2)


def test_z_squared_is_scipys_chi_squared():
    expected = chi2_contingency([[828, 82], [300, 20]], correction=False).statistic
    assert z_statistic(828, 910, 300, 320) ** 2 == pytest.approx(expected)


@pytest.mark.parametrize("right", [0, 910])
def test_equal_perfect_scores_do_not_differ(right):
    assert z_statistic(right, 910, right, 910) == 0
