"""The scoring rule of a neural space: the known behaviour of its network, and of the gallery.

An output is 1 − a gap. The cohort gives the gap, and whatever makes strangers likelier widens it.
"""

import math
import statistics
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vector, Vectors
from faceward.errors import FacewardError, Reason
from faceward.scoring.cohort import Cohort
from faceward.scoring.neural_constants import NeuralConstants
from faceward.scoring.tail import Tail
from faceward.scoring.templates import ridge_filter
from faceward.scoring.values import Guards, Probe, Template

PRIOR_PEOPLE = 10  # how many of the gallery's own people the fitted constants count for

# Rarer pairs than these are thinly measured, and relatives are among them. The rule aims lower
# there: at 0.9 of the stated share by one pair in 10,000, and at 0.7 by one in 10⁹.
_WELL_MEASURED, _FAR_TAIL_MARGIN = 1e-2, 0.02

# People of one age, sex and origin, or seen by one poor camera, look more alike than the constants
# expect, and a few people cannot show it. So an empty gallery gives up a share of the interval,
# which fades as it grows. The share rises from the first of these to the second where rightful
# people can spare it, since their own photos agree closely, and where the photos are flawed.
_CAUTION = (0.165, 0.31)
_AGREEMENT_ABOVE_USUAL, _MEAN_SEVERITY, _MOST_SEVERITY = (-0.06, 0.12), (0.07, 0.25), 0.5
_CAUTION_HALVED_AT, _CAMERA_SHOWN_BY = 23, 7  # people
_CAUTION_IF_ALL_FLAWED = 0.09  # does not fade: such strangers have a heavier tail

# A flaw that the detector does not know still shows once several people have it: both faces then
# resemble the same third people. The two cosines are in units of the usual spread. The second
# limits what one person counts for, so that a twin is not taken for a flaw.
_THIRD_PEOPLE, _USUAL_LIKENESS, _MOST_LIKENESS, _THIRD_PEOPLE_GAIN = 4, 1.55, 3.0, 4.0

# A weak match is the easiest to owe to a flaw, so the flaw's factor counts for more there. These
# are the shares of strangers' pairs at which a match is strong and weak, and its powers there.
_STRONG_AND_WEAK, _FLAW_POWERS = (3e-6, 3e-5), (0.7, 2.0)

_MANY_PHOTOS = 0.012  # a filter of many photos lies this much nearer to its look-alikes
ENROLLED_TWICE = 0.6  # a pair with a higher output says nothing about strangers
_WRONGLY_REFUSED = 1e-4  # the share of rightful newcomers that the duplicate guard may refuse


class NeuralRule:
    unit_length = True

    def __init__(self, constants: NeuralConstants) -> None:
        self.constants = constants

    def make_filter(self, vectors: Vectors) -> Vector:
        return ridge_filter(vectors)

    def quality_refusal(self, probe: Probe) -> FacewardError | None:
        severity = self.constants.flaws.severity(probe.vector[None])
        (likeness,) = self.constants.likeness.predict(np.array([probe.length]), severity)
        if likeness >= self.constants.least_likeness:
            return None
        return FacewardError(
            Reason.POOR_QUALITY,
            "The photo shows too little of the face for its owner to be matched "
            f"(likeness {max(likeness, 0):.2f}): take a sharp, well-lit one of the uncovered face.",
        )

    def calibrate(self, sample: Sequence[tuple[str, Template]]) -> "NeuralImpostorModel":
        return NeuralImpostorModel(self.constants, sample)


