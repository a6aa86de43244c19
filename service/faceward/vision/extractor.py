"""The two ways from a file to a capture."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from faceward.process import timing
from faceward.vision import quality
from faceward.vision.align import CROP_SIDE, LANDMARKS, fit, scaling, warp
from faceward.vision.capture import Box, Capture, Scene
from faceward.vision.decode import read_picture
from faceward.vision.detector import SURE_SCORE, Detector
from faceward.vision.sampling import NARROW_UP_TO, rgbx, shrink
from faceward.vision.yunet import Detection

WORKING_SIDE = 2000
"""A picture twice this long is scaled down as it is decoded, unless its face is then too small."""

SMALL_FACE = 48
"""In pixels of width. A face has lost detail that counts if scaling leaves it fewer."""

SIDEWAYS_SCORE, UPSIDE_DOWN_SCORE = 0.85, 0.91
"""Up to these scores, the detector can take a face that lies so for an upright one."""

CROPPED_SIDE = 160

_TURNS = {
    1: Image.Transpose.ROTATE_90,
    2: Image.Transpose.ROTATE_180,
    3: Image.Transpose.ROTATE_270,
}


@dataclass(frozen=True, slots=True)
class _View:
    """The dominant face of a picture that was turned by some quarters, anticlockwise."""

    scene: Scene
    measures: dict[str, float]

    @property
    def score(self) -> float:
        return self.scene.face.score

    @property
    def upright(self) -> bool:
        return abs(self.measures["roll"]) <= quality.MOST_ROLL


class DetectingExtractor:
    """Finds the dominant face, and aligns it to a 112×112 RGB crop."""

    def __init__(self, detector_file: Path) -> None:
        self._detector = Detector(detector_file)
        # Compiles every kernel now, so that the first caller does not wait for that.
        blank = Image.new("RGB", (CROP_SIDE, CROP_SIDE))
        self._upright_view(blank, blank.size)
        self._detector.refine(blank, Detection(0j, CROP_SIDE, CROP_SIDE, LANDMARKS, 0))
        shrink(rgbx(blank), NARROW_UP_TO + 1, (0, 0, 1, 1))
        quality.light(warp(blank, fit(LANDMARKS), CROP_SIDE))

    def capture(self, photo: bytes, *, enrolling: bool) -> Capture:
        image, size = read_picture(photo, WORKING_SIDE)
        view = self._upright_view(image, size)
        if image.size != size and (view is None or view.scene.face.width < SMALL_FACE):
            image, size = read_picture(photo, 2 * WORKING_SIDE)
            view = self._upright_view(image, size) or view
        if view is None:
            measures, refusal = quality.judge({"faces": 0}, enrolling=enrolling)
            return Capture(None, None, measures, refusal, faceless=image)
        return self._captured(view, enrolling=enrolling)

    def capture_again(self, scene: Scene) -> Capture:
        face, rivalry = quality.dominant([scene.face, *scene.others], scene.image.size)
        view = self._close_view(scene, rivalry if face is scene.face else 1)
        return self._captured(view, enrolling=False)

    def _captured(self, view: _View, *, enrolling: bool) -> Capture:
        face, size, turns = view.scene.face, view.scene.sent_size, view.scene.turns
        crop = warp(view.scene.pixels, fit(face.landmarks), CROP_SIDE)
        upright_size = size[::-1] if turns % 2 else size
        box = _box(face.placed(scaling(max(size) / max(view.scene.image.size))), upright_size)
        values = {**view.measures, "face_size": box.width, **quality.light(crop)}
        measures, refusal = quality.judge(values, enrolling=enrolling)
        return Capture(crop, _turn_back(box, upright_size, turns), measures, refusal, view.scene)

    def _upright_view(self, image: Image.Image, size: tuple[int, int]) -> _View | None:
        """Turns the picture of a camera that is mounted sideways or upside down."""
        image = image if image.mode == "RGB" else image.convert("RGB")
        view = self._view(image, size, 0)
        # A face that is not upright is refused as it is, so any upright one is better.
        score_to_beat = view.score if view and view.upright else 0.0
        for turns in self._likely_turns(image, view):
            turned = self._view(image.transpose(_TURNS[turns]), size, turns)
            if turned and turned.upright and turned.score > score_to_beat:
                return turned
        return view

    def _likely_turns(self, image: Image.Image, view: _View | None) -> Iterator[int]:
        """Nothing for a face that is plainly upright, so that most pictures cost no more."""
        if view and view.upright and view.score >= SIDEWAYS_SCORE:
            doubtful = view.score < UPSIDE_DOWN_SCORE
            if doubtful and self._detector.is_upside_down(view.scene.pixels, view.scene.face):
                yield 2
            return
        by_roll = round(view.measures["roll"] / 90) % 4 if view and not view.upright else 0
        if by_roll:
            yield by_roll
        with timing.stage("detect"):
            turns = self._detector.likeliest_turn(image)
        if turns not in (0, by_roll):
            yield turns

    def _view(self, image: Image.Image, size: tuple[int, int], turns: int) -> _View | None:
        pixels = rgbx(image)
        with timing.stage("detect"):
            faces = self._detector.find(pixels, tiled=True)
        if not faces:
            return None
        face, rivalry = quality.dominant(faces, image.size)
        others = tuple(each for each in faces if each is not face)
        return self._close_view(Scene(image, pixels, face, size, others, turns), rivalry)

    def _close_view(self, scene: Scene, rivalry: float) -> _View:
        with timing.stage("align"):
            face = self._detector.refine(scene.pixels, scene.face)
        count = 1 + sum(other.score >= SURE_SCORE for other in scene.others)
        measures = {"faces": count, "rivalry": rivalry, "confidence": face.score}
        return _View(replace(scene, face=face), measures | quality.pose(face))


class WholePictureExtractor:
    """Takes the picture itself as the crop, as the papers do."""

    def capture(self, photo: bytes, *, enrolling: bool) -> Capture:
        image, size = read_picture(photo, 2 * CROPPED_SIDE)
        image.thumbnail((CROPPED_SIDE, CROPPED_SIDE))
        values = {"contrast": float(np.asarray(image.convert("L")).std())}
        return Capture(
            np.asarray(image), Box(0, 0, *size), *quality.judge(values, enrolling=enrolling)
        )

    def capture_again(self, scene: Scene) -> Capture:
        raise NotImplementedError("Its captures have no scene.")


def _box(face: Detection, size: tuple[int, int]) -> Box:
    """The part of the face's rectangle that lies in the picture."""
    x, y, width, height = face.centre.real, face.centre.imag, face.width, face.height
    left, right = (min(max(round(x + side * width), 0), size[0]) for side in (-0.5, 0.5))
    top, bottom = (min(max(round(y + side * height), 0), size[1]) for side in (-0.5, 0.5))
    return Box(left, top, right - left, bottom - top)


def _turn_back(box: Box, size: tuple[int, int], turns: int) -> Box:
    """Where a box of a picture of that size lies after so many quarter turns, clockwise."""
    for _ in range(turns):
        box, size = Box(size[1] - box.y - box.height, box.x, box.height, box.width), size[::-1]
    return box
