"""One background of a door, and how it follows the frames that show it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from faceward.arrays import Pixels
from faceward.vision.view.comparison import BLACK, Comparer, Fit, Planes, grey, planes
from faceward.vision.view.small_frame import Cells, Grid, SmallFrame

LASTING_SECONDS = 150
"""What stays in front of the camera for so long becomes part of the view."""

_KNOWN_SECONDS = 3
_LIGHT_CELLS = 8  # over which a change of light is taken to be even
_BLEND = 0.25
_DARK_LEVEL = 20
_OTHER_COLOUR = 0.15  # in logarithms


@dataclass(frozen=True, eq=False)
class View:
    """Each cell holds its colour until it has shown another for as long as it had shown this."""

    cells: Cells
    seconds: NDArray[np.uint8]  # for each cell: 0 if it is unknown, and at most LASTING_SECONDS
    is_grey: bool
    trial_seconds: float = 0  # for which it must still be seen, or another may take its place
    is_first: bool = False  # and so pushed no other aside
    is_provisional: bool = False  # Only a few visits have shown it, so the camera may be a phone.

    @classmethod
    def of(cls, frame: SmallFrame) -> Self:
        seen = frame.background()
        seconds = seen.astype(np.uint8) * np.uint8(_KNOWN_SECONDS)
        return cls(_filled(frame.cells, seen), seconds, frame.is_grey)

    @property
    def is_trusted(self) -> bool:
        return self.is_first or not self.trial_seconds

    @cached_property
    def known(self) -> NDArray[np.bool_]:
        return self.seconds >= _KNOWN_SECONDS

    @cached_property
    def is_dark(self) -> bool:
        return bool(self.cells.mean() < _DARK_LEVEL)

    @cached_property
    def _planes(self) -> Planes:
        return planes(self.cells, self.known.reshape(-1))

    @cached_property
    def _grey_planes(self) -> Planes:
        return planes(grey(self.cells), self.known.reshape(-1))

    def fit(self, comparer: Comparer) -> Fit:
        """If either has no colour, they are compared without."""
        own = self._grey_planes if comparer.is_grey and not self.is_grey else self._planes
        return comparer.fit(own, as_grey=self.is_grey and not comparer.is_grey)

    def picture(self) -> Pixels:
        return np.ascontiguousarray((self.cells * self.known).transpose(1, 2, 0))

    def settled(self) -> Self:
        """With all that is known held for as long as can be."""
        return replace(self, seconds=self.known * np.uint8(LASTING_SECONDS))

    def after(self, frame: SmallFrame, fit: Fit, seconds: float) -> Self:
        """Follows a frame that shows it, and keeps its own exposure."""
        return self._blended(frame, fit, seconds, _BLEND, fit.gain)

    def relit(self, frame: SmallFrame, fit: Fit) -> Self:
        """The same background in the light of this frame."""
        view = replace(self, cells=grey(self.cells)) if frame.is_grey else self
        return replace(view._blended(frame, fit, 0, 1, 0), is_grey=frame.is_grey)

    def _blended(
        self, frame: SmallFrame, fit: Fit, seconds: float, share: float, gain: float
    ) -> Self:
        back = -fit.shift[0], -fit.shift[1]
        seen = ndimage.shift(frame.background(), back, order=0)
        same = seen & self.known & (np.roll(fit.agreement, back, (0, 1)) > 0.5)
        own, shown = _logs(self.cells), np.roll(_logs(frame.cells), back, (1, 2)) - np.float32(gain)
        # Cells that are hidden get the change of light of those around them.
        light = _spread(shown - own, same)
        fresh = shown - (1 - share) * light
        differs = abs(fresh - own - share * light).max(axis=0) > _OTHER_COLOUR
        same |= seen & ~self.known & ~differs & (self.seconds > 0)
        vacated = np.zeros_like(seen)
        if not frame.face and (seen & self.known & ~same).any():
            vacated = seen & _vacated(own, shown, seen & self.known & differs)
        own += share * np.where(same, shown - own, light)

        step = round(seconds)
        held = self.seconds + np.where(same, max(step, 1), np.where(seen, -step, 0))
        taken = seen & ~same & ~vacated & (held <= 0)
        # Where nothing was known, the first sight counts. A change must be seen again.
        held[taken] = np.where(self.seconds[taken] == 0, _KNOWN_SECONDS, 1)
        held[vacated] = LASTING_SECONDS
        held = np.minimum(held, LASTING_SECONDS).astype(np.uint8)
        levels = np.exp(np.where(taken | vacated, fresh, own)) - BLACK
        return replace(self, cells=_filled(levels, held > 0), seconds=held)


def _logs(cells: Cells) -> NDArray[np.float32]:
    return np.log(cells.astype(np.float32) + BLACK)


def _vacated(
    own: NDArray[np.float32], shown: NDArray[np.float32], changed: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """The changed regions that somebody or something has left.

    Their outline is an edge in the view. That of something new, such as a screen, is one in the
    frame.
    """
    regions, count = ndimage.label(changed := ndimage.binary_fill_holes(changed))
    outline = regions * ~ndimage.binary_erosion(changed, border_value=1)
    before, now = (
        np.bincount(outline.ravel(), _contrast(logs).ravel(), count + 1) for logs in (own, shown)
    )
    return np.asarray(ndimage.binary_dilation(changed & (before > 2 * now)[regions]))


def _contrast(logs: NDArray[np.float32]) -> Grid:
    return np.asarray(ndimage.morphological_gradient(logs, (1, 3, 3)).max(axis=0))


def _spread(values: NDArray[np.float32], where: NDArray[np.bool_]) -> NDArray[np.float32]:
    """For each cell, the mean of the values near it, of the cells `where`. Far off, of them all."""
    weights: Grid = where.astype(np.float32)
    mean = (values * weights).sum(axis=(1, 2), keepdims=True) / max(weights.sum(), 1)
    sums = np.concatenate([(values - mean) * weights, weights[None]])
    sums = ndimage.uniform_filter(sums, 2 * _LIGHT_CELLS + 1, mode="constant", axes=(1, 2))
    return np.asarray(mean + sums[:3] / (sums[3] + 0.01), np.float32)


def _filled(levels: NDArray[np.generic], seen: NDArray[np.bool_]) -> Cells:
    """Nothing of a person is kept, and no false edge is left where they stood."""
    values = levels.astype(np.float32)
    if not seen.all():
        values = np.where(seen, values, _spread(values, seen))
    return np.ascontiguousarray(values.round().clip(0, 255), np.uint8)
