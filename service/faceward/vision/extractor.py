"""The two ways from a file to a capture."""

from pathlib import Path

import numpy as np

from faceward import timing
from faceward.vision import quality
from faceward.vision.align import CROP_SIDE, fit, scaling, warp
from faceward.vision.capture import Box, Capture, Scene
from faceward.vision.decode import read_picture
from faceward.vision.detector import SURE_SCORE, Detector
from faceward.vision.yunet import Detection

WORKING_SIDE = 2000
"""In a picture this long, a face that the detector finds has about the pixels that a crop holds."""

CROPPED_SIDE = 160


class DetectingExtractor:
    """Finds the dominant face, and aligns it to a 112×112 RGB crop."""

    def __init__(self, detector_file: Path) -> None:
        self._detector = Detector(detector_file)

    def capture(self, photo: bytes, *, enrolling: bool) -> Capture:
        image, size = read_picture(photo, WORKING_SIDE)
        with timing.stage("detect"):
            faces = self._detector.find(image)
        if not faces:
            return Capture(None, None, *quality.judge({"faces": 0}, enrolling=enrolling))
        with timing.stage("align"):
            face, rivalry = quality.dominant(faces, image.size)
            others = sum(other.score >= SURE_SCORE for other in faces if other is not face)
            face = self._detector.refine(image, face)
            crop = warp(image, fit(face.landmarks), CROP_SIDE)
        box = _box(face.placed(scaling(max(size) / max(image.size))), size)
        values = {
            "faces": 1 + others,
            "rivalry": rivalry,
            "face_size": box.width,
            "confidence": face.score,
            **quality.light(crop),
            **quality.pose(face),
        }
        return Capture(crop, box, *quality.judge(values, enrolling=enrolling), Scene(image, face))


class WholePictureExtractor:
    """Takes the picture itself as the crop, as the papers do."""

    def capture(self, photo: bytes, *, enrolling: bool) -> Capture:
        image, size = read_picture(photo, 2 * CROPPED_SIDE)
        image.thumbnail((CROPPED_SIDE, CROPPED_SIDE))
        values = {"contrast": float(np.asarray(image.convert("L")).std())}
        return Capture(
            np.asarray(image), Box(0, 0, *size), *quality.judge(values, enrolling=enrolling)
        )


def _box(face: Detection, size: tuple[int, int]) -> Box:
    """The part of the face's rectangle that lies in the picture."""
    x, y, width, height = face.centre.real, face.centre.imag, face.width, face.height
    left, right = (min(max(round(x + side * width), 0), size[0]) for side in (-0.5, 0.5))
    top, bottom = (min(max(round(y + side * height), 0), size[1]) for side in (-0.5, 0.5))
    return Box(left, top, right - left, bottom - top)
