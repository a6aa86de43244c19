from dataclasses import replace

import numpy as np
import pytest

from faceward.errors import FacewardError
from faceward.scoring.neural_rule import NeuralRule
from faceward.scoring.tail import Tail
from faceward.scoring.templates import unit
from faceward.training import fit_constants
from faceward.training.estimates import ENOUGH_PEOPLE, measured_tail
from faceward.training.fit import Observations, fit_observed
from faceward.training.flaw_bank import FlawBank, draw_flaws
from faceward.training.flaw_kinds import KINDS
from faceward.training.trials import equal_error_rate
from tools.testbed.made_up import Population, admitted, gallery_of, missed, neural_rule


@pytest.mark.full
def test_few_faces_give_strict_constants_that_work_and_say_so(encoders, crops):
    sface = encoders["sface"]
    fit = fit_constants(sface.basis.project, dict(list(crops.items())[:10]))
    report = fit.report
    assert (report.fitted_people, report.tested_people, report.too_few) == (5, 5, True)
    assert "err strict" in report.notes[0]
    assert fit.constants.tail.gap(1e-5) < sface.rule.constants.tail.gap(1e-5)
    photos = np.array([sface.basis.project(own).vectors for own in list(crops.values())[10:]])
    gallery = gallery_of(photos[:8, :3], NeuralRule(fit.constants))
    assert admitted(gallery, np.concatenate(photos[8:])) == 0
    assert missed(gallery, photos[:8, 3]) <= 0.25


@pytest.mark.full
def test_many_faces_give_the_stated_rate_and_shut_out_the_banks_flaws():
    dimension, flaws = 64, draw_flaws(1)
    population = Population(dimension=dimension)
    fitted, tested = population.photos(ENOUGH_PEOPLE, 2), population.photos(600, 2)
    shifts = population.photos(len(flaws))
    clean = fitted[: 10 * len(flaws), 0].reshape(len(flaws), 10, dimension)
    bank = FlawBank(flaws, clean, unit(clean + 1.2 * shifts), np.ones(clean.shape[:2], np.float32))
    fit = fit_observed(Observations(list(fitted), list(tested), [], 0.0, 1.0, bank))
    assert len(fit.report.notes) == fit.report.refitted
    assert fit.report.misses < 0.02

    rule, strangers = NeuralRule(fit.constants), population.photos(2000)[:, 0]
    assert 0.025 < admitted(gallery_of(tested[:200, :1], rule, stranger=0.05), strangers) < 0.065
    stored = np.vstack([unit(tested[:1, :1] + 1.2 * shifts[0]), tested[1:200, :1]])
    assert admitted(gallery_of(stored, rule), unit(strangers + 1.2 * shifts[0])) <= 0.003


def fit_from(tail, people, monkeypatch):
    """As if the first half had given this tail, and 120 people were enough to measure one."""
    constants = replace(neural_rule().constants, tail=tail)
    monkeypatch.setattr("faceward.training.fit.estimate_constants", lambda *_: constants)
    monkeypatch.setattr("faceward.training.fit.ENOUGH_PEOPLE", 120)
    fitted, tested = map(list, np.split(people, 2))
    return fit_observed(Observations(fitted, tested, [], 0.0, 1.0, None))


@pytest.mark.parametrize("wrong", [Tail(1.1, 0.02), Tail(0.5, 0.02)], ids=["loose", "strict"])
def test_a_tail_that_fails_on_the_other_half_is_measured_again_on_everyone(wrong, monkeypatch):
    people, newcomers, strangers = np.split(Population().photos(1340, 2), [240, 340])
    constants = fit_from(wrong, people, monkeypatch).constants
    assert constants.tail == measured_tail(list(people), constants)

    def share_admitted(tail):
        rule = NeuralRule(replace(constants, tail=tail))
        return admitted(gallery_of(newcomers[:, :1], rule, stranger=0.05), strangers[:, 0])

    assert not 0.01 < share_admitted(wrong) < 0.1
    assert 0.025 < share_admitted(constants.tail) < 0.065


@pytest.mark.parametrize("wrong", [Tail(1.1, 0.02), Tail(0.1, 0.02)], ids=["loose", "strict"])
def test_the_rates_and_advice_after_a_second_fit_are_those_of_its_tail(wrong, monkeypatch):
    report = fit_from(wrong, Population().photos(240, 2), monkeypatch).report
    assert report.strangers_admitted <= 0.003 and report.misses == 0
    [note] = report.notes
    assert "fitted again on everyone" in note


@pytest.mark.parametrize(
    ("people", "tested_rate", "is_kept"),
    [(240, 0.0008, True), (240, 0.0012, True), (240, 0.0013, False), (238, 0.01, True)],
)
def test_a_tail_is_kept_if_the_halves_agree_or_the_people_are_too_few(
    people, tested_rate, is_kept, monkeypatch
):
    monkeypatch.setattr("faceward.training.fit._try", lambda *_: (tested_rate, 0.0))
    fit = fit_from(Tail(0.5, 0.02), Population().photos(people, 2), monkeypatch)
    assert (fit.constants.tail == Tail(0.5, 0.02)) == is_kept != fit.report.refitted


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda random, shape: random.standard_normal(shape), "does not tell these people apart"),
        (lambda _, shape: np.ones(shape), "does not tell these people apart"),
        (lambda _, shape: np.full(shape, np.nan), "NaN"),
    ],
)
def test_a_network_that_tells_nobody_apart_is_refused(crops, make, named):
    random = np.random.default_rng(0)
    with pytest.raises(FacewardError, match=named):
        fit_constants(lambda own: (unit(make(random, (len(own), 16))), np.ones(len(own))), crops)


@pytest.mark.parametrize(("people", "photos"), [(0, 0), (5, 4), (24, 1)])
def test_too_few_faces_to_check_a_network_are_refused(encoders, crops, people, photos):
    few = {name: own[:photos] for name, own in list(crops.items())[:people]}
    with pytest.raises(FacewardError, match="Too few faces"):
        fit_constants(encoders["sface"].basis.project, few)


def test_every_kind_of_flaw_changes_a_crop_and_does_so_alike_each_time(crops):
    crop, flaws = next(iter(crops.values()))[0], draw_flaws(2)
    assert {flaw.kinds[0] for flaw in flaws} == set(KINDS)
    for flaw in flaws:
        flawed = flaw.apply(crop, 0)
        assert (flawed.shape, flawed.dtype) == (crop.shape, crop.dtype)
        assert not np.array_equal(flawed, crop)
        assert np.array_equal(flawed, flaw.apply(crop, 0))


def test_the_equal_error_rate_is_where_both_errors_meet():
    own, others = np.array([0.3, 0.6, 0.7, 0.8]), np.array([0.0, 0.1, 0.2, 0.65])
    assert equal_error_rate(own, others) == 0.25
    assert equal_error_rate(own[1:], others[:3]) == 0
