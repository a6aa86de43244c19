"""Pseudo 3-D meshes from brightness. Samokhval, sections 2, 4 and 6.

A surface is an array of heights, (height, width), or a stack of them. A mesh is the flat indices of
the pixels that it keeps as vertices.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.interpolate import griddata
from scipy.spatial.transform import Rotation

from faceward.arrays import Pixels, Vector
from faceward.errors import FacewardError, Reason, invalid

Mask: TypeAlias = NDArray[np.bool_]
Surface: TypeAlias = NDArray[np.float32]
Mesh: TypeAlias = NDArray[np.intp]

MAXIMUM_TURN = 60.0
"""Degrees in depth. Further on, the view is mostly of what the photo never showed."""

# A pseudo-rotated head's depth and the relief on it, as shares of the picture's width.
_HEAD_DEPTH = 0.25
_RELIEF_DEPTH = 0.06

_PLASTIC = 1.324717957244746  # its inverse powers spread points evenly over a plane


def elliptical_mask(
    shape: tuple[int, int],
    centre: tuple[float, float] = (0.5, 0.5),
    radii: tuple[float, float] = (0.5, 0.5),
) -> Mask:
    """Fig. 1's area of interest. Centre and radii are (down, across), as shares of the shape."""
    return _squared_radius(shape, centre, radii) <= 1


def normalise(pictures: Pixels, mask: Mask, amplitude: float = 255.0) -> Surface:
    """Eq. 1: stretches the brightness inside the mask from 0 to the amplitude. Outside it is 0."""
    inside = pictures[..., mask]
    least, most = (extreme(inside, axis=-1)[..., None, None] for extreme in (np.min, np.max))
    if np.any(least == most):
        raise FacewardError(Reason.FLAT_PICTURE, "The face's area is all one shade.")
    scale = np.float32(amplitude) / (most - least)
    return np.asarray((pictures.astype(np.float32) - least) * scale * mask, dtype=np.float32)


def heights(brightness: Surface, mask: Mask, smoothing: float) -> Surface:
    """Eq. 5's operator F: the height is the Gaussian mean of the brightness inside the mask.

    Under frontal light, what is nearer is brighter. Smoothing over `smoothing` pixels takes out the
    skin's texture, which is not shape, and whatever a sparser mesh would alias.
    """
    total, weight = (
        ndimage.gaussian_filter(layer, smoothing, mode="constant", truncate=3, axes=(-2, -1))
        for layer in (brightness * mask, mask.astype(np.float32))
    )
    return np.asarray(total * (mask / np.where(mask, weight, 1)), dtype=np.float32)


