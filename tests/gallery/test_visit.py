import numpy as np
import pytest
from scipy.optimize import brentq

from faceward.gallery.values import Decision
from faceward.gallery.visit import VISIT_FRAMES, Visit
from faceward.scoring.templates import make_template, unit
from faceward.scoring.values import Probe
from tools.testbed.made_up import Population, admitted, at_cosine, gallery_of, names

PHOTOS = Population().photos(60, 2)


@pytest.fixture
def gallery():
    return gallery_of(PHOTOS[:50, :1])


def barely(gallery, offset, seed=0):
    """A frame of s0 whose output lies this far above the threshold."""

    def beyond(cosine):
        scores = gallery.verify("s0", Probe(at_cosine(PHOTOS[0, 0], cosine, seed))).scores
        return scores.output - gallery.calibration.threshold - offset

    return at_cosine(PHOTOS[0, 0], brentq(beyond, 0, 0.99), seed)


def visited(gallery, frames):
    visit = Visit(gallery)
    for frame in frames:
        visit.add(Probe(frame))
    return visit.close()


def test_a_clear_frame_decides_at_once_and_for_good(gallery):
    visit = Visit(gallery)
    assert visit.add(Probe(PHOTOS[3, 1])).person_id == "s3"
    assert visit.add(Probe(PHOTOS[4, 1])).person_id == "s3"
    assert visit.close().person_id == "s3"


def test_a_visit_without_frames_is_no_match(gallery):
    assert Visit(gallery).close().decision is Decision.NO_MATCH


def test_a_stranger_is_turned_away_after_a_bounded_number_of_frames(gallery):
    visit = Visit(gallery)
    *early, last = (visit.add(Probe(PHOTOS[55, 0])) for _ in range(VISIT_FRAMES))
    assert early == [None] * (VISIT_FRAMES - 1)
    assert last.decision is Decision.NO_MATCH
    assert visit.add(Probe(PHOTOS[0, 1])) == last


@pytest.mark.parametrize("repeats", [1, 5, 100])
def test_one_frame_however_often_repeated_is_decided_as_identify_decides_it(gallery, repeats):
    assert visited(gallery, [barely(gallery, 0.002)] * repeats).person_id == "s0"
    assert visited(gallery, [barely(gallery, -0.002)] * repeats).person_id is None


def test_one_fair_frame_among_poor_ones_is_not_enough_but_many_are(gallery):
    poor = [barely(gallery, -0.1, seed) for seed in range(7)]
    fair = [barely(gallery, 0.025, seed) for seed in range(6)]
    assert visited(gallery, [*fair[:1], *poor]).decision is Decision.NO_MATCH
    assert visited(gallery, [*fair, *poor[:2]]).person_id == "s0"


def test_two_faces_do_not_add_up_to_a_third(gallery):
    two = [barely(gallery, -0.02, seed) for seed in range(2)]
    assert names(gallery, [unit(np.sum(two, axis=0))]) == ["s0"]
    assert visited(gallery, two * VISIT_FRAMES).decision is Decision.NO_MATCH


def test_many_independent_frames_are_one_try():
    people = Population(dimension=96)
    gallery = gallery_of(people.photos(100), stranger=0.2)
    strangers = people.photos(200 * VISIT_FRAMES).reshape(200, VISIT_FRAMES, -1)
    one_try = admitted(gallery, strangers[:, :5].reshape(1000, -1))
    visits = np.mean([visited(gallery, frames).person_id is not None for frames in strangers])
    assert one_try > 0.05
    assert visits < 0.2


def test_a_person_deleted_during_the_visit_is_not_matched(gallery):
    visit = Visit(gallery)
    assert visit.add(Probe(barely(gallery, 0.04))) is None
    gallery.remove(["s0"])
    assert visit.close().decision is Decision.NO_MATCH


def test_an_ambiguous_frame_ends_the_visit(gallery):
    gallery.put([("twin", make_template(gallery.rule, at_cosine(PHOTOS[0, 0], 0.97)[None]))])
    assert visited(gallery, [PHOTOS[0, 1], PHOTOS[0, 0]]).decision is Decision.AMBIGUOUS
