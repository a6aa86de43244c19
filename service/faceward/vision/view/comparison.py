"""How much of a view a frame shows, whatever the light and though the camera has shaken.

All is in logarithms of the levels, where a change of light adds to the colours and leaves the
edges alone. Arrays are flat, with a margin at each end, so that a shift is a slice.
"""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from faceward.process.jit import kernel
from faceward.vision.view.small_frame import COLUMNS, ROWS, Cells, Grid, SmallFrame

BLACK = 16
"""Is added to each level, so that the noise of dark cells does not count as edges."""

Planes: TypeAlias = NDArray[np.float32]
"""Red, green, blue, the slopes across and down, and 1 for each cell that shows background."""

_MOST_SHIFT = 3  # in cells, each way
_ACROSS, _DOWN, _SHOWN = 3, 4, 5
_CELLS = ROWS * COLUMNS
_MARGIN = (_MOST_SHIFT + 1) * (COLUMNS + 1)
_LOGS = np.log(np.arange(256, dtype=np.float32) + BLACK)
_WHITE = float(_LOGS[250])
_F = np.float32
# Smoothing a flat array mixes the outermost cells with those of the other side.
_INNER = np.pad(np.ones((ROWS - 4, COLUMNS - 4), np.float32), 2).reshape(-1)

_MOST_GAIN, _MOST_TINT = 1.5, 0.25  # of the whole picture, as exposure and white balance move it
_FLAT = 0.015  # a slope that may be noise
_RING = 1.45  # its outer edge, in distances of `SmallFrame.distances`
_FEWEST_RING_CELLS = 40
_ONE_SIDE = 0.3  # what it costs that only one side agrees
_BYSTANDER = 0.25  # how much a cell counts that another person hides


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    """Shares run from 0 to 1, and are of the cells that the person does not hide."""

    near: float  # how well the surroundings of the head agree with the view
    cells: float  # the share of the whole frame that does
    edges: float  # the share of the view's edges that are found again
    far: float  # both of these, or of one side of the head if something covers the other
    shift: tuple[int, int]  # of the frame's content against the view's: down, and to the right
    gain: float  # how much brighter the frame is, as a logarithm
    agreement: Grid  # of each of the frame's cells

    @property
    def margin(self) -> float:
        """In the networks' log-odds. Below 0, the face seems to bring its own background."""
        return min(20 * (self.near - 0.3), self.far_margin)

    @property
    def far_margin(self) -> float:
        """Below 0, the picture as a whole does not seem to show the view."""
        return 30 * (self.far - 0.36)


class Comparer:
    """Compares one frame with views."""

    def __init__(self, frame: SmallFrame) -> None:
        self._own = frame.distances([frame.face] if frame.face else []).reshape(-1)
        self._others = frame.distances(frame.others).reshape(-1)
        self._middle = frame.face and max(round(frame.face.centre.real * COLUMNS), 0)
        self._cells = frame.cells
        self.is_grey, self.has_face = frame.is_grey, frame.face is not None
        self._planes = planes(frame.cells, self._own > 1)

    def fit(self, view: Planes, *, as_grey: bool) -> Fit:
        """With `as_grey` the frame's colours are left out, for a view that has none."""
        own = planes(grey(self._cells), self._own > 1) if as_grey else self._planes
        down, right = _best_shift(own, view, _MOST_SHIFT)
        compared = _compare(own, view, down * COLUMNS + right, self._others)
        agreement, weights, gain, sums = compared
        cells, edges, far = _shares(sums, 0, COLUMNS)
        if self._middle is not None:
            sides = _shares(sums, 0, self._middle), _shares(sums, self._middle, COLUMNS)
            far = max(far, max(side[2] for side in sides) - _ONE_SIDE)
        near = _near(agreement, weights, self._own) if self.has_face else 0.0
        return Fit(near, cells, edges, far, (down, right), gain, agreement.reshape(ROWS, -1))


def grey(cells: Cells) -> Cells:
    luma = np.tensordot(np.array([0.299, 0.587, 0.114]), cells, 1).round()
    return np.repeat(luma.astype(np.uint8)[None], 3, axis=0)


