"""Samokhval's space: a face is the heights at the vertices of a sparse mesh."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Pixels, Vector
from faceward.errors import invalid
from faceward.methods import mesh
from faceward.spaces.base import Fitter, Options, Projection
from faceward.spaces.fitted.crop_shape import CropShape, ShapedBasis
from faceward.spaces.fitted.space import FittedSpace

DEFAULT_STEP = 2
SPARSEST_STEP = 12

# From the brow to the chin of a crop on which the detector has put the eyes at standard places.
ALIGNED_CENTRE = (0.56, 0.5)
ALIGNED_RADII = (0.44, 0.37)


@dataclass(frozen=True, eq=False)
class MeshBasis(ShapedBasis):
    mask: mesh.Mask
    vertices: mesh.Mesh
    smoothing: NDArray[np.float64]  # a scalar

    @property
    def dimension(self) -> int:
        return len(self.vertices)

    def project(self, crops: Sequence[Pixels]) -> Projection:
        brightness = _brightness(self.frame, self.mask, crops)
        surfaces = mesh.heights(brightness, self.mask, float(self.smoothing))
        vectors, unsmoothed = (
            layer.reshape(-1, self.mask.size).take(self.vertices, axis=1)
            for layer in (surfaces, brightness)
        )
        return Projection(
            vectors, np.sqrt(np.sum(vectors**2 + (unsmoothed - vectors) ** 2, axis=1))
        )

    def view(self, crop: Pixels) -> Pixels:
        return self.frame.picture(_brightness(self.frame, self.mask, [crop]))

    def reconstruct(self, vector: Vector) -> Pixels:
        return self.frame.picture(mesh.interpolate(self.vertices, vector, self.mask))


def fit(people: Sequence[Sequence[Pixels]], options: Options) -> MeshBasis:
    crops = [crop for person in people for crop in person]
    frame = CropShape.around(crops)
    ellipse = (ALIGNED_CENTRE, ALIGNED_RADII) if options.detector else ()
    mask = mesh.elliptical_mask(frame, *ellipse)
    step = _step(mask, options)
    vertices, smoothing = mesh.regular_mesh(mask, step), step / 2
    if options.mesh_irregular:
        mean = mesh.heights(_brightness(frame, mask, crops).mean(axis=0), mask, smoothing)
        vertices = mesh.irregular_mesh(mean, mask, len(vertices))
    return MeshBasis(frame, mask, vertices, np.array(smoothing))


def _step(mask: mesh.Mask, options: Options) -> int:
    """The step asked for, or else the smallest that stays within the dimension asked for."""
    if options.mesh_step or not options.dimension:
        return min(options.mesh_step or DEFAULT_STEP, SPARSEST_STEP)
    steps = range(1, SPARSEST_STEP)
    within = (step for step in steps if len(mesh.regular_mesh(mask, step)) <= options.dimension)
    return next(within, SPARSEST_STEP)


def _brightness(frame: CropShape, mask: mesh.Mask, crops: Sequence[Pixels]) -> mesh.Surface:
    """Eq. 1, from 0 to 1.

    The extractor refuses flat pictures, but passes one that is flat only inside the ellipse. Once
    stored, that must not stop every later fit, so it is left black.
    """
    views = frame.views(crops)
    shaded = np.ptp(views[:, mask], axis=1) > 0
    brightness = np.zeros(views.shape, np.float32)
    brightness[shaded] = mesh.normalise(views[shaded], mask, amplitude=1)
    return brightness


class MeshSpace(FittedSpace):
    def complete(self, options: Options) -> Options:
        super().complete(replace(options, mesh_step=0, mesh_irregular=False))
        if not 0 <= options.mesh_step <= SPARSEST_STEP:
            raise invalid(f"The mesh step must be from 1 to {SPARSEST_STEP}.")
        return options


SPACE = MeshSpace("mesh", Fitter(fit, MeshBasis.load))
