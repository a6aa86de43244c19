"""The two ways from a file to a capture."""

import math

import numpy as np
from PIL import Image

from faceward.errors import FacewardError, Reason
from faceward.vision.align import CROP_SIDE, fit, warp
from faceward.vision.capture import Box, Capture, Measure
from faceward.vision.decode import decode
from faceward.vision.detector import SIDE, Detector
from faceward.vision.models import ModelFiles


class DetectingCamera:
    """Finds the dominant face and aligns it to a 112×112 RGB crop."""

    def __init__(self, models: ModelFiles) -> None:
        self._detector = Detector(models.detector)

    def capture(self, photo: bytes, *, enrolling: bool) -> Capture:
        image = Image.fromarray(decode(photo)).convert("RGB")
        small = image.copy()
        small.thumbnail((SIDE, SIDE))
        scale, middle = image.width / small.width, complex(*small.size) / 2
        faces = self._detector.detect(np.asarray(small))
        measures = (Measure("faces", len(faces), bool(faces)),)
        if not faces:
            return Capture(None, None, measures, FacewardError(Reason.NO_FACE, "No face is seen."))
        face = max(
            faces,
            key=lambda f: (
                f.width * f.height * math.exp(-2 * abs((f.centre - middle) / middle.real) ** 2)
            ),
        )
        corner = (face.centre - complex(face.width, face.height) / 2) * scale
        box = Box(*map(round, (corner.real, corner.imag, face.width * scale, face.height * scale)))
        return Capture(
            np.asarray(warp(image, fit(face.landmarks * scale), CROP_SIDE)), box, measures
        )


class CroppedCamera:
    """Takes the picture itself as the crop, as the papers do."""

    def capture(self, photo: bytes, *, enrolling: bool) -> Capture:
        image = Image.fromarray(decode(photo))
        box = Box(0, 0, *image.size)
        image.thumbnail((160, 160))
        crop = np.asarray(image)
        contrast = float(np.asarray(image.convert("L")).std())
        flat = FacewardError(Reason.FLAT_PICTURE, "The picture is flat.") if contrast < 2 else None
        return Capture(crop, box, (Measure("contrast", contrast, flat is None),), flat)
