"""The scoring rule of the `sface` space."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faceward.arrays import Vector, Vectors
from faceward.gallery.templates import ridge_filter
from faceward.gallery.values import Guards, Probe, Template


@dataclass(frozen=True, slots=True)
class SFaceEvidence:
    people: int
    explanation: str
    excess: float

    def output(self, probe: Probe, person_id: str, template: Template) -> float:
        return min(float(template.filter @ probe.vector), 1.0)

    def threshold(self, rate: float, people: int) -> float:
        return 0.21 + 0.0535 * math.log10(max(people, 200) / rate) + self.excess

    def estimate(self, threshold: float, people: int) -> float:
        return min(1.0, people * math.pow(10, (0.21 + self.excess - threshold) / 0.0535))

    def guards(self, people: int) -> Guards:
        return Guards(math.sqrt(2 - 2 * 0.68), math.sqrt(2 - 2 * 0.2))


class SFaceRule:
    unit_length = True

    def make_filter(self, vectors: Vectors) -> Vector:
        return ridge_filter(vectors)

    def weigh(self, sample: Sequence[tuple[str, Template]]) -> SFaceEvidence:
        excess = 0.0
        if len(sample) > 1:
            filters = np.array([template.filter for _, template in sample])
            outputs = (filters @ filters.T)[np.triu_indices(len(sample), 1)]
            if len(outputs := outputs[outputs < 0.7]):
                excess = max(0.0, float(np.quantile(outputs, 0.95)) - 0.245)
        explanation = f"Rests on SFace's known behaviour and on {len(sample)} enrolled people."
        return SFaceEvidence(len(sample), explanation, excess)
