"""YuNet: where the faces of a picture are."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceward.arrays import Pixels
from faceward.vision.align import Points
from faceward.vision.runtime import CORE, Network

SIDE = 320


@dataclass(frozen=True, slots=True)
class Face:
    centre: complex
    width: float
    height: float
    landmarks: Points
    score: float


class Detector:
    def __init__(self, path: Path) -> None:
        model = CORE.read_model(path)
        model.reshape([1, 3, SIDE, SIDE])
        self._network = Network(model)

    def detect(self, pixels: Pixels) -> list[Face]:
        canvas = np.zeros((1, 3, SIDE, SIDE), np.float32)
        canvas[0, :, : pixels.shape[0], : pixels.shape[1]] = pixels.transpose(2, 0, 1)[::-1]
        outputs = self._network(canvas)
        faces = []
        for level, stride in enumerate((8, 16, 32)):
            kind, objectness, boxes, marks = (output[0] for output in outputs[level::3])
            scores = np.sqrt(kind * objectness)[:, 0]
            for cell in np.flatnonzero(scores > 0.5):
                anchor = complex(cell % (SIDE // stride), cell // (SIDE // stride))
                width, height = np.exp(boxes[cell, 2:]) * stride
                points = (marks[cell].astype(float).view(complex) + anchor) * stride
                centre = (complex(*boxes[cell, :2]) + anchor) * stride
                faces.append(Face(centre, float(width), float(height), points, float(scores[cell])))
        kept: list[Face] = []
        for face in sorted(faces, key=lambda face: -face.score):
            if all(abs(face.centre - other.centre) > other.width / 2 for other in kept):
                kept.append(face)
        return kept
