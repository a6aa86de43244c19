"""The scoring rule of one generation of a fitted space."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from faceward.arrays import Vector, Vectors
from faceward.gallery.fitted_scoring import Scatter
from faceward.gallery.values import Guards, Probe, Template


@dataclass(frozen=True, eq=False)
class FittedRule:
    """Both the rule and its evidence: strangers can be tried only while the basis is fitted."""

    scatter: Scatter
    centre: float
    spread: float
    people: int

    unit_length = False

    @property
    def explanation(self) -> str:
        return f"Rests on {self.people} people, each tried as a stranger to a fit without them."

    def make_filter(self, vectors: Vectors) -> Vector:
        return self.scatter.make_filter(vectors)

    def weigh(self, sample: Sequence[tuple[str, Template]]) -> Self:
        return self

    def output(self, probe: Probe, person_id: str, template: Template) -> float:
        length = np.array([probe.length], np.float32)
        return float(self.scatter.outputs(probe.vector[None], length, template.filter[None])[0, 0])

    def threshold(self, rate: float, people: int) -> float:
        if not self.spread > 0:
            return math.inf
        return math.tanh(self.centre - self.spread * stdtrit(30, rate / max(people, 1)))

    def estimate(self, threshold: float, people: int) -> float:
        return min(1.0, people * float(stdtr(30, (self.centre - threshold) / self.spread)))

    def guards(self, people: int) -> Guards:
        return Guards()

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {**vars(self.scatter), "tail": np.array([self.centre, self.spread, self.people])}

    @classmethod
    def load(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        centre, spread, people = arrays["tail"].tolist()
        scatter = Scatter(arrays["mean"], arrays["axes"], arrays["spreads"])
        return cls(scatter, centre, spread, int(people))
