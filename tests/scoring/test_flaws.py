"""Real faces, spoilt here in other ways than the fit's own."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter

from faceward.errors import Reason
from faceward.evaluation.copies import without_copies
from faceward.scoring.flaws import FlawDetector
from faceward.scoring.neural_rule import NeuralRule
from faceward.scoring.templates import unit
from faceward.scoring.values import Probe
from faceward.spaces.space import probe_of
from tests.programs import needs_files
from tools.testbed.data import SHARED
from tools.testbed.made_up import Population, admitted, gallery_of, missed, names, neural_rule


def pixelated(crop):
    return np.asarray(Image.fromarray(crop).resize((15, 15)).resize((112, 112), 0))


def blurred_with_grain(crop):
    blurred = Image.fromarray(crop).filter(ImageFilter.GaussianBlur(5))
    grain = np.random.default_rng(crop.sum()).normal(0, 5, crop.shape)
    return (blurred + grain).clip(0, 255).astype(np.uint8)


@pytest.fixture(params=["sface", "arcface"])
def encoder(request, encoders):
    return encoders[request.param]


@pytest.mark.parametrize("flaw", [pixelated, blurred_with_grain])
def test_strangers_who_share_a_stored_photos_flaw_pass_neither_identify_nor_verify(
    encoder, crops, flaw
):
    firsts = [own[0] for own in crops.values()]
    clean = encoder.basis.project(firsts[:8]).vectors
    enrolled, *strangers = encoder.basis.project([flaw(crop) for crop in firsts[8:]]).vectors
    photos = np.vstack([enrolled, clean])[:, None]

    def passed(rule):
        gallery = gallery_of(photos, rule)
        claims = [gallery.verify("s0", Probe(stranger)).person_id for stranger in strangers]
        return sum(map(bool, claims + names(gallery, strangers)))

    assert passed(encoder.rule) == 0
    blind = replace(encoder.rule.constants, flaws=neural_rule(len(enrolled)).constants.flaws)
    assert passed(NeuralRule(blind)) > 0
    assert names(gallery_of(photos, encoder.rule), [enrolled]) == ["s0"]


@pytest.mark.parametrize("flaw", [pixelated, blurred_with_grain])
def test_a_photo_that_its_owner_could_hardly_match_is_refused(encoder, crops, flaw):
    firsts = [own[0] for own in crops.values()][:10]

    def reasons(crops):
        refusals = (encoder.rule.quality_refusal(probe_of(encoder.basis, crop)) for crop in crops)
        return [refusal and refusal.reason for refusal in refusals]

    assert reasons(firsts) == [None] * 10
    assert reasons(map(flaw, firsts)).count(Reason.POOR_QUALITY) >= 8


def test_a_few_hopeless_photos_leave_the_other_peoples_threshold_alone(encoders, crops):
    encoder = encoders["sface"]
    spoilt = encoder.basis.project([pixelated(own[0]) for own in crops.values()][:10]).vectors
    flaws = encoder.rule.constants.flaws
    drawn = unit(flaws.clean_mean + Population().photos(2000)[:, 0])
    clean = drawn[flaws.severity(drawn).argsort()[:200], None]
    galleries = (
        gallery_of(p, encoder.rule) for p in (clean, np.vstack([spoilt[:, None], clean[10:]]))
    )
    without, with_them = (gallery.calibration.threshold for gallery in galleries)
    assert with_them == pytest.approx(without, abs=0.005)


def test_the_guards_see_a_shared_flaw_only_where_both_photos_have_it(encoder, crops):
    (first, *_), (second, *_), *_ = crops.values()
    clean, *flawed = encoder.basis.project([first, pixelated(first), pixelated(second)]).vectors
    stretch = encoder.rule.calibrate([]).guards(1).stretch
    assert stretch(*flawed) > 1.3
    assert stretch(*flawed) > 1.2 * stretch(clean, flawed[1])


def test_a_flaw_is_shared_only_along_the_same_direction():
    axes = np.eye(3, dtype=np.float32)
    detector = FlawDetector(np.zeros(3, np.float32), axes[:2], np.float32([0.5, 0.5]))
    factors = [detector.gap_factor(axes[pair], 0) for pair in ([0, 0], [0, 1], [2, 2])]
    assert factors == pytest.approx([np.exp(0.5**2), 1, 1])


def test_a_flaw_that_no_fit_has_seen_is_found_once_several_people_have_it():
    photos = Population().photos(700, 2)
    flaw = 0.75 * Population(seed=1).photos(1)
    photos[:10], photos[200:] = unit(photos[:10] + flaw), unit(photos[200:] + flaw)
    gallery = gallery_of(photos[:200, :1])
    assert admitted(gallery, photos[200:, 0]) <= 0.004
    assert missed(gallery, photos[:200, 1]) == 0


@needs_files(SHARED / "faces/cmu_amp")
def test_one_person_seen_by_a_poor_camera_lets_few_others_from_that_camera_in(encoders):
    encoder, folders = encoders["sface"], sorted((SHARED / "faces" / "cmu_amp").iterdir())
    files = without_copies({folder.name: sorted(folder.iterdir())[::6] for folder in folders})
    people = [[encoder.read(p.read_bytes()).probe.vector for p in own] for own in files.values()]
    rates = []
    for own in people:
        strangers = list(itertools.chain(*(other for other in people if other is not own)))
        for photo in own[::3]:
            gallery = gallery_of(photo[None, None], encoder.rule)
            rates.append((admitted(gallery, strangers), admitted(gallery, own)))
    strangers_admitted, owners_matched = np.mean(rates, axis=0)
    assert strangers_admitted <= 0.003
    assert owners_matched >= 0.8
