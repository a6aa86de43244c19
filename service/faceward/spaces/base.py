"""The values that face spaces share: options, bases and projections."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

from numpy.typing import NDArray

from faceward.arrays import Pixels, Vector, Vectors

StoredArrays: TypeAlias = Mapping[str, NDArray[Any]]


class Projection(NamedTuple):
    """Where crops land in a space."""

    vectors: Vectors  # (n, d)
    lengths: Vector  # (n,): each one's length before it was cut to d dimensions or scaled to 1


@dataclass(frozen=True, slots=True)
class Options:
    """What a collection fixes about its space at creation. Zero leaves the choice to the space."""

    dimension: int = 0
    detector: bool = False  # crops are aligned by the detector
    mesh_step: int = 0  # the k of 1:k
    mesh_irregular: bool = False


class Basis(Protocol):
    """One immutable map from crops to vectors. Safe to call from many threads."""

    @property
    def dimension(self) -> int: ...

    def project(self, crops: Sequence[Pixels]) -> Projection: ...

    def view(self, crop: Pixels) -> Pixels:
        """The crop as the space sees it, in the shape that `reconstruct` gives."""

    def reconstruct(self, vector: Vector) -> Pixels | None:
        """The picture of a point, or None if the space has no decoder."""


class FittedBasis(Basis, Protocol):
    """A basis learnt from a collection's own crops."""

    def arrays(self) -> dict[str, NDArray[Any]]:
        """All that `Fitter.load` needs to make this basis again."""


@dataclass(frozen=True, slots=True)
class Fitter:
    """How a fitted space learns a basis from crops grouped by person, and opens a stored one."""

    fit: Callable[[Sequence[Sequence[Pixels]], Options], FittedBasis]
    load: Callable[[StoredArrays], FittedBasis]
