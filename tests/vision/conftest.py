import pytest

from faceward.inference.store import YUNET, ModelStore
from faceward.spaces.neural.sface import SFace
from faceward.vision.extractor import DetectingExtractor
from tools.testbed.data import MODELS


@pytest.fixture(scope="session")
def models():
    return ModelStore(MODELS)


@pytest.fixture(scope="session")
def extractor(models):
    return DetectingExtractor(models.path(YUNET))


@pytest.fixture(scope="session")
def likeness(models):
    """The cosine between the embeddings of two crops."""
    space = SFace(models)

    def cosine(*crops):
        first, second = space.project(crops).vectors
        return first @ second

    return cosine
