"""What strangers score in a fitted space, learnt from the gallery alone.

Enrolled people lie inside the basis and strangers do not, so a person can stand in for a stranger
only before a basis that was fitted without them. benchmarks/accuracy/classical.py measures the
outcome.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import stdtr, stdtrit

from faceward.arrays import Vector, Vectors
from faceward.scoring.fitted_scoring import Photos, Scatter

# Look-alikes make the tail heavier than a Gaussian's: it is Student's t with this freedom.
_FREEDOM = 30
# The spread is also read where this share of strangers' best outputs lie above.
_TAIL_SHARE = 0.1
# Few people and few photos tell the spread poorly. It is widened by these over their numbers.
_CAUTION_PEOPLE, _CAUTION_PHOTOS = 1.2, 1.5
# No real gallery showed less. One face under many IDs does, and says nothing about strangers.
_LEAST_SPREAD = 0.03
# This many standard deviations out, a stranger's best output is taken for a wrong label.
_WRONG_LABEL = 5
# How much wider strangers' outputs are on a newcomer's filter, at the worst seen, and how many
# pairs of newcomers the gallery must show to overrule that.
_NEWCOMER_PRIOR, _NEWCOMER_PAIRS = 2.0, 20
# Two photos show one person at this share of the distance at which near strangers pass.
_SAME_PERSON = 0.5


class Fold(NamedTuple):
    """How some people's photos fared before a fit that left those people out."""

    on_known: Vectors  # (photos, people): artanh of the outputs of the fitted people's filters
    on_newcomers: Vectors  # the same for each other's filters; NaN on a person's own
    lengths: Vector  # whitened
    distances: Vector  # to the nearest fitted photo

    @classmethod
    def of(cls, known: Photos, strangers: Photos) -> Self:
        scatter = Scatter.of(known)
        probes, lengths = scatter.whiten_probes(strangers.vectors, strangers.lengths)

        def scores(of: Photos) -> Vectors:
            filters = scatter.whitened_filters_of(of)
            outputs = scatter.outputs(probes, filters, of.vectors, of.counts)
            return np.asarray(np.arctanh(np.clip(outputs, -0.999, 0.999)), np.float32)

        on_newcomers = scores(strangers)
        owners = np.repeat(np.arange(len(strangers.counts)), strangers.counts)
        on_newcomers[np.arange(len(probes)), owners] = np.nan
        distances = cdist(strangers.vectors, known.vectors).min(axis=1)
        return cls(scores(known), on_newcomers, lengths, distances.astype(np.float32))


@dataclass(frozen=True, slots=True)
class Strangers:
    """A model of one filter's output on one stranger: its artanh is `spread` times Student's t."""

    people: int  # whom it rests on
    spread: float = math.inf
    caution: float = 1.0
    usual_length: float = 1.0  # of a stranger's whitened photo
    newcomer_factor: float = _NEWCOMER_PRIOR
    same_within: float = 0.0

    @classmethod
    def learn(cls, trials: Sequence[Fold], people: int) -> Self:
        scores = _without_wrong_labels([trial.on_known for trial in trials])
        variance = float(np.mean(scores**2))
        if variance == 0:
            return cls(people)
        share = _TAIL_SHARE / people
        spread = max(
            _LEAST_SPREAD,
            math.sqrt(variance * (1 - 2 / _FREEDOM)),
            float(np.quantile(scores, 1 - share) / -stdtrit(_FREEDOM, share)),
        )

        late = np.concatenate([t.on_newcomers.ravel() for t in trials])
        pairs = sum(math.perm(t.on_newcomers.shape[1], 2) for t in trials)
        seen = float(np.nanmean(late**2)) / variance if pairs else 0.0
        ratio = (_NEWCOMER_PAIRS * _NEWCOMER_PRIOR**2 + pairs * seen) / (_NEWCOMER_PAIRS + pairs)

        distances = np.concatenate([t.distances for t in trials])
        return cls(
            people,
            spread,
            caution=1 + _CAUTION_PEOPLE / people + _CAUTION_PHOTOS / len(distances),
            usual_length=float(np.median(np.concatenate([t.lengths for t in trials]))),
            newcomer_factor=math.sqrt(max(ratio, 1)),
            same_within=_SAME_PERSON * float(np.quantile(distances, 0.05)),
        )

    def threshold(self, rate: float, filters: int) -> float:
        """The output that at most this share of strangers reach on any of so many filters."""
        if math.isinf(self.spread):
            return math.inf
        deviations = -float(stdtrit(_FREEDOM, min(rate / filters, 0.25)))
        return math.tanh(self.spread * self.caution * deviations)

    def rate(self, threshold: float, filters: int) -> float:
        if threshold >= 1:
            return 0.0
        return min(1.0, filters * float(stdtr(_FREEDOM, -math.atanh(threshold) / self.spread)))


def _without_wrong_labels(trials: Sequence[Vectors]) -> Vector:
    """All scores, less each photo's best where that is far out.

    A wrong label, or a person enrolled twice, resembles one other person. A photo that resembles
    several, as those of an odd camera do, is a real danger, and its other scores stay in.
    """
    bar = _WRONG_LABEL * 1.4826 * np.median(np.abs(np.concatenate([t.ravel() for t in trials])))
    ordered = [np.sort(scores, axis=1) for scores in trials]
    best = np.concatenate([scores[:, -1] for scores in ordered])
    return np.concatenate([best[best <= bar], *(scores[:, :-1].ravel() for scores in ordered)])
