import math

import numpy as np
import pytest

from faceward.errors import Reason
from faceward.gallery.values import Decision
from faceward.scoring.cohort import Cohort
from faceward.scoring.tail import observe_tail
from faceward.scoring.values import Probe
from faceward.scoring.vector_rule import MINIMUM_PEOPLE, VectorRule
from tools.testbed.made_up import SHAPES, Population, admitted, gallery_of, missed, templates

RULE = VectorRule()


def test_too_small_a_gallery_matches_nobody_and_says_why():
    photos = Population().photos(MINIMUM_PEOPLE - 1)
    gallery = gallery_of(photos, RULE)
    for verdict in gallery.identify(Probe(photos[0, 0])), gallery.verify("s0", Probe(photos[0, 0])):
        assert (verdict.decision, verdict.reason) == (Decision.NO_MATCH, Reason.TOO_LITTLE_EVIDENCE)
        assert f"until {MINIMUM_PEOPLE} people" in verdict.detail
    assert math.isinf(gallery.calibration.threshold)


@pytest.mark.parametrize("shape", ["isotropic", "common mean", "heavy-tailed"])
@pytest.mark.parametrize("dimension", [128, 2048])
def test_clear_cases_match_from_the_minimum_gallery_on(shape, dimension):
    photos = Population(shape, dimension, noise=0.2).photos(MINIMUM_PEOPLE + 100, 2)
    gallery = gallery_of(photos[:MINIMUM_PEOPLE, :1], RULE)
    assert missed(gallery, photos[:MINIMUM_PEOPLE, 1]) == 0
    assert admitted(gallery, photos[MINIMUM_PEOPLE:, 0]) == 0


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dimension", [16, 256])
def test_the_stated_rate_holds_whatever_the_distribution(shape, dimension):
    people = Population(shape, dimension, noise=0.1)
    photos = people.photos(700, 2)
    gallery = gallery_of(photos[:, :1], RULE, stranger=0.02)
    assert admitted(gallery, people.photos(1000)[:, 0]) <= 0.02
    if (shape, dimension) != ("low-rank", 16):  # four degrees of freedom cannot hold 700 people
        assert missed(gallery, photos[:100, 1]) <= 0.05


def test_a_few_duplicates_and_wrong_labels_leave_the_interval_nearly_alone():
    photos = Population().photos(200, 5)
    clean = gallery_of(photos[:, :2], RULE).calibration.threshold
    spoilt = photos[:, :2].copy()
    spoilt[100:102], spoilt[102:104] = photos[:2, :2], photos[2:4, 2:4]
    spoilt[104:106, 0] = photos[4:6, 4]
    assert gallery_of(spoilt, RULE).calibration.threshold == pytest.approx(clean, abs=0.06)


def test_a_gallery_of_copies_of_one_vector_admits_nobody():
    photos = Population().photos(50)
    gallery = gallery_of(photos[[0] * 20], RULE)
    assert admitted(gallery, photos[:, 0]) == 0
    assert math.isfinite(gallery.calibration.estimated_rate)


def test_enrolled_pairs_score_as_real_strangers_do():
    """Centring on ten people makes them unlike each other, which must not flatter the sample."""
    photos = Population("common mean", 2048).photos(110)
    sample = templates(RULE, photos[:10])
    cohort = Cohort(sample)
    pairs = [(np.array([probe, t.filter]), i) for probe in photos[10:, 0] for i, t in sample]
    outputs = [1 - cohort.compare(*pair)[0] for pair in pairs]
    assert 1 - cohort.stranger_gaps.mean() == pytest.approx(np.mean(outputs), abs=0.01)


def test_the_tail_of_a_known_power_law_is_recovered():
    gaps = np.random.default_rng(0).random(130_000, np.float32) ** 0.1
    seen = observe_tail(gaps, people=512)
    tail = seen.extended(seen.slope)
    assert tail.slope == pytest.approx(0.1, rel=0.2)
    assert tail.gap(1e-5) == pytest.approx(1e-5**0.1, rel=0.1)
    assert tail.share(tail.gap(1e-7)) == pytest.approx(1e-7)


def test_one_pair_of_look_alikes_in_a_small_gallery_keeps_their_like_out():
    family = Population(shared=1.5, noise=0.2, seed=1).photos(100, 2)
    photos = np.concatenate([Population(noise=0.2).photos(10, 2), family[:2]])
    gallery = gallery_of(photos[:, :1], RULE, stranger=0.05)
    assert admitted(gallery, family[2:, 0]) == 0
    assert missed(gallery, photos[:, 1]) == 0


def test_a_small_gallery_that_shows_no_look_alikes_does_not_count_on_there_being_none():
    families = [Population(dimension=2048, shared=1.55, noise=0.2, seed=n) for n in range(12)]
    photos = np.array([family.photos(10, 2) for family in families])
    gallery = gallery_of(photos[:, 0, :1], RULE)
    assert admitted(gallery, photos[:, 1:, 0].reshape(-1, 2048)) == 0
    assert missed(gallery, photos[:, 0, 1]) == 0
