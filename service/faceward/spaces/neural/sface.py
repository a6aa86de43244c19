"""SFace embeddings (Zhong and others, 2021) of aligned 112×112 RGB crops."""

from collections.abc import Sequence

import numpy as np

from faceward import timing
from faceward.arrays import Pixels, Vector
from faceward.inference import runtime, x86
from faceward.inference.store import SFACE, ModelStore
from faceward.inference.weights import read_steps
from faceward.spaces.base import Projection
from faceward.spaces.neural import sface_layers
from faceward.vision.align import CROP_SIDE

VERSION = "sface-2021dec-1"
"""Names the weights and the alignment. Vectors of two versions are never compared."""

_FASTEST = next(iter(x86.available()), None)


class SFace:
    """On integers where the CPU suits, at a cosine of 0.997 to the exact embedding."""

    dimension = 128

    def __init__(self, models: ModelStore, cpu: x86.Instructions | None = _FASTEST) -> None:
        shift, layers = sface_layers.chain(read_steps(models.path(SFACE)), integers=bool(cpu))
        chain = (shift, layers, CROP_SIDE)
        self._network = x86.Chain(*chain, cpu) if cpu else runtime.chain(*chain)

    def project(self, crops: Sequence[Pixels]) -> Projection:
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
