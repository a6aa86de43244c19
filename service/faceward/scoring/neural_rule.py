"""The scoring rule of a neural space: the known behaviour of its network, and of the gallery."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from faceward.arrays import Vector, Vectors
from faceward.scoring.cohort import Cohort
from faceward.scoring.neural_constants import NeuralConstants, shipped_constants
from faceward.scoring.tail import Tail
from faceward.scoring.templates import ridge_filter
from faceward.scoring.values import Guards, Probe, Template

# Rarer pairs than these are thinly measured, and relatives are among them. The rule aims lower
# there: at 0.7 of the stated share by one pair in a million, and at half by one in 10⁹.
_WELL_MEASURED, _FAR_TAIL_MARGIN = 1e-3, 0.05

_PRIOR_PEOPLE = 10  # what the fitted constants weigh against the gallery's own people
# People of one age, sex and origin look more alike than the constants expect, and a few people
# cannot show it. So an empty gallery gives up a share of the interval, which fades as it grows. The
# share is what rightful people can spare, and that is more where their own photos agree closely.
_CAUTION, _AT_AGREEMENT = (0.18, 0.305), (0.62, 0.80)
_CAUTION_HALVED_AT = 23  # people
_ENROLLED_TWICE = 0.6  # a pair with a higher output is no evidence about strangers

_WRONGLY_REFUSED = 1e-4  # the share of rightful newcomers that the duplicate guard may refuse


class NeuralRule:
    unit_length = True

    def __init__(self, constants: NeuralConstants) -> None:
        self.constants = constants

    def make_filter(self, vectors: Vectors) -> Vector:
        return ridge_filter(vectors)

    def quality_refusal(self, probe: Probe) -> None:
        return None

    def calibrate(self, sample: Sequence[tuple[str, Template]]) -> "NeuralImpostorModel":
        return NeuralImpostorModel(self.constants, sample)


class SFaceRule(NeuralRule):
    def __init__(self) -> None:
        super().__init__(shipped_constants("sface"))


class NeuralImpostorModel:
    def __init__(self, constants: NeuralConstants, sample: Sequence[tuple[str, Template]]) -> None:
        self._constants = constants
        self.people = len(sample)
        self._cohort = Cohort(sample, _PRIOR_PEOPLE) if sample else None
        unknown = 1 / (1 + (self.people / _CAUTION_HALVED_AT) ** 2)
        self._caution = unknown * float(np.interp(_agreement(sample), _AT_AGREEMENT, _CAUTION))
        self.spread = _spread(self._cohort) if self._cohort else 0.0
        # Strangers who spread wider at one in twenty do so all along the tail. On a sphere of
        # fewer dimensions the slope grows a little faster than the spread.
        trust = self.people / (_PRIOR_PEOPLE + self.people)
        widening = trust * max(self.spread / constants.usual_spread - 1, 0.0)
        self._tail = Tail(constants.tail_scale, constants.tail_slope * math.pow(1 + widening, 1.35))
        enrolled = f"{self.people} enrolled {'person' if self.people == 1 else 'people'}"
        self.explanation = f"Rests on the model's known behaviour and on {enrolled}."
        if unknown >= 0.2:
            self.explanation += " They are few, so the interval is stricter than the rate asks."
        if widening >= 0.1:
            self.explanation += " They look more alike than usual, which narrows the interval."

    def output(self, probe: Probe, person_id: str, template: Template) -> float:
        if self._cohort is None:
            return min(float(template.filter @ probe.vector), 1.0)
        return self._cohort.output(probe.vector, person_id, template.filter)

    def threshold(self, rate: float, people: int) -> float:
        share = rate / people
        share *= min(math.pow(share / _WELL_MEASURED, _FAR_TAIL_MARGIN), 1.0)
        return 1 - self._tail.gap(share) * (1 - self._caution)

    def estimate(self, threshold: float, people: int) -> float:
        return min(people * self._tail.share(1 - threshold), 1.0)

    def guards(self, people: int) -> Guards:
        shared = self._cohort.shared if self._cohort else 0.0
        gap = (1 - self.threshold(_WRONGLY_REFUSED, max(people, 1))) * (1 - shared)
        same, other = self._constants.same_person, self._constants.other_person
        return Guards(math.sqrt(2 * min(gap, 1 - same)), math.sqrt(2 - 2 * other))


def _agreement(sample: Sequence[tuple[str, Template]]) -> float:
    """The typical person's mean cosine between their own photos. One photo counts as 0."""
    means = [0.0] * len(sample)
    for row, (_, template) in enumerate(sample):
        if (photos := len(template.vectors)) > 1:
            total = template.vectors.sum(axis=0, dtype=np.float64)
            means[row] = float(total @ total - photos) / (photos * (photos - 1))
    # Rounded, so that the order in which photos are summed cannot show in the threshold.
    return round(statistics.median(means or [0.0]), 6)


def _spread(cohort: Cohort) -> float:
    outputs = 1 - cohort.stranger_gaps
    outputs = outputs[outputs < _ENROLLED_TWICE]
    return float(np.quantile(outputs, 0.95, method="lower")) if len(outputs) else 0.0
