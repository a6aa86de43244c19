"""The `sface` space: SFace embeddings (Zhong and others, 2021)."""

from faceward.inference import x86
from faceward.inference.onnx_runner import Preprocessing, open_network
from faceward.inference.runtime import ready_copies
from faceward.inference.store import SFACE, ModelStore
from faceward.inference.weights import read_steps
from faceward.spaces.neural import sface_layers
from faceward.spaces.neural.space import NeuralBasis, NeuralSpace
from faceward.vision.align import CROP_SIDE


class SFace(NeuralBasis):
    """The file as it is, or on integers where the CPU suits, at a cosine of 0.997 to that."""

    def __init__(self, models: ModelStore) -> None:
        file = models.path(SFACE)
        if cpu := x86.chosen():
            layers = [sface_layers.embedding(read_steps(file))]
            super().__init__(x86.Program(layers, (CROP_SIDE, CROP_SIDE), cpu))
        else:
            super().__init__(open_network(file, CROP_SIDE, Preprocessing(), ready_copies()))


SPACE = NeuralSpace("sface", "sface-2021dec-1", SFACE, SFace)
