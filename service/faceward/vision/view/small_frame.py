"""A camera's whole frame in 80×60 cells, and where the people are in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Pixels
from faceward.process.jit import kernel
from faceward.vision.sampling import Picture, rgbx

ROWS, COLUMNS = 60, 80

ENOUGH_PIXELS = 320
"""Along a picture's longer side."""

Cells: TypeAlias = NDArray[np.uint8]
"""Red, green and blue, shape (3, ROWS, COLUMNS), whatever the shape of the frame."""

Grid: TypeAlias = NDArray[np.float32]
"""A number for each cell, shape (ROWS, COLUMNS)."""

_SAMPLES = 4  # across and down each cell
_GREY_SPREAD, _GREY_CAST = 1.0, 8.0  # in levels: what compression and a sensor leave of colour
_HEAD_WIDTH, _HEAD_HEIGHT, _HEAD_LIFT = (
    0.72,
    0.76,
    0.08,
)  # half-axes with hair, in sizes of the face
_BLUR_CELLS = 1.5  # How far a head's outline shows in the edges around it.


class Area(NamedTuple):
    """A rectangle in shares of a frame's width and height."""

    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> complex:
        return complex(self.left + self.right, self.top + self.bottom) / 2

    def within(self, outer: "Area") -> "Area":
        """This area of a picture, in the frame of which that picture is the part `outer`."""
        left, right = (outer.left + x * outer.width for x in (self.left, self.right))
        top, bottom = (outer.top + y * outer.height for y in (self.top, self.bottom))
        return Area(left, top, right, bottom)

    def turned_back(self, turns: int) -> "Area":
        """Where it lies after so many quarter turns of its picture, clockwise."""
        area = self
        for _ in range(turns):
            area = Area(1 - area.bottom, area.left, 1 - area.top, area.right)
        return area


@dataclass(frozen=True, slots=True, eq=False)
class SmallFrame:
    """It lies as the camera sent it."""

    cells: Cells
    is_grey: bool
    face: Area | None = None  # that is being judged
    others: tuple[Area, ...] = ()
    turns: int = 0  # the quarters, anticlockwise, that would bring its people upright

    @classmethod
    def of(
        cls, picture: Picture, face: Area | None = None, others: Iterable[Area] = (), turns: int = 0
    ) -> "SmallFrame":
        cells = _cells(rgbx(picture))
        return cls(cells, _is_grey(cells), face, tuple(others), turns)

    @property
    def is_blank(self) -> bool:
        """Whether it is of one colour, as before a stream's first picture. No wall is so even."""
        return bool(self.cells[1].std() < 1)

    def distances(self, faces: Iterable[Area]) -> Grid:
        """How far each cell is from the nearest of these people. Up to 1, it may be on them."""
        nearest = np.full((ROWS, COLUMNS), np.inf, np.float32)
        for face in faces:
            _add_person(nearest, *self._head(face))
        return nearest

    def _head(self, face: Area) -> tuple[complex, complex, complex]:
        """In cells: the face's centre, its size when upright, and the turn that makes it so."""
        size = face.width * COLUMNS, face.height * ROWS
        centre = complex(face.centre.real * COLUMNS, face.centre.imag * ROWS)
        return centre, complex(*(size[::-1] if self.turns % 2 else size)), (-1j) ** self.turns

    def glance(self) -> tuple[int, ...]:
        """The brightness of the upper two thirds, in 32 blocks."""
        return tuple(self.cells[1, :40].reshape(4, 10, 8, 10).sum(axis=(1, 3)).ravel().tolist())

    def background(self) -> NDArray[np.bool_]:
        """The cells that may be learnt.

        A face that nobody has judged may be on a picture, so its surroundings are left out too.
        """
        own = self.distances([self.face] if self.face else [])
        return np.asarray((own > 1.05) & (self.distances(self.others) > 1.8))


def look_alike(glance: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether four blocks in ten are the same but for the exposure."""
    ratios = sorted((a + 1000) / (b + 1000) for a, b in zip(glance, other, strict=False))
    return any(high < 1.1 * low for low, high in zip(ratios, ratios[12:], strict=False))


@kernel
def _cells(pixels: Pixels) -> Cells:
    height, width, _ = pixels.shape
    words = pixels.reshape(-1).view(np.uint32)
    across, down = COLUMNS * _SAMPLES, ROWS * _SAMPLES
    columns = ((np.arange(across) + 0.5) * (width / across)).astype(np.uint32)
    cells = np.empty((3, ROWS, COLUMNS), np.uint8)
    red_blue, green = np.empty(COLUMNS, np.uint32), np.empty(COLUMNS, np.uint32)
    for y in range(ROWS):
        red_blue[:] = green[:] = 0
        for sample in range(y * _SAMPLES, (y + 1) * _SAMPLES):
            row = words[int((sample + 0.5) * height / down) * width :]
            for x in range(COLUMNS):
                for step in range(_SAMPLES):
                    word = row[columns[x * _SAMPLES + step]]
                    red_blue[x] += word & 0xFF00FF
                    green[x] += word & 0xFF00
        for x in range(COLUMNS):
            cells[0, y, x] = (red_blue[x] & 0xFFFF) // _SAMPLES**2
            cells[1, y, x] = (green[x] >> 8) // _SAMPLES**2
            cells[2, y, x] = (red_blue[x] >> 16) // _SAMPLES**2
    return cells


@kernel
def _is_grey(cells: Cells) -> bool:
    levels, count = cells.reshape(3, -1), ROWS * COLUMNS
    for channel in (0, 2):
        total = squares = np.int64(0)
        for index in range(count):
            difference = np.int64(levels[channel, index]) - np.int64(levels[1, index])
            total, squares = total + difference, squares + difference * difference
        cast = total / count
        if abs(cast) > _GREY_CAST or squares / count - cast**2 > _GREY_SPREAD**2:
            return False
    return True


@kernel
def _add_person(nearest: Grid, centre: complex, size: complex, turn: complex) -> None:
    """An oval for the head and its hair, and below the chin a body that widens to the shoulders."""
    width, height = size.real, size.imag
    cos, sin = np.float32(turn.real), np.float32(-turn.imag)
    half_width = np.float32(_HEAD_WIDTH * width + _BLUR_CELLS)
    half_height = np.float32(_HEAD_HEIGHT * height + _BLUR_CELLS)
    lift, chin = np.float32(_HEAD_LIFT * height), np.float32(0.5 * height - _BLUR_CELLS)
    shoulders, far = np.float32(2 * width + _BLUR_CELLS), np.float32(4)
    lefts = np.arange(COLUMNS).astype(np.float32) + np.float32(0.5 - centre.real)
    for y in range(ROWS):
        dy = np.float32(y + 0.5 - centre.imag)
        for x in range(COLUMNS):
            aside, down = abs(cos * lefts[x] + sin * dy), cos * dy - sin * lefts[x]
            across, up = aside / half_width, (down + lift) / half_height
            distance = np.sqrt(across * across + up * up)
            on_body = aside < min(half_width + np.float32(2) * (down - chin), shoulders)
            # Beside a body, hands and bags hide the background as often as not.
            below = np.float32(0) if on_body else max(distance, far)
            nearest[y, x] = min(nearest[y, x], below if down > chin else distance)