def regular_mesh(mask: Mask, step: int) -> Mesh:
    """Resampling down 1:step, which keeps every step-th row and column."""
    kept = np.zeros_like(mask)
    down, across = ((side - 1) % step // 2 for side in mask.shape)
    kept[down::step, across::step] = True
    return np.flatnonzero(kept & mask)


def irregular_mesh(surface: Surface, mask: Mask, count: int) -> Mesh:
    """`count` vertices. Half of their density is even, and half follows the surface's curvature."""
    hessian = [second for slope in np.gradient(surface) for second in np.gradient(slope)]
    # The step down at the mask's edge is no part of the face.
    curvature = np.linalg.norm(hessian, axis=0) * ndimage.binary_erosion(mask, iterations=2)
    density = curvature[mask] + (curvature[mask].mean() or 1)
    down, across = np.nonzero(mask)
    dither = (0.5 + down / _PLASTIC + across / _PLASTIC**2) % 1
    return np.sort(np.flatnonzero(mask)[np.argsort(dither / density, kind="stable")[:count]])


def interpolate(mesh: Mesh, values: Vector, mask: Mask) -> Surface:
    """The surface of a mesh's triangles. Beyond them, the nearest vertex gives the height."""
    vertices, pixels = np.transpose(np.unravel_index(mesh, mask.shape)), np.argwhere(mask)
    linear = griddata(vertices, values, pixels, method="linear")
    beyond = np.isnan(linear)
    linear[beyond] = griddata(vertices, values, pixels[beyond], method="nearest")
    surface = np.zeros(mask.shape, np.float32)
    surface[mask] = linear
    return surface


def pseudo_rotate(
    picture: Pixels, *, roll: float = 0.0, yaw: float = 0.0, pitch: float = 0.0
) -> Pixels:
    """A face crop, grey or RGB, laid on its own relief and turned. See `turn_surface`.

    Brightness alone gives a plaque, so the relief stands on a dome of a head's depth.
    """
    grey = picture if picture.ndim == 2 else np.rint(picture.mean(axis=2)).astype(np.uint8)
    shape = grey.shape[0], grey.shape[1]
    mask = elliptical_mask(shape)
    dome = np.maximum(1 - _squared_radius(shape, (0.5, 0.5), (0.5, 0.5)), 0)
    relief = heights(normalise(grey, mask, amplitude=1), mask, smoothing=shape[1] / 24)
    surface = shape[1] * dome * (_HEAD_DEPTH + _RELIEF_DEPTH * relief)
    return turn_surface(picture, surface.astype(np.float32), roll=roll, yaw=yaw, pitch=pitch)


def turn_surface(
    picture: Pixels, surface: Surface, *, roll: float = 0.0, yaw: float = 0.0, pitch: float = 0.0
) -> Pixels:
    """A picture laid on a surface (heights in pixels), turned about its centre at height 0.

    Angles are in degrees. Yaw turns the face to the viewer's right, pitch turns it up, and roll
    then turns it anticlockwise in the plane. What comes in from beyond the picture is black.
    """
    if not (math.isfinite(roll) and abs(yaw) <= MAXIMUM_TURN and abs(pitch) <= MAXIMUM_TURN):
        raise invalid(
            f"Angles must be finite, and yaw and pitch within ±{MAXIMUM_TURN:g} degrees.",
        )
    # The axes are (down, across, towards the viewer).
    back = Rotation.from_euler("xyz", [-yaw, -pitch, roll], degrees=True).as_matrix().T
    centre = (np.array(surface.shape)[:, None] - 1) / 2
    origins = back[:, :2] @ (np.indices(surface.shape).reshape(2, -1) - centre)
    slant = back[:2, 2:] / back[2, 2]
    seen = _first_hits(surface, centre + origins[:2] - slant * origins[2], slant)
    channels = [
        ndimage.map_coordinates(channel.astype(np.float32), seen, order=1, mode="grid-constant")
        for channel in np.moveaxis(np.atleast_3d(picture), 2, 0)
    ]
    return np.asarray(np.rint(np.transpose(channels)), np.uint8).reshape(picture.shape)


def _first_hits(
    surface: Surface, feet: NDArray[np.float64], slant: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Where lines of sight, at `feet + slant * height`, first meet the surface from above."""
    top, bottom = float(surface.max()) + 1, float(surface.min()) - 1
    # A line moves at most a pixel sideways from one level to the next, so it skips no ridge.
    levels = np.linspace(top, bottom, 2 + math.ceil((top - bottom) * np.linalg.norm(slant)))
    gaps = np.array(
        [
            level - ndimage.map_coordinates(surface, feet + slant * level, order=1, mode="nearest")
            for level in levels
        ]
    )
    below, lines = np.argmax(gaps <= 0, axis=0), np.arange(feet.shape[1])
    over, under = gaps[below - 1, lines], gaps[below, lines]
    hits = levels[below] + (levels[0] - levels[1]) * under / (under - over)
    return np.asarray(feet + slant * hits)


def _squared_radius(
    shape: tuple[int, int], centre: tuple[float, float], radii: tuple[float, float]
) -> NDArray[np.float64]:
    down, across = (
        ((np.arange(side) + 0.5) / side - middle) / radius
        for side, middle, radius in zip(shape, centre, radii, strict=True)
    )
    return np.add.outer(down**2, across**2)
