"""The scoring rule of the `vector` space. All that it knows of strangers, the gallery told it."""

import math
from collections.abc import Sequence

import numpy as np

from faceward.arrays import Vector, Vectors
from faceward.scoring.cohort import Cohort, each_pair, one_photo_each
from faceward.scoring.rule import ImpostorModel
from faceward.scoring.tail import Tail, TailObservation, observe_tail
from faceward.scoring.templates import ridge_filter
from faceward.scoring.values import Guards, Probe, Template

MINIMUM_PEOPLE = 10
_RATE_MARGIN = 1.5  # aims this far below the stated rate, as the tail rests on a dozen pairs
# The share of rightful newcomers that the duplicate guard may refuse. It is this small because
# look-alikes whom the guard keeps out would be missing from the calibration.
_WRONGLY_REFUSED = 1e-5


class VectorRule:
    unit_length = True

    def make_filter(self, vectors: Vectors) -> Vector:
        return ridge_filter(vectors)

    def quality_refusal(self, probe: Probe) -> None:
        return None

    def calibrate(self, sample: Sequence[tuple[str, Template]]) -> ImpostorModel:
        return _TooFew(len(sample)) if len(sample) < MINIMUM_PEOPLE else _Observed(sample)


class _TooFew:
    def __init__(self, people: int) -> None:
        self.people = people
        self.explanation = (
            f"Nobody is matched until {MINIMUM_PEOPLE} people are enrolled, and the gallery has "
            f"{people}: only the gallery can show how alike strangers are in these embeddings."
        )

    def output(
        self,
        probe: Probe,
        person_id: str,
        template: Template,
        *,
        second_id: bool = False,
        runner_up: tuple[str, Template] | None = None,
    ) -> float:
        return min(float(template.filter @ probe.vector), 1.0)

    def ceilings(self, probes: Vectors, person_ids: Sequence[str], filters: Vectors) -> Vector:
        return np.ones(len(probes), np.float32)

    def threshold(self, rate: float, people: int) -> float:
        return math.inf

    def estimate(self, threshold: float, people: int) -> float:
        return 0.0

    def guards(self, people: int) -> Guards:
        return Guards()


class _Observed:
    def __init__(self, sample: Sequence[tuple[str, Template]]) -> None:
        self.people = len(sample)
        self._cohort = Cohort(sample)
        seen = observe_tail(self._cohort.stranger_gaps, self.people)
        self._likely = seen.extended(seen.slope)
        self._cautious = self._with_caution(seen)
        # In a small gallery, the closest pair may be the only sign of a cluster of look-alikes.
        # So the interval shuts it out, though never so far that a duplicate stops clear matches.
        closest = max(float(self._cohort.stranger_gaps.min()), 0.0)
        shutting_out = max(0.65 * closest, seen.gap * (30 + self.people) / 200)
        # A very small one may show no sign at all, so it accepts only what is close by any measure.
        self._widest_gap = min(shutting_out, seen.gap * (10 + self.people) / 80)
        self.explanation = (
            f"Rests on {len(self._cohort.stranger_gaps):,} pairs among {self.people} enrolled "
            "people. The fewer they are, the stricter Faceward is."
        )

        photos = one_photo_each(sample)
        photo_gaps = 1 - each_pair(photos @ photos.T)
        self._photos = self._with_caution(observe_tail(photo_gaps, self.people))
        # Two photos of one person are nearer than most strangers, however poor the embedding.
        close, usual = np.quantile(photo_gaps, [0.01, 0.5]).tolist()
        self._other_beyond = math.sqrt(2 * max(close, 0.75 * usual, Guards().same_within))

    def output(
        self,
        probe: Probe,
        person_id: str,
        template: Template,
        *,
        second_id: bool = False,
        runner_up: tuple[str, Template] | None = None,
    ) -> float:
        gap, _ = self._cohort.compare(np.array([probe.vector, template.filter]), person_id)
        return 1 - gap

    def ceilings(self, probes: Vectors, person_ids: Sequence[str], filters: Vectors) -> Vector:
        return 1 - self._cohort.gaps(probes, person_ids, filters)

    def threshold(self, rate: float, people: int) -> float:
        share = rate / _RATE_MARGIN / people
        return 1 - min(self._cautious.gap(share), self._likely.gap(share), self._widest_gap)

    def estimate(self, threshold: float, people: int) -> float:
        return min(people * self._likely.share(1 - threshold), 1.0)

    def guards(self, people: int) -> Guards:
        same_within = math.sqrt(2 * self._photos.gap(_WRONGLY_REFUSED / max(people, 1)))
        return Guards(max(same_within, Guards().same_within), self._other_beyond)

    def _with_caution(self, seen: TailObservation) -> Tail:
        """A steeper tail than the one seen, since a small sample misses rare look-alikes."""
        return seen.extended(1.25 * seen.slope + 10 / (60 + self.people))
