"""Estimates each of a network's constants from embeddings."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np
from scipy.optimize import lsq_linear

from faceward.scoring.cohort import Cohort
from faceward.scoring.flaws import FlawDetector, LikenessModel
from faceward.scoring.neural_constants import NeuralConstants
from faceward.scoring.neural_rule import ENROLLED_TWICE, PRIOR_PEOPLE, NeuralRule, spread_of
from faceward.scoring.tail import Tail
from faceward.training.flaw_bank import FlawBank
from faceward.training.flaw_training import train_detector
from faceward.training.trials import People, galleries, pair_cosines

ENOUGH_PEOPLE = 600
"""To measure the tail. Fewer show too few look-alikes, and the tail is assumed instead."""

_GALLERIES = ((1, 30), (1, 100), (1, 300), (1, 500), (3, 30), (3, 100))  # photos each, people
_RATES, _DRAWS = (0.05, 0.01, 0.003), 6
_SPREAD_PEOPLE = 300
_LEAST_SPREAD = 0.08  # No real network showed less, and a few people may by chance.
# An assumed tail is a Gaussian's, widened for look-alikes and for how poorly few people show it.
_LOOK_ALIKES, _FEW_PEOPLE = 1.3, 0.6
# The guards' bars lie these shares of the way to one person's usual cosine: from the cosine of
# one pair of strangers in 100,000, and from that of the median pair.
_SAME_PERSON, _OTHER_PERSON = 0.62, 0.27
# Below this likeness, a photo's owner is missed nine times in ten. Few people predict it poorly,
# and then only hopeless photos are refused.
_LEAST_LIKENESS, _LEAST_LIKENESS_IF_FEW = 0.45, 0.25


def estimate_constants(people: People, usual_length: float, bank: FlawBank) -> NeuralConstants:
    enough = len(people) >= ENOUGH_PEOPLE
    own, others = pair_cosines(people)
    agreement, typical = max(float(np.median(own)), 0.0), max(float(np.median(others)), 0.0)
    spread = _usual_spread(people)
    detector = train_detector(bank, np.concatenate(people), len(people))
    constants = NeuralConstants(
        tail=_assumed_tail(spread, len(people)),
        usual_spread=spread,
        usual_agreement=agreement,
        same_person=1.0,
        other_person=typical + _OTHER_PERSON * (agreement - typical),
        least_likeness=_LEAST_LIKENESS if enough else _LEAST_LIKENESS_IF_FEW,
        likeness=_likeness_model(bank, detector, usual_length),
        flaws=detector,
    )
    tail = measured_tail(people, constants) if enough else constants.tail
    look_alike = 1 - tail.gap(1e-5) * (1 - typical)
    same_person = look_alike + _SAME_PERSON * max(agreement - look_alike, 0.0)
    return replace(constants, tail=tail, same_person=same_person)


def _usual_spread(people: People) -> float:
    size = min(_SPREAD_PEOPLE, len(people) - 1)
    drawn = galleries(people, 1, size, _DRAWS)
    spreads = [spread_of(Cohort(gallery.sample, PRIOR_PEOPLE)) for gallery in drawn]
    return max(*spreads, _LEAST_SPREAD)


def _assumed_tail(spread: float, people: int) -> Tail:
    deviations = NormalDist().inv_cdf
    deviation = spread / deviations(0.95) * (_LOOK_ALIKES + _FEW_PEOPLE / math.sqrt(people))
    # On a sphere, it is the artanh of a cosine that is Gaussian.
    points = [(s, 1 - math.tanh(deviation * deviations(1 - s))) for s in (1e-3, 1e-7)]
    return _tail_through(points)


def measured_tail(people: People, constants: NeuralConstants) -> Tail:
    """From what strangers score against their nearest person, in galleries of several sizes."""
    rule, points = NeuralRule(constants), []
    for photos, size in _GALLERIES:
        outputs = [
            gallery.outputs(rule.calibrate(gallery.sample), gallery.strangers)[1]
            for gallery in galleries(people, photos, size, _DRAWS)
        ]
        if outputs:
            pooled = np.concatenate(outputs)
            gaps = np.quantile(1 - pooled[pooled < ENROLLED_TWICE], _RATES).tolist()
            points += [(rate / size, gap) for rate, gap in zip(_RATES, gaps, strict=True)]
    return _tail_through(points)


def _tail_through(points: list[tuple[float, float]]) -> Tail:
    """A straight line through the logarithms of (share of pairs, gap)."""
    log_shares, log_gaps = np.log(np.maximum(points, 1e-9)).T
    slope, intercept = np.polyfit(log_shares, log_gaps, deg=1).tolist()
    return Tail(min(math.exp(intercept), 2.0), slope)


def _likeness_model(bank: FlawBank, detector: FlawDetector, usual_length: float) -> LikenessModel:
    """Least squares, in which neither a shorter embedding nor a flaw may count as better."""
    flawed = bank.flawed.reshape(-1, bank.flawed.shape[-1])
    terms = LikenessModel.terms(bank.lengths.ravel() / usual_length, detector.severity(flawed))
    likeness = np.vecdot(bank.flawed, bank.clean).ravel()
    weights = lsq_linear(terms.astype(float), likeness.astype(float), ([-3, 0, -3], [3, 3, 0])).x
    return LikenessModel(usual_length, *weights.tolist())
