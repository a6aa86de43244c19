import numpy as np
import pytest

from faceward.scoring.templates import make_template, synthetic_points
from tools.testbed.made_up import Population, neural_rule

RULE = neural_rule()


def test_two_orthogonal_photos_give_their_bisector_and_their_distance():
    template = make_template(RULE, np.eye(3, dtype=np.float32)[:2])
    assert template.filter == pytest.approx([0.5**0.5, 0.5**0.5, 0])
    assert template.radius == pytest.approx(2**0.5)


def test_one_photo_is_its_own_filter_and_has_no_radius():
    photo = Population().photos(1)[0]
    template = make_template(RULE, photo)
    assert np.array_equal(template.filter, photo[0])
    assert template.radius == 0


def test_neither_order_nor_repeats_of_photos_change_the_filter():
    photos = Population().photos(1, 4)[0]
    plain, shuffled = make_template(RULE, photos), make_template(RULE, photos[[2, 0, 3, 1, 2]])
    assert np.array_equal(plain.filter, shuffled.filter)
    assert plain.radius == shuffled.radius


def test_synthetic_points_have_unit_length():
    template = make_template(RULE, Population().photos(1, 3)[0], [0.2, 0.5])
    assert np.linalg.norm(synthetic_points(RULE, template), axis=1) == pytest.approx([1] * 4)


def test_opposite_vectors_give_no_nan():
    template = make_template(RULE, np.array([[1, 0], [-1, 0]], np.float32), [0.5])
    assert np.isfinite(template.filter).all()
    assert np.isfinite(synthetic_points(RULE, template)).all()
