"""The scoring rule of one generation of a fitted space."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vector, Vectors
from faceward.scoring.fitted_calibration import Strangers
from faceward.scoring.fitted_scoring import Photos, Scatter
from faceward.scoring.values import Guards, Probe, Template

# A filter this alike to one that the fit knew treats strangers as that one does.
_FAMILIAR_COSINE = 0.9


@dataclass(frozen=True, eq=False)
class FittedRule:
    """Both the rule and its impostor model, since strangers can be tried only while fitting."""

    scatter: Scatter
    known_filters: Vectors  # whitened, of the people whom the basis was fitted on
    strangers: Strangers

    unit_length = False

    @classmethod
    def of(cls, known: Photos, strangers: Strangers) -> Self:
        scatter = Scatter.of(known)
        return cls(scatter, scatter.whitened_filters_of(known), strangers)

    @classmethod
    def load(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        scatter = Scatter(*(arrays[field.name] for field in fields(Scatter)))
        people, *model = arrays["strangers"].tolist()
        return cls(scatter, arrays["known_filters"], Strangers(int(people), *model))

    def arrays(self) -> dict[str, NDArray[Any]]:
        strangers = np.array(astuple(self.strangers))
        return {**vars(self.scatter), "known_filters": self.known_filters, "strangers": strangers}

    def make_filter(self, vectors: Vectors) -> Vector:
        return self.scatter.make_filter(vectors)

    def quality_refusal(self, probe: Probe) -> None:
        return None

    def calibrate(self, sample: Sequence[tuple[str, Template]]) -> Self:
        return self

    @property
    def people(self) -> int:
        return self.strangers.people

    @property
    def explanation(self) -> str:
        if self._closed:
            return "Nobody can be matched: too few people have photos that differ from the others'."
        return f"Rests on {self.people} people, each tried as a stranger on a fit without them."

    def output(
        self,
        probe: Probe,
        person_id: str,
        template: Template,
        *,
        second_id: bool = False,
        runner_up: tuple[str, Template] | None = None,
    ) -> float:
        """The cosine between the whitened probe and the person, lowered where it is not trusted."""
        scatter, photos = self.scatter, template.vectors
        white, (length,) = scatter.whiten_probes(probe.vector[None], np.array([probe.length]))
        filters = scatter.whiten_filters(template.filter[None])
        output = min(scatter.outputs(white, filters, photos, [len(photos)]).item(), 1.0)
        # A cosine ignores size, and a gradient can be a face's lighting, much exaggerated.
        output *= min(self.strangers.usual_length / float(length), 1.0) ** 2
        # A newcomer's filter was never held to 0 on the others, and answers more to strangers.
        familiar = np.max(self.known_filters @ filters[0]) >= _FAMILIAR_COSINE
        return output if familiar else output / self.strangers.newcomer_factor

    def ceilings(self, probes: Vectors, person_ids: Sequence[str], filters: Vectors) -> Vector:
        return np.ones(len(probes), np.float32)

    def threshold(self, rate: float, people: int) -> float:
        return self.strangers.threshold(rate, people)

    def estimate(self, threshold: float, people: int) -> float:
        return self.strangers.rate(threshold, people)

    def guards(self, people: int) -> Guards:
        """These spaces cannot tell that a photo is not a person's: light moves it further.

        Newcomers crowd together in a basis that has not seen them, so the bar shrinks with their
        number. A basis that tells nobody apart must not refuse the people who would mend it.
        """
        if self._closed:
            return Guards(same_within=0.0)
        bar = self.strangers.same_within * self.people / max(people, self.people)
        return Guards(same_within=max(bar, Guards().same_within))

    @property
    def _closed(self) -> bool:
        return math.isinf(self.strangers.spread)
