"""Finds faces with as few pixels as will do, then looks closely at one of them."""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faceward.arrays import Pixels
from faceward.inference.runtime import ready_copies
from faceward.inference.weights import read_steps
from faceward.vision.align import CROP_SIDE, Similarity, fit, scaling, warp
from faceward.vision.sampling import Picture, paste, rgbx, sample, shrink, with_mirror_image
from faceward.vision.yunet import Detection, YuNet

GLANCES = ((128, 128), (160, 128))
SEARCHES = ((320, 256), (512, 288), (512, 512))
TALL = ((128, 160), (256, 320), (288, 512))  # for the wide ones' pictures, turned on their side
"""The (width, height) of each network, by cost. A picture goes to the first that holds it."""

CLEAR_SIDE = 18
"""A face this large in a glance ends the search: one that could rival it is in view as well."""

SMALLEST_SIDE = 13
"""Of a face that a network finds reliably, in the pixels that it is given."""

TILED_SIDE = 1400
"""The longer side, at most, of the copy that is searched tile by tile."""

SURE_SCORE = 0.6
UPRIGHT_SCORE = 0.9
"""YuNet also fires on a face that is tilted or upside down, below this and with wrong landmarks."""

WINDOW_SIDE = 96
_WINDOW = scaling(CROP_SIDE / WINDOW_SIDE)
_WINDOW_MIDDLE = (WINDOW_SIDE - 1) * (0.5 + 0.5j)
_FACE_SIDE = 78  # in a window: the square root of a face's area
_SETTLED_DEGREES = (5, 2, 2, 2)  # of roll, after each look; most faces need only the first
_MIRRORED_ORDER = np.array([1, 0, 2, 4, 3])
_HIDDEN_SCORE = 0.5  # Three more looks are three more chances to take clutter for a face.
_ECHO_SCORE = 0.45
_LIFT_SHADOWS = np.minimum(255, 6 * np.arange(256)).astype(np.uint8)
_TILE_OVERLAP = 32  # so that each small face lies whole in some tile


@dataclass(frozen=True, slots=True)
class _Copy:
    """A picture's RGBX pixels, smaller than the picture by a whole factor."""

    pixels: Pixels
    factor: int

    @classmethod
    def fitting(cls, pixels: Pixels, size: tuple[int, int], least_factor: int = 1) -> "_Copy":
        height, width, _ = pixels.shape
        factor = math.ceil(max(width / size[0], height / size[1], least_factor))
        return cls(shrink(pixels, factor, (0, 0, width, height)), factor)

    def turned(self, turns: int) -> "_Copy":
        whole_pixels = np.rot90(self.pixels.view(np.uint32), turns)
        return _Copy(np.ascontiguousarray(whole_pixels).view(np.uint8), self.factor)

    def shows(self, faces: Sequence[Detection], side: int) -> bool:
        """Whether one of the faces is sure, and has that many pixels a side in this copy."""
        least_area = (side * self.factor) ** 2
        return any(face.score >= SURE_SCORE and face.area >= least_area for face in faces)


