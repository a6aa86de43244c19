"""A face's second ID is no third person, wherever the harm lies in missing that face."""

from dataclasses import replace

import pytest

from faceward.app.events import likeness
from faceward.errors import Reason
from faceward.scoring.neural_rule import NeuralRule
from faceward.scoring.values import Probe
from tools.testbed.made_up import Population, gallery_of, neural_rule, screened, templates

TWICE = 30  # the first of the 100 people
# Two photos of one person have a cosine of about 0.45, so that many decisions are close.
PHOTOS = Population(noise=1.1).photos(100, 22)


def opens_despite_a_ban(gallery, i, photo):
    gallery.set_banned({f"s{i}"})
    return gallery.identify(Probe(PHOTOS[i, photo])).person_id == f"again{i}"


def is_verified_despite_a_ban(gallery, i, photo):
    gallery.set_banned({f"s{i}"})
    return bool(gallery.verify(f"again{i}", Probe(PHOTOS[i, photo])).person_id)


def is_not_told_of_a_ban_at_enrollment(gallery, i, photo):
    gallery.set_banned({f"s{i}"})
    [[refusal]] = screened(gallery, ("new", [PHOTOS[i, photo]]))
    return refusal is None or refusal.reason is not Reason.BANNED


def gets_a_third_id(gallery, i, photo):
    return screened(gallery, ("new", [PHOTOS[i, photo]])) == [[None]]


def is_not_too_close_to_call(gallery, i, photo):
    return bool(gallery.identify(Probe(PHOTOS[i, photo])).person_id)


def has_no_rival(gallery, i, photo):
    rival = gallery.runner_up(Probe(PHOTOS[i, photo]), f"again{i}")
    return rival.output < rival.threshold


def is_not_erased(gallery, i, photo):
    owner = (f"s{i}", gallery.template(f"s{i}"))
    return not likeness.showing(gallery, {0: Probe(PHOTOS[i, photo])}, [owner])


def is_not_grouped_with_another_try(gallery, i, photo):
    """Here the one ID that the face has is the other ID."""
    return not gallery.show_one_face(PHOTOS[TWICE + i, 1], PHOTOS[TWICE + i, photo])


@pytest.mark.parametrize(
    "slips",
    [
        opens_despite_a_ban,
        is_verified_despite_a_ban,
        is_not_told_of_a_ban_at_enrollment,
        gets_a_third_id,
        is_not_too_close_to_call,
        has_no_rival,
        is_not_erased,
        is_not_grouped_with_another_try,
    ],
)
def test_a_face_slips_through_no_more_often_than_if_third_people_did_not_count(slips):
    def count(rule):
        gallery = gallery_of(PHOTOS[:, :1], rule)
        gallery.put(templates(rule, PHOTOS[:TWICE, 1:2], "again"))
        gallery.recalibrate()
        return sum(slips(gallery, i, photo) for i in range(TWICE) for photo in range(2, 22))

    rule = neural_rule()
    blind = NeuralRule(rule.constants, replace(rule.margins, third_people_gain=0))
    assert count(rule) <= 1.1 * count(blind) + 2 < 300  # Some are alike by chance.