@kernel
def planes(cells: Cells, shown: NDArray[np.bool_]) -> Planes:
    """`shown` is flat."""
    result = np.zeros((6, _CELLS + 2 * _MARGIN), np.float32)
    for channel in range(3):
        logs, levels = result[channel][_MARGIN:], cells.reshape(3, -1)[channel]
        for index in range(_CELLS):
            logs[index] = _LOGS[levels[index]]
    marks = result[_SHOWN][_MARGIN:]
    for index in range(_CELLS):
        marks[index] = shown[index]
    light = (result[0] + result[1] + result[2]) * _F(1 / 3)
    smooth = _smoothed(light, _F(2))
    left, right = smooth[_MARGIN - 1 :], smooth[_MARGIN + 1 :]
    above, below = smooth[_MARGIN - COLUMNS :], smooth[_MARGIN + COLUMNS :]
    across, down = result[_ACROSS][_MARGIN:], result[_DOWN][_MARGIN:]
    for index in range(_CELLS):
        across[index] = marks[index] * _INNER[index] * (right[index] - left[index]) * _F(0.5)
    for index in range(_CELLS):
        down[index] = marks[index] * _INNER[index] * (below[index] - above[index]) * _F(0.5)
    return result


@kernel
def _smoothed(values: NDArray[np.float32], middle: np.float32) -> NDArray[np.float32]:
    """The mean over 3×3 cells, in which the middle row and column count `middle` times."""
    scale = _F(1) / (middle + _F(2))
    for step in (1, COLUMNS):
        result = np.zeros_like(values)
        inner, own, after = result[step:], values[step:], values[2 * step :]
        for index in range(len(after)):
            inner[index] = (values[index] + middle * own[index] + after[index]) * scale
        values = result
    return values


@kernel
def _best_shift(frame: Planes, view: Planes, most: int) -> tuple[int, int]:
    """By the directions of the edges, so that a few strong ones do not decide."""
    own, known = _directions(frame), _directions(view)
    across, down = own[0][_MARGIN:], own[1][_MARGIN:]
    scores = np.empty((2 * most + 1, 2 * most + 1))
    for rows in range(-most, most + 1):
        for columns in range(-most, most + 1):
            start, score = _MARGIN - rows * COLUMNS - columns, _F(0)
            known_across, known_down = known[0][start:], known[1][start:]
            for index in range(_CELLS):
                score += across[index] * known_across[index] + down[index] * known_down[index]
            # In a plain picture every shift does as well, and none is the likeliest.
            scores[most + rows, most + columns] = score - abs(rows) - abs(columns)
    rows, columns = divmod(int(scores.argmax()), 2 * most + 1)
    return rows - most, columns - most


@kernel
def _directions(picture: Planes) -> NDArray[np.float32]:
    result = np.empty((2, picture.shape[1]), np.float32)
    for index in range(picture.shape[1]):
        across, down = picture[_ACROSS, index], picture[_DOWN, index]
        scale = _F(1) / np.sqrt(across * across + down * down + _F(_FLAT**2))
        result[0, index], result[1, index] = across * scale, down * scale
    return result


@kernel
def _compare(
    frame: Planes, view: Planes, shift: int, others: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.float32], float, NDArray[np.float32]]:
    """Each cell's agreement and weight, the gain, and each column's sums for `_shares`."""
    a, b = np.empty((6, _CELLS), np.float32), np.empty((6, _CELLS), np.float32)
    for plane in range(6):
        own_plane, known_plane = frame[plane][_MARGIN:], view[plane][_MARGIN - shift :]
        for index in range(_CELLS):
            a[plane, index], b[plane, index] = own_plane[index], known_plane[index]
    same_edges, view_edges, found_edges = _compare_edges(a, b)
    gain = _gain(a, b, same_edges)
    agreement, weights = np.empty(_CELLS, np.float32), np.empty(_CELLS, np.float32)
    # What is burnt out in either picture says only that it is at least so bright.
    tops = _F(_WHITE) + np.minimum(gain, _F(0))
    for index in range(_CELLS):
        red = min(a[0, index], tops[0]) - min(b[0, index] + gain[0], tops[0])
        green = min(a[1, index], tops[1]) - min(b[1, index] + gain[1], tops[1])
        blue = min(a[2, index], tops[2]) - min(b[2, index] + gain[2], tops[2])
        light = (red + green + blue) / _F(3)
        tint = max(abs(red - light), abs(green - light), abs(blue - light))
        # A lamp lights one side more than the other, so colours agree within wide bounds.
        same_colour = _ramp(abs(light), _F(0.45), _F(0.25)) * _ramp(tint, _F(0.15), _F(0.08))
        shown = a[_SHOWN, index] * b[_SHOWN, index]
        agreement[index] = shown * same_edges[index] * same_colour
        weight = shown * (_F(1) if others[index] > 1 else max(_F(_BYSTANDER), agreement[index]))
        weights[index] = weight
        view_edges[index] *= weight * (a[1, index] < _F(_WHITE))
        found_edges[index] *= view_edges[index]
    sums = np.zeros((4, COLUMNS), np.float32)
    for kind, values in enumerate((agreement, weights, found_edges, view_edges)):
        for row in values.reshape(ROWS, COLUMNS):
            for x in range(COLUMNS):
                sums[kind, x] += row[x]
    return agreement, weights, gain.mean(), sums