class NeuralImpostorModel:
    def __init__(self, constants: NeuralConstants, sample: Sequence[tuple[str, Template]]) -> None:
        self._constants = constants
        self.people = len(sample)
        self._match_gaps = [constants.tail.gap(share) for share in _STRONG_AND_WEAK]
        self._cohort = Cohort(sample, PRIOR_PEOPLE) if sample else None
        filters = np.array([template.filter for _, template in sample], np.float32)
        filters = filters.reshape(self.people, constants.dimension)
        self._flaw_centre = constants.flaws.centre_for(filters)

        # Capped, so that a few hopeless photos do not narrow everyone else's interval.
        severities = np.minimum(constants.flaws.severity(filters), _MOST_SEVERITY)
        severity = round(float(severities.mean()), 5) if sample else 0.0
        flawed = _progress(severity, _MEAN_SEVERITY)
        agreeing = _progress(_agreement(sample) - constants.usual_agreement, _AGREEMENT_ABOVE_USUAL)
        unknown = 1 / (1 + (self.people / _CAUTION_HALVED_AT) ** 2)
        camera_unknown = flawed / (1 + (self.people / _CAMERA_SHOWN_BY) ** 4)
        caution = unknown * float(np.interp(max(camera_unknown, agreeing), (0, 1), _CAUTION))
        self._caution = max(caution, flawed * _CAUTION_IF_ALL_FLAWED)

        # Strangers who spread wider at one in twenty do so all along the tail. On a sphere of
        # fewer dimensions the slope grows a little faster than the spread.
        spread = spread_of(self._cohort) if self._cohort else 0.0
        trust = self.people / (PRIOR_PEOPLE + self.people)
        widening = trust * max(spread / constants.usual_spread - 1, 0.0)
        self._tail = Tail(constants.tail.scale, constants.tail.slope * math.pow(1 + widening, 1.35))

        enrolled = f"{self.people} enrolled {'person' if self.people == 1 else 'people'}"
        self.explanation = f"Rests on the model's known behaviour and on {enrolled}."
        if unknown >= 0.2:
            self.explanation += " They are few, so Faceward is stricter than you asked."
        if widening >= 0.1:
            self.explanation += " They look more alike than usual, so Faceward is more careful."
        if flawed >= 0.5:
            self.explanation += " Many of their photos are flawed, so Faceward is more careful."

    def output(self, probe: Probe, person_id: str, template: Template) -> float:
        pair = np.array([probe.vector, template.filter])
        factor = self._constants.flaws.gap_factor(pair, self._flaw_centre)
        if self._cohort is None:
            gap = max(1 - float(pair[0] @ pair[1]), 0.0)
        else:
            gap, cosines = self._cohort.compare(pair, person_id)
            factor *= self._third_people_factor(cosines)
        least, most = _FLAW_POWERS
        weakness = _progress(gap * factor**least, self._match_gaps)
        gap *= factor ** (least + weakness * (most - least))
        gap *= 1 + _MANY_PHOTOS * (1 - 1 / len(template.vectors))
        return max(1 - gap, -1.0)

    def ceilings(self, probes: Vectors, person_ids: Sequence[str], filters: Vectors) -> Vector:
        if self._cohort is None:
            return np.ones(len(probes), np.float32)
        # Every factor in `output` widens the gap.
        return np.maximum(1 - self._cohort.gaps(probes, person_ids, filters), -1)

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
        return Guards(math.sqrt(2 * min(gap, 1 - same)), math.sqrt(2 - 2 * other), self._stretch)

    def _stretch(self, first: Vector, second: Vector) -> float:
        pair = np.array([first, second])
        return math.sqrt(self._constants.flaws.gap_factor(pair, self._flaw_centre))

    def _third_people_factor(self, cosines: NDArray[np.float32]) -> float:
        """From the probe's and the filter's cosines to everyone else in the cohort."""
        spread = self._constants.usual_spread
        both = np.minimum(cosines[0], cosines[1])
        alike = both[both > spread].tolist()  # few, so that plain Python is the quickest
        closest = [
            min(cosine, _MOST_LIKENESS * spread) for cosine in sorted(alike)[-_THIRD_PEOPLE:]
        ]
        excess = sum(closest) / _THIRD_PEOPLE - _USUAL_LIKENESS * spread
        return math.exp(_THIRD_PEOPLE_GAIN * max(excess, 0.0))


def spread_of(cohort: Cohort) -> float:
    """The output that one in twenty of the cohort's pairs of strangers reaches."""
    outputs = 1 - cohort.stranger_gaps
    outputs = outputs[outputs < ENROLLED_TWICE]
    return float(np.quantile(outputs, 0.95, method="lower")) if len(outputs) else 0.0


def _agreement(sample: Sequence[tuple[str, Template]]) -> float:
    """The typical person's mean cosine between their enrolled photos. One photo counts as 0."""
    means = [0.0] * len(sample)
    for row, (_, template) in enumerate(sample):
        if (photos := len(enrolled := template.enrolled)) > 1:
            total = enrolled.sum(axis=0, dtype=np.float64)
            means[row] = float(total @ total - photos) / (photos * (photos - 1))
    # Rounded, so that the order in which photos are summed cannot show in the threshold.
    return round(statistics.median(means or [0.0]), 6)


def _progress(value: float, ends: Sequence[float]) -> float:
    """0 up to the first end, and 1 from the second on."""
    low, high = ends
    return min(max((value - low) / (high - low), 0.0), 1.0)
