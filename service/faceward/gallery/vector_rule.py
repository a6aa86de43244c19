"""The scoring rule of the `vector` space, whose embeddings are the caller's own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faceward.arrays import Vector, Vectors
from faceward.gallery.templates import ridge_filter
from faceward.gallery.values import Guards, Probe, Template

MINIMUM_PEOPLE = 10


@dataclass(frozen=True, slots=True)
class VectorEvidence:
    people: int
    explanation: str
    gap: float = 0.0  # 1 − output, which a tenth of the pairs fall below
    slope: float = 1.0

    def output(self, probe: Probe, person_id: str, template: Template) -> float:
        return min(float(template.filter @ probe.vector), 1.0)

    def threshold(self, rate: float, people: int) -> float:
        return 1 - self.gap * math.pow(10 * rate / people, self.slope) if self.gap else math.inf

    def estimate(self, threshold: float, people: int) -> float:
        return min(1.0, people * math.pow((1 - threshold) / self.gap, 1 / self.slope) / 10)

    def guards(self, people: int) -> Guards:
        return Guards()


class VectorRule:
    unit_length = True

    def make_filter(self, vectors: Vectors) -> Vector:
        return ridge_filter(vectors)

    def weigh(self, sample: Sequence[tuple[str, Template]]) -> VectorEvidence:
        people = len(sample)
        if people < MINIMUM_PEOPLE:
            why = f"Nobody is matched until {MINIMUM_PEOPLE} people are enrolled."
            return VectorEvidence(people, why)
        filters = np.array([template.filter for _, template in sample])
        gaps = np.maximum(1 - (filters @ filters.T)[np.triu_indices(people, 1)], 1e-6)
        low, middle = np.quantile(gaps, [0.1, 0.5]).tolist()
        slope = max(math.log(middle / low) / math.log(5), 1e-3)
        return VectorEvidence(people, f"Rests on {people} enrolled people.", low, slope)
