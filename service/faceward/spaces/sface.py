"""SFace embeddings (Zhong and others, 2021) of aligned 112×112 RGB crops."""

import platform
from collections.abc import Sequence

import numpy as np

from faceward import timing
from faceward.arrays import Pixels, Vector
from faceward.spaces import sface_layers
from faceward.spaces.base import Projection
from faceward.vision import avx2, runtime
from faceward.vision.align import CROP_SIDE
from faceward.vision.models import ModelFiles
from faceward.vision.weights import read_steps

VERSION = "sface-2021dec-1"
"""Names the weights and the alignment. Vectors of two versions are never compared."""

_X86 = platform.machine().lower() in ("x86_64", "amd64")


class SFace:
    """With `integers`, about twice as fast on x86, at a cosine of 0.997 to the exact embedding."""

    dimension = 128

    def __init__(self, models: ModelFiles, *, integers: bool = _X86) -> None:
        shift, layers = sface_layers.chain(read_steps(models.recognizer), integers=integers)
        make = avx2.Chain if integers and avx2.suits_this_cpu() else runtime.chain
        self._network = make(shift, layers, CROP_SIDE)

    def project(self, crops: Sequence[Pixels], *, enrolling: bool = False) -> Projection:
        raw = np.empty((len(crops), self.dimension), np.float32)
        for row, crop in zip(raw, crops, strict=True):
            with timing.stage("embed"):
                row[:] = self._network(crop).ravel()
        lengths = np.linalg.norm(raw, axis=1)
        return Projection(raw / lengths[:, None], lengths)

    def view(self, crop: Pixels) -> Pixels:
        return crop

    def reconstruct(self, vector: Vector) -> None:
        return None