@kernel
def _shares(sums: NDArray[np.float32], start: int, end: int) -> tuple[float, float, float]:
    """Of these columns: the cells that agree, the edges that are found, and both together."""
    agreeing, compared = sums[0, start:end].sum(), sums[1, start:end].sum()
    cells = agreeing / (compared + 40)  # so that a few cells do not count as agreement
    edges = (sums[2, start:end].sum() + 5 * cells) / (sums[3, start:end].sum() + 5)
    # Any plain picture has the cells of a plain wall, but not the few edges of that wall.
    return cells, edges, min((cells + edges) / 2, 0.1 + 4 * edges)


@kernel
def _compare_edges(
    a: Planes, b: Planes
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
    """Around each cell: whether the slopes agree, `b` has an edge, and `a` has that edge too."""
    products = np.zeros((3, _CELLS), np.float32)
    for index in range(_CELLS):
        ax, ay, bx, by = a[_ACROSS, index], a[_DOWN, index], b[_ACROSS, index], b[_DOWN, index]
        products[0, index] = ax * bx + ay * by
        products[1, index] = (ax * ax + ay * ay) * b[_SHOWN, index]
        products[2, index] = (bx * bx + by * by) * a[_SHOWN, index]
    one = _F(1)
    ab, aa = _smoothed(products[0], one), _smoothed(products[1], one)
    bb = _smoothed(products[2], one)
    same, edge, found = products[0], products[1], products[2]
    for index in range(_CELLS):
        likeness = (_F(2) * ab[index] + _F(_FLAT**2)) / (aa[index] + bb[index] + _F(_FLAT**2))
        same[index] = _ramp(likeness, _F(0.4), _F(0.7))
        edge[index] = _ramp(np.sqrt(bb[index]), _F(0.006), _F(0.02))
        alike = (aa[index] < _F(9) * bb[index]) & (bb[index] < _F(9) * aa[index])
        correlation = ab[index] / np.sqrt(aa[index] * bb[index] + _F(1e-12))
        found[index] = alike * _ramp(correlation, _F(0.6), _F(0.85))
    return same, edge, found


@kernel
def _gain(a: Planes, b: Planes, same_edges: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each colour, the median difference of a sample of the cells whose edges agree."""
    differences, count = np.empty((3, _CELLS), np.float32), 0
    for index in range(0, _CELLS, 23):
        if same_edges[index] * a[_SHOWN, index] * b[_SHOWN, index] > 0.6:
            for channel in range(3):
                differences[channel, count] = a[channel, index] - b[channel, index]
            count += 1
    gain = np.zeros(3, np.float32)
    for channel in range(3 if count else 0):
        gain[channel] = np.median(differences[channel, :count])
    light = gain.mean()
    for channel in range(3):
        tint = min(max(gain[channel] - light, -_MOST_TINT), _MOST_TINT)
        gain[channel] = min(max(light, -_MOST_GAIN), _MOST_GAIN) + tint
    return gain


@kernel
def _near(
    agreement: NDArray[np.float32], weights: NDArray[np.float32], own: NDArray[np.float32]
) -> float:
    """The ring grows until it has enough cells, as where the view is unknown behind the head."""
    edge = _RING
    while True:
        agreeing = compared = count = _F(0)
        for index in range(_CELLS):
            inside = own[index] < _F(edge)
            agreeing += inside * agreement[index]
            compared += inside * weights[index]
            count += inside * _F(weights[index] > 0)
        if count >= _FEWEST_RING_CELLS or edge > math.hypot(ROWS, COLUMNS):
            return float(agreeing / (compared + 2))
        edge *= 1.15


@kernel
def _ramp(value: np.float32, zero: np.float32, one: np.float32) -> np.float32:
    return min(max((value - zero) * (_F(1) / (one - zero)), _F(0)), _F(1))
