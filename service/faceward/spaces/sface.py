"""SFace embeddings of aligned 112×112 RGB crops."""

from collections.abc import Sequence

import numpy as np
import onnx

from faceward.arrays import Pixels, Vector
from faceward.spaces.base import Projection
from faceward.vision.models import ModelFiles
from faceward.vision.runtime import CORE, Network

VERSION = "sface-2021dec-1"


class SFace:
    dimension = 128

    def __init__(self, models: ModelFiles) -> None:
        model = onnx.load(models.recognizer)
        del model.graph.input[1:]
        self._network = Network(CORE.read_model(model.SerializeToString()))

    def project(self, crops: Sequence[Pixels], *, enrolling: bool = False) -> Projection:
        raw = np.empty((len(crops), self.dimension), np.float32)
        for row, crop in zip(raw, crops, strict=True):
            views = (crop, crop[:, ::-1]) if enrolling else (crop,)
            row[:] = np.mean([self._embed(view) for view in views], axis=0)
        lengths = np.linalg.norm(raw, axis=1)
        return Projection(raw / lengths[:, None], lengths)

    def _embed(self, crop: Pixels) -> Vector:
        return self._network(crop.transpose(2, 0, 1)[None].astype(np.float32, order="C"))[0].ravel()

    def view(self, crop: Pixels) -> Pixels:
        return crop

    def reconstruct(self, vector: Vector) -> None:
        return None
