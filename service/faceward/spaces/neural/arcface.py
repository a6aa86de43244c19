"""The `arcface` space: InsightFace's MobileFaceNet `w600k_mbf` (Deng and others, 2019)."""

from faceward.inference.onnx_runner import Preprocessing, open_network
from faceward.inference.runtime import ready_copies
from faceward.inference.store import ARCFACE, ModelStore
from faceward.spaces.neural.space import NeuralBasis, NeuralSpace
from faceward.vision.align import CROP_SIDE

PREPROCESSING = Preprocessing(mean=127.5, scale=127.5)
_RESTRICTION = "InsightFace licenses the ArcFace weights for non-commercial research only."


class ArcFace(NeuralBasis):
    """In bfloat16 where the CPU has it, at a cosine above 0.999 to the exact embedding."""

    def __init__(self, models: ModelStore) -> None:
        file = models.path(ARCFACE)
        super().__init__(
            open_network(file, CROP_SIDE, PREPROCESSING, ready_copies(), bfloat16=True)
        )


SPACE = NeuralSpace("arcface", "arcface-w600k-mbf-1", ARCFACE, ArcFace, _RESTRICTION)
