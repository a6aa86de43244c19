"""The `sface` space: SFace embeddings (Zhong and others, 2021)."""

from faceward.inference import x86
from faceward.inference.onnx_runner import Preprocessing, open_network
from faceward.inference.runtime import READY_COPIES
from faceward.inference.store import SFACE, ModelStore
from faceward.inference.weights import read_steps
from faceward.spaces.neural import sface_layers
from faceward.spaces.neural.space import NeuralBasis, NeuralSpace
from faceward.vision.align import CROP_SIDE

_FASTEST = next(iter(x86.available()), None)


class SFace(NeuralBasis):
    """The file as it is, or on integers where the CPU suits, at a cosine of 0.997 to that."""

    def __init__(self, models: ModelStore, cpu: x86.Instructions | None = _FASTEST) -> None:
        file = models.path(SFACE)
        if cpu:
            super().__init__(x86.Chain(*sface_layers.chain(read_steps(file)), CROP_SIDE, cpu))
        else:
            super().__init__(open_network(file, CROP_SIDE, Preprocessing(), READY_COPIES))


SPACE = NeuralSpace("sface", "sface-2021dec-1", SFACE, SFace)
