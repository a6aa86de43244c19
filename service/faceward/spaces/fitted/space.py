"""What all fitted spaces share. The basis and the rule are those of the current generation."""

from collections.abc import Mapping, Sequence
from typing import Self

from faceward import limits
from faceward.arrays import Pixels
from faceward.errors import FacewardError, Reason
from faceward.inference.store import ModelStore
from faceward.scoring.rule import Rule
from faceward.spaces.base import Basis, Fitter, Options, StoredArrays
from faceward.spaces.fitted.generation import (
    MINIMUM_PEOPLE,
    Generation,
    fit_generation,
    load_generation,
)
from faceward.spaces.space import ProbeEncoder, Space
from faceward.text.checks import at_most


class FittedSpace(Space):
    is_fitted = True
    minimum_people = MINIMUM_PEOPLE

    def __init__(self, name: str, fitter: Fitter) -> None:
        super().__init__(name)
        self.fitter = fitter

    def encoder(
        self, options: Options, models: ModelStore, arrays: StoredArrays | None = None
    ) -> "FittedEncoder":
        generation = load_generation(self.fitter, arrays) if arrays else None
        return FittedEncoder(self, options, models, generation)


class FittedEncoder(ProbeEncoder):
    space: FittedSpace

    def __init__(
        self,
        space: FittedSpace,
        options: Options,
        models: ModelStore,
        generation: Generation | None = None,
    ) -> None:
        super().__init__(space, options, models)
        self._generation = generation

    @property
    def generation(self) -> Generation:
        if self._generation is None:
            message = f"The `{self.space.name}` space needs {MINIMUM_PEOPLE} people to be fitted."
            raise FacewardError(Reason.GALLERY_TOO_SMALL, message)
        return self._generation

    @property
    def basis(self) -> Basis:
        return self.generation.basis

    @property
    def rule(self) -> Rule:
        return self.generation.rule

    @property
    def dimension(self) -> int:
        return self._generation.basis.dimension if self._generation else 0

    def fitted_to(self, people: Mapping[str, Sequence[Pixels]]) -> Self:
        at_most(sum(map(len, people.values())), limits.FITTED_PHOTOS, "photos in a fitted space")
        generation = fit_generation(self.space.fitter, self.options, people)
        return type(self)(self.space, self.options, self._models, generation)

    def lasting_probe(self, crop: Pixels) -> None:
        return None