class Detector:
    """Safe to call from many threads. It reads RGB pictures in place, and converts others."""

    def __init__(self, path: Path) -> None:
        steps = read_steps(path)
        self._glances = [YuNet(steps, size, ready_copies()) for size in GLANCES]
        self._searches = [YuNet(steps, size, copies=1) for size in SEARCHES]
        tall = [YuNet(steps, size, copies=0) for size in TALL]
        self._any_shape = sorted(
            self._glances + self._searches + tall, key=lambda network: math.prod(network.size)
        )
        for glance in self._glances:  # A network's first run is slow, since it takes its memory.
            glance(np.zeros((*glance.size[::-1], 3), np.uint8))
        self._window = YuNet(steps, (WINDOW_SIDE, WINDOW_SIDE), ready_copies())

    def find(self, picture: Picture, *, tiled: bool = False) -> list[Detection]:
        """All faces, faint ones too, with rough landmarks.

        With `tiled`, a picture that shows no face is searched again for small ones, which
        takes several times as long.
        """
        pixels = rgbx(picture)
        glance = _Copy.fitting(pixels, GLANCES[-1])
        faces = _scan(glance, self._glances)
        if glance.factor > 1 and not glance.shows(faces, CLEAR_SIDE):
            search = _Copy.fitting(pixels, SEARCHES[-1])
            faces = _merge(_scan(search, self._searches), faces)
            if tiled and search.factor > 1 and not search.shows(faces, SMALLEST_SIDE):
                faces = _merge(self._scan_tiles(pixels, search.factor), faces)
        if not any(_in_front(face, pixels) for face in faces):
            # These may be bystanders, behind somebody whose face is hard to see.
            for hidden in self._look_harder(glance):
                faces = _merge(faces, [face for face in hidden if face.score >= _HIDDEN_SCORE])
        return [face for face in faces if not any(_is_echo(face, other) for other in faces)]

    def likeliest_turn(self, picture: Picture) -> int:
        """The quarter turns, anticlockwise, that bring out the surest face. 0 if none does."""
        for size in (GLANCES[-1], SEARCHES[-1]):
            copy = _Copy.fitting(rgbx(picture), size)
            found = {turns: _scan(copy.turned(turns), self._any_shape)[:1] for turns in (1, 2, 3)}
            best = max(found, key=lambda turns: sum(face.score for face in found[turns]))
            if copy.factor == 1 or copy.shows(found[best], CLEAR_SIDE):
                break
        return best if copy.shows(found[best], 0) else 0

    def _scan_tiles(self, pixels: Pixels, searched_factor: int) -> list[Detection]:
        """Searches a copy that is larger than the one that was searched whole."""
        copy = _Copy.fitting(pixels, (TILED_SIDE, TILED_SIDE), 1 if searched_factor == 2 else 2)
        height, width, _ = copy.pixels.shape
        found = []
        for rows in _spans(height, SEARCHES[1][1]):
            for columns in _spans(width, SEARCHES[1][0]):
                tile = _Copy(copy.pixels[rows, columns], copy.factor)
                corner = Similarity(complex(columns.start, rows.start) * copy.factor, 1)
                found += [face.placed(corner) for face in _scan(tile, self._searches)]
        faces: list[Detection] = []
        for face in sorted(found, key=lambda face: -face.score):
            # Among so many cells, a faint face beside a surer one is most likely clutter.
            if face.score >= _HIDDEN_SCORE or not faces:
                faces = _merge(faces, [face])
        return faces

    def _look_harder(self, glance: _Copy) -> Iterator[list[Detection]]:
        """Faces against the light, then faces tilted far to either side."""
        yield _scan(_Copy(_LIFT_SHADOWS.take(glance.pixels), glance.factor), self._glances)
        square = self._glances[0]
        side = square.size[0]
        height, width, _ = glance.pixels.shape
        for roll in (-math.pi / 3, math.pi / 3):
            step = cmath.rect(max(width, height) / side, roll)
            frame = Similarity(complex(width, height) / 2 - step * complex(side, side) / 2, step)
            faces = square(sample(glance.pixels, frame.origin, step, step * 1j, side))
            yield [face.placed(frame.then(scaling(glance.factor))) for face in faces]

    def refine(self, picture: Picture, face: Detection) -> Detection:
        """The face with the landmarks and the score of a close, upright look at it."""
        pixels = rgbx(picture)
        frame = _WINDOW.then(fit(face.landmarks))
        seen = self._look(pixels, face, frame)
        if seen.score < UPRIGHT_SCORE:
            looks = [(seen, frame), *((self._look(pixels, face, f), f) for f in _all_rolls(face))]
            seen, frame = max(looks, key=lambda look: look[0].score)
        # A look finds only a part of the roll that is left, so a large one takes several.
        for settled in _SETTLED_DEGREES:
            better = _WINDOW.then(fit(seen.landmarks))
            if abs(cmath.phase(better.step / frame.step)) < math.radians(settled):
                break
            seen, frame = self._look(pixels, seen, better), better
        return seen

    def is_upside_down(self, picture: Picture, face: Detection) -> bool:
        """Whether a refined face scores higher when it is looked at the other way up."""
        frame = _WINDOW.then(fit(face.landmarks))
        opposite = Similarity(2 * face.centre - frame.origin, -frame.step)
        return self._look(rgbx(picture), face, opposite).score > face.score

    def _look(self, pixels: Pixels, face: Detection, frame: Similarity) -> Detection:
        """Takes the mean of what the window and its mirror image show."""
        plain, mirrored = map(self._window, with_mirror_image(warp(pixels, frame, WINDOW_SIDE)))
        views = plain[:1] + [_unmirror(each) for each in mirrored[:1]]
        # Off the middle, it is a neighbour's face.
        views = [view for view in views if abs(view.centre - _WINDOW_MIDDLE) < WINDOW_SIDE / 4]
        if not views:
            return replace(face, score=0.0)
        landmarks = frame.origin + frame.step / 2 * (views[0].landmarks + views[-1].landmarks)
        score = sum(view.score for view in views) / 2
        return Detection(face.centre, face.width, face.height, landmarks, score)


