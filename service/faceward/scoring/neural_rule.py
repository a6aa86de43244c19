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
from faceward.scoring.margins import MARGINS, Margins
from faceward.scoring.neural_constants import NeuralConstants
from faceward.scoring.tail import Tail
from faceward.scoring.templates import ridge_filter
from faceward.scoring.values import Guards, Probe, Template

# Design choices, as those in margins.py are.
PRIOR_PEOPLE = 10
"""The fitted constants count for so many people, so a handful cannot set their own threshold."""
ENROLLED_TWICE = 0.6
"""Far beyond any threshold. A pair with a higher output says nothing about strangers."""
# The share of newcomers who may be refused by distance alone: a tenth of the default stranger
# rate, so that it adds little to the refusals that follow the door's own decision.
_WRONGLY_REFUSED = 1e-4
_SPREAD_QUANTILE = 0.95  # in the tail, and yet a gallery of ten people has pairs that reach it


class NeuralRule:
    unit_length = True

    def __init__(self, constants: NeuralConstants, margins: Margins = MARGINS) -> None:
        self.constants = constants
        self.margins = margins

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
        return NeuralImpostorModel(self.constants, self.margins, sample)


class NeuralImpostorModel:
    def __init__(
        self, constants: NeuralConstants, margins: Margins, sample: Sequence[tuple[str, Template]]
    ) -> None:
        self._constants = constants
        self._margins = margins
        self.people = len(sample)
        self._match_gaps = [constants.tail.gap(share) for share in margins.strong_and_weak]
        self._by_chance = _cosine_by_chance(constants, margins.third_people, self.people)
        self._cohort = Cohort(sample, PRIOR_PEOPLE) if sample else None
        filters = np.array([template.filter for _, template in sample], np.float32)
        filters = filters.reshape(self.people, constants.dimension)
        self._flaw_centre = constants.flaws.centre_for(filters)

        severities = np.minimum(constants.flaws.severity(filters), margins.most_severity)
        severity = round(float(severities.mean()), 5) if sample else 0.0
        flawed = _progress(severity, margins.mean_severity)
        agreement = _agreement(sample) - constants.usual_agreement
        agreeing = _progress(agreement, margins.agreement_above_usual)
        unknown = 1 / (1 + (self.people / margins.caution_halved_at) ** 2)
        camera_unknown = flawed / (1 + (self.people / margins.camera_shown_by) ** 4)
        caution = unknown * float(np.interp(max(camera_unknown, agreeing), (0, 1), margins.caution))
        self._caution = max(caution, flawed * margins.caution_if_all_flawed)

        # Strangers who spread wider at one in twenty do so all along the tail.
        spread = spread_of(self._cohort) if self._cohort else 0.0
        trust = self.people / (PRIOR_PEOPLE + self.people)
        widening = trust * max(spread / constants.usual_spread - 1, 0.0)
        slope = constants.tail.slope * math.pow(1 + widening, margins.spread_power)
        self._tail = Tail(constants.tail.scale, slope)

        enrolled = f"{self.people} enrolled {'person' if self.people == 1 else 'people'}"
        self.explanation = f"Rests on the model's known behaviour and on {enrolled}."
        if unknown >= 0.2:
            self.explanation += " They are few, so Faceward is stricter than you asked."
        if widening >= 0.1:
            self.explanation += " They look more alike than usual, so Faceward is more careful."
        if flawed >= 0.5:
            self.explanation += " Many of their photos are flawed, so Faceward is more careful."

    def output(
        self,
        probe: Probe,
        person_id: str,
        template: Template,
        *,
        second_id: bool = False,
        runner_up: tuple[str, Template] | None = None,
    ) -> float:
        pair = np.array([probe.vector, template.filter])
        factor = self._constants.flaws.gap_factor(pair, self._flaw_centre)
        if self._cohort is None:
            gap = max(1 - float(pair[0] @ pair[1]), 0.0)
        else:
            gap, cosines = self._cohort.compare(pair, person_id)
            if runner_up and runner_up[0] not in self._cohort:
                theirs = self._cohort.cosines_to(pair, runner_up[1].filter)
                if theirs.min() >= self._margins.runner_up_likeness * self._constants.usual_spread:
                    cosines = np.column_stack([cosines, theirs])
            factor *= self._third_people_factor(cosines, second_id)
        least, most = self._margins.flaw_powers
        weakness = _progress(gap * factor**least, self._match_gaps)
        gap *= factor ** (least + weakness * (most - least))
        gap *= 1 + self._margins.many_photos * (1 - 1 / len(template.vectors))
        return max(1 - gap, -1.0)

    def ceilings(self, probes: Vectors, person_ids: Sequence[str], filters: Vectors) -> Vector:
        if self._cohort is None:
            return np.ones(len(probes), np.float32)
        # Every factor in `output` widens the gap.
        return np.maximum(1 - self._cohort.gaps(probes, person_ids, filters), -1)

    def threshold(self, rate: float, people: int) -> float:
        share, margins = rate / people, self._margins
        share *= min(math.pow(share / margins.well_measured, margins.far_tail_power), 1.0)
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

    def _third_people_factor(self, cosines: NDArray[np.float32], second_id: bool) -> float:
        """From the probe's and the filter's cosines to everyone else in the cohort.

        Two faces that resemble the same people have more in common than identity: an age, an
        origin, or a flaw that the detector does not know. The gallery's mean takes that out only
        if most people have it.
        """
        margins = self._margins
        count, most = margins.third_people, margins.most_likeness * self._constants.usual_spread
        both = np.minimum(cosines[0], cosines[1])
        if second_id:  # Whoever is most like both may be the same face, and no third person.
            both[both.argmax()] = 0
        if len(both) > count:
            both.partition(-count)
        # They are few, so plain Python is the quickest.
        likeness = sum([min(cosine, most) for cosine in both[-count:].tolist() if cosine > 0])
        return math.exp(margins.third_people_gain * max(likeness / count - self._by_chance, 0.0))


def spread_of(cohort: Cohort) -> float:
    """The output that one in twenty of the cohort's pairs of strangers reaches."""
    outputs = 1 - cohort.stranger_gaps
    outputs = outputs[outputs < ENROLLED_TWICE]
    return float(np.quantile(outputs, _SPREAD_QUANTILE, method="lower")) if len(outputs) else 0.0


def _cosine_by_chance(constants: NeuralConstants, count: int, people: int) -> float:
    """The cosine that any face has by chance to the nearest `count` of so many people.

    It is never below the usual spread: a small gallery has too few pairs to tell less from chance.
    """
    deviations = statistics.NormalDist().inv_cdf
    quantile = max(1 - count / (people + PRIOR_PEOPLE), _SPREAD_QUANTILE)
    return constants.usual_spread * deviations(quantile) / deviations(_SPREAD_QUANTILE)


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
