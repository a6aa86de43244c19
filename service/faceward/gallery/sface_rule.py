"""The scoring rule of the `sface` space: SFace's known behaviour, made stricter by the gallery."""

import math
from collections.abc import Sequence

import numpy as np

from faceward.arrays import Vector, Vectors
from faceward.gallery.cohort import Cohort
from faceward.gallery.tail import RATE_MARGIN, Tail
from faceward.gallery.templates import ridge_filter
from faceward.gallery.values import Guards, Probe, Template

# Fitted by benchmarks/fit_constants.py.
STRANGERS = Tail(scale=0.97, slope=0.0415)
USUAL_SPREAD = 0.155  # the output that one stranger in twenty reaches

PRIOR_PEOPLE = 10  # what the fitted constants weigh against the gallery's own people
# People of one age, sex and origin look more alike than the constants expect, and a few people
# cannot show it. An empty gallery gives up this share of the interval, and it fades as that grows.
_CAUTION = 0.2
_ENROLLED_TWICE = 0.6  # a pair with a higher output is no evidence about strangers

# The enrollment guards' bars, as cosines between photos.
_SAME_PERSON = 0.6
_OTHER_PERSON = 0.25
_WRONGLY_REFUSED = 1e-4


class SFaceRule:
    unit_length = True

    def make_filter(self, vectors: Vectors) -> Vector:
        return ridge_filter(vectors)

    def weigh(self, sample: Sequence[tuple[str, Template]]) -> "SFaceEvidence":
        return SFaceEvidence(sample)


class SFaceEvidence:
    def __init__(self, sample: Sequence[tuple[str, Template]]) -> None:
        self.people = len(sample)
        self._cohort = Cohort(sample, PRIOR_PEOPLE) if sample else None
        self._unknown = PRIOR_PEOPLE / (PRIOR_PEOPLE + self.people)
        self.spread = _spread(self._cohort) if self._cohort else 0.0
        # Strangers who spread wider at one in twenty do so all along the tail.
        widening = (1 - self._unknown) * max(self.spread / USUAL_SPREAD - 1, 0.0)
        self._tail = Tail(STRANGERS.scale, STRANGERS.slope * (1 + widening))
        self.explanation = f"Rests on SFace's known behaviour and on {self.people} enrolled people."
        if self._unknown >= 0.2:
            self.explanation += " They are few, so the interval is stricter than the rate asks."
        if widening >= 0.1:
            self.explanation += " They look more alike than usual, which narrows the interval."

    def output(self, probe: Probe, person_id: str, template: Template) -> float:
        if self._cohort is None:
            return min(float(template.filter @ probe.vector), 1.0)
        return self._cohort.output(probe.vector, person_id, template.filter)

    def threshold(self, rate: float, people: int) -> float:
        gap = self._tail.gap(rate / RATE_MARGIN / people)
        return 1 - gap * (1 - _CAUTION * self._unknown)

    def estimate(self, threshold: float, people: int) -> float:
        return min(people * self._tail.share(1 - threshold), 1.0)

    def guards(self, people: int) -> Guards:
        shared = self._cohort.shared if self._cohort else 0.0
        gap = (1 - self.threshold(_WRONGLY_REFUSED, max(people, 1))) * (1 - shared)
        return Guards(math.sqrt(2 * min(gap, 1 - _SAME_PERSON)), math.sqrt(2 - 2 * _OTHER_PERSON))


def _spread(cohort: Cohort) -> float:
    outputs = 1 - cohort.stranger_gaps
    outputs = outputs[outputs < _ENROLLED_TWICE]
    return float(np.quantile(outputs, 0.95, method="lower")) if len(outputs) else 0.0
