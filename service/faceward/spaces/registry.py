"""Every face space, by the name that users give."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from faceward import limits
from faceward.errors import invalid
from faceward.inference.store import ModelStore
from faceward.spaces.base import Basis, Fitter, Options
from faceward.spaces.fitted import kpca, mesh, pca, pca2d, pca_lda
from faceward.spaces.neural import sface


@dataclass(frozen=True, slots=True)
class Space:
    """A space is fitted, or pretrained, or takes the caller's vectors."""

    name: str
    fitter: Fitter | None = None
    pretrained: Callable[[ModelStore], Basis] | None = None
    dimension: int = 0  # of a pretrained space
    version: str = "1"  # vectors of two versions are never compared

    @property
    def takes_vectors(self) -> bool:
        return self.fitter is None and self.pretrained is None

    def complete(self, options: Options) -> Options:
        """A new collection's options, checked, with what the space itself fixes filled in."""
        if problem := self._problem(options):
            raise invalid(problem)
        if self.pretrained:
            return replace(options, dimension=self.dimension, detector=True)
        return options

    def _problem(self, options: Options) -> str | None:
        if options.dimension and not 2 <= options.dimension <= limits.DIMENSION:
            return f"The dimension must be from 2 to {limits.DIMENSION}, not {options.dimension}."
        if self.takes_vectors and not options.dimension:
            return "A `vector` collection needs the dimension of your embeddings."
        if self.takes_vectors and options.detector:
            return "A `vector` collection sees no pictures, so it has no use for the detector."
        if self.pretrained and options.dimension not in (0, self.dimension):
            return f"The `{self.name}` space always has {self.dimension} dimensions."
        if self.name != "mesh" and (options.mesh_step or options.mesh_irregular):
            return f"Mesh options are for the `mesh` space, not for `{self.name}`."
        if not 0 <= options.mesh_step <= mesh.SPARSEST_STEP:
            return f"The mesh step must be from 1 to {mesh.SPARSEST_STEP}."
        return None


SPACES = {
    space.name: space
    for space in (
        Space("sface", pretrained=sface.SFace, dimension=128, version=sface.VERSION),
        Space("vector"),
        Space("pca", pca.FITTER),
        Space("kpca", kpca.FITTER),
        Space("2dpca", pca2d.FITTER),
        Space("pca-lda", pca_lda.FITTER),
        Space("mesh", mesh.FITTER),
    )
}
DEFAULT_SPACE = "sface"


def space_named(name: str) -> Space:
    if name not in SPACES:
        message = f"There is no face space {name[:64]!r}. Choose from {', '.join(SPACES)}."
        raise invalid(message)
    return SPACES[name]
