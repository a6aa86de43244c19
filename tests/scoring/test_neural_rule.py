from dataclasses import replace

import numpy as np
import pytest

from faceward.gallery.values import Rates
from faceward.scoring.neural_rule import NeuralRule
from faceward.scoring.templates import make_template, unit
from faceward.scoring.values import Probe, Template
from tools.testbed.made_up import (
    Population,
    admitted,
    at_cosine,
    gallery_of,
    missed,
    names,
    neural_rule,
    screened,
)


def threshold(photos, **rates):
    return gallery_of(photos, **rates).calibration.threshold


@pytest.mark.parametrize("space", ["sface", "arcface"])
def test_real_faces_pass_the_guards_and_match_while_strangers_stay_out(encoders, crops, space):
    photos = np.array([encoders[space].basis.project(own).vectors for own in crops.values()])
    gallery = gallery_of(photos[:0], encoders[space].rule)
    for i, vectors in enumerate(photos[:16, :3]):
        assert screened(gallery, (f"s{i}", vectors)) == [[None] * 3]
        gallery.put([(f"s{i}", make_template(gallery.rule, vectors))])
    assert missed(gallery, photos[:16, 3]) == 0
    assert admitted(gallery, np.concatenate(photos[16:])) == 0


def test_one_person_is_enough_to_match_and_the_calibration_says_it_is_strict():
    photos = Population().photos(2, 2)
    gallery = gallery_of(photos[:1, :1])
    assert names(gallery, photos[:, 1]) == ["s0", None]
    assert "stricter" in gallery.calibration.explanation
    assert gallery.calibration.estimated_rate < Rates().stranger / 10


def test_the_output_is_1_for_the_enrolled_photo_itself():
    photos = Population(shared=1).photos(50)
    assert gallery_of(photos).identify(Probe(photos[0, 0])).scores.output == pytest.approx(1)


def test_the_interval_narrows_with_a_lower_rate_and_with_more_people():
    photos = Population().photos(3000)
    assert threshold(photos[:300], stranger=0.05) < threshold(photos[:300]) < threshold(photos)


def test_a_part_that_all_faces_share_lets_no_strangers_in():
    photos = Population(shared=1).photos(500, 2)
    assert np.mean(photos[100:, 0] @ photos[0, 0]) > 0.4
    gallery = gallery_of(photos[:100, :1])
    assert admitted(gallery, photos[100:, 0]) == 0
    assert missed(gallery, photos[:100, 1]) == 0


def test_people_who_differ_in_fewer_ways_than_usual_narrow_the_interval():
    photos = Population("low-rank", noise=0.2).photos(1200, 2)
    gallery = gallery_of(photos[:200, :1])
    assert "more alike" in gallery.calibration.explanation
    assert admitted(gallery, photos[200:, 0]) <= 0.002
    assert missed(gallery, photos[:200, 1]) == 0


@pytest.mark.parametrize(("people", "wrong"), [(2, 1), (10, 1), (100, 10)])
def test_duplicates_and_wrong_labels_leave_the_interval_nearly_alone(people, wrong):
    photos = Population().photos(people, 6)
    twice, mislabelled = photos[:, :3].copy(), photos[:, :3].copy()
    twice[-wrong:] = photos[:wrong, 3:]
    mislabelled[-wrong:, 0] = photos[:wrong, 3]
    clean = threshold(photos[:, :3])
    assert threshold(twice) == pytest.approx(clean, abs=0.03)
    assert threshold(mislabelled) == pytest.approx(clean, abs=0.1 if people == 2 else 0.03)


def test_a_template_of_many_photos_needs_a_closer_probe_than_one_of_a_single_photo():
    (photo,) = Population().photos(1)[0]
    model, probe = neural_rule().calibrate([]), Probe(at_cosine(photo, 0.5))
    one, many = (Template(np.array([photo] * count), photo, 0.0) for count in (1, 9))
    assert model.output(probe, "s0", many) < model.output(probe, "s0", one) == pytest.approx(0.5)


def test_a_minority_who_look_alike_lets_few_of_its_strangers_in_and_still_matches():
    photos = Population().photos(3100, 2)
    trait = 0.6 * Population(seed=1).photos(1)
    photos[:15], photos[100:] = unit(photos[:15] + trait), unit(photos[100:] + trait)
    rule, strangers = neural_rule(), photos[100:, 0]
    blind = NeuralRule(rule.constants, replace(rule.margins, third_people_gain=0))
    gallery = gallery_of(photos[:100, :1], rule)
    assert admitted(gallery, strangers) < 0.001
    assert admitted(gallery_of(photos[:100, :1], blind), strangers) > 0.003
    assert missed(gallery, photos[:100, 1]) == 0


def test_the_runner_up_shows_a_minority_of_whom_a_large_gallerys_sample_holds_too_few():
    photos = Population().photos(5000, 2)
    trait = 0.8 * Population(seed=1).photos(1)
    photos[:15], photos[3000:] = unit(photos[:15] + trait), unit(photos[3000:] + trait)
    rule, strangers = neural_rule(), photos[3000:, 0]
    blind = NeuralRule(rule.constants, replace(rule.margins, runner_up_likeness=np.inf))
    gallery = gallery_of(photos[:3000, :1], rule)
    without = admitted(gallery_of(photos[:3000, :1], blind), strangers)
    assert admitted(gallery, strangers) < without / 2
    assert missed(gallery, photos[:100, 1]) == 0


def test_a_runner_up_counts_only_once_and_only_beyond_chance():
    photos = Population().photos(100)
    gallery = gallery_of(photos)
    own = gallery.template("s0")
    probe = Probe(at_cosine(own.filter, 0.6))

    def output(person_id=None, cosine=0):
        face = at_cosine(unit(probe.vector + own.filter), cosine, seed=1)
        runner_up = person_id and (person_id, make_template(gallery.rule, face[None]))
        return gallery.impostors().output(probe, "s0", own, runner_up=runner_up)

    assert output("outsider", 0.6) < output("outsider", 0.35) == output("s1", 0.6) == output()


@pytest.mark.parametrize("people", [30, 100, 500])
def test_third_people_who_are_alike_only_by_chance_cost_a_rightful_person_little(people):
    photos, rule = Population().photos(people, 2), neural_rule()
    blind = NeuralRule(rule.constants, replace(rule.margins, third_people_gain=0))

    def gaps(rule):
        gallery = gallery_of(photos[:, :1], rule)
        return np.array([1 - gallery.identify(Probe(v)).scores.output for v in photos[:, 1]])

    assert np.mean(gaps(rule) / gaps(blind)) < 1.03
