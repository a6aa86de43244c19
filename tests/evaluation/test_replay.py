from pathlib import Path

import pytest

from faceward.evaluation.acquisition import Placed
from faceward.evaluation.protocol import Draw, Photo
from faceward.evaluation.replay import pool, replay
from faceward.scoring.values import Probe
from tools.testbed.made_up import Population, neural_rule

USUAL_LENGTH = 12.5  # of a clean face's SFace embedding
VECTORS = {
    Photo(f"p{person}", Path(str(shot))): vector
    for person, own in enumerate(Population(noise=0.95).photos(200, 10))
    for shot, vector in enumerate(own)
}


def replayed(learnable):
    first = {photo.person_id: [photo] for photo in VECTORS if photo.path.name == "0"}
    draw = Draw(first, [photo for photo in VECTORS if photo.path.name != "0"], [])
    probes = {photo: Probe(VECTORS[photo], USUAL_LENGTH) for photo in draw.probes}
    enrolling = {photo: Probe(vector) for photo, vector in VECTORS.items()}
    return pool([replay(Placed(128, neural_rule(), enrolling, probes, learnable), draw, 1e-3)])


@pytest.mark.full
def test_learning_lowers_the_later_misses():
    result = replayed(VECTORS.keys())
    before, after = result.without_learning.later_misses, result.with_learning.later_misses
    assert before.tries == after.tries == 200 * 6
    assert after.count < before.count / 2


def test_a_picture_too_poor_to_enroll_is_not_learnt():
    result = replayed(set())
    assert result.photos_learnt == 0 and result.with_learning == result.without_learning