def _scan(copy: _Copy, networks: Sequence[YuNet]) -> list[Detection]:
    height, width, _ = copy.pixels.shape
    network = next(each for each in networks if width <= each.size[0] and height <= each.size[1])
    canvas = np.zeros((*network.size[::-1], 3), np.uint8)
    # In the middle, which gives a face that fills the picture a margin.
    left, top = (network.size[0] - width) // 2, (network.size[1] - height) // 2
    paste(np.ascontiguousarray(copy.pixels), canvas, left, top)
    frame = Similarity(-complex(left, top), 1).then(scaling(copy.factor))
    return [face.placed(frame) for face in network(canvas)]


def _spans(length: int, tile: int) -> list[slice]:
    """The fewest overlapping tiles that cover the length, evenly spread."""
    count = max(1, math.ceil((length - _TILE_OVERLAP) / (tile - _TILE_OVERLAP)))
    starts = np.linspace(0, max(0, length - tile), count).astype(int).tolist()
    return [slice(start, start + tile) for start in starts]


def _merge(faces: list[Detection], more: list[Detection]) -> list[Detection]:
    return faces + [face for face in more if not any(map(face.overlaps, faces))]


def _is_echo(faint: Detection, sure: Detection) -> bool:
    """Whether `faint` is the second box that YuNet can lay on a small face's forehead and hair.

    A real face there would be behind the sure one, since it does not hide it.
    """
    offset = faint.centre - sure.centre
    return (
        faint.score < _ECHO_SCORE
        and sure.score >= SURE_SCORE
        and faint.area < 2.5 * sure.area
        and abs(offset.real) < 0.7 * sure.width
        and -(faint.height + sure.height) / 2 < offset.imag < sure.height / 4
    )


def _in_front(face: Detection, pixels: Pixels) -> bool:
    height, width, _ = pixels.shape
    central = abs(face.centre - complex(width, height) / 2) < face.width
    return face.score >= SURE_SCORE and central and face.height > min(width, height) / 5


def _all_rolls(face: Detection) -> list[Similarity]:
    """Windows on the face's box, an eighth of a turn apart."""
    steps = (cmath.rect(math.sqrt(face.area) / _FACE_SIDE, k * math.pi / 4) for k in range(8))
    return [Similarity(face.centre - step * _WINDOW_MIDDLE, step) for step in steps]


def _unmirror(face: Detection) -> Detection:
    edge = WINDOW_SIDE - 1
    landmarks = edge - face.landmarks[_MIRRORED_ORDER].conj()
    return Detection(edge - face.centre.conjugate(), face.width, face.height, landmarks, face.score)
