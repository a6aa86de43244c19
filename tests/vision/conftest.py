import pytest

from faceward.inference.store import find_models
from faceward.spaces.neural.sface import SFace
from faceward.vision.extractor import DetectingExtractor
from tools.testbed.data import MODELS


@pytest.fixture(scope="session")
def models():
    return find_models(MODELS)


@pytest.fixture(scope="session")
def extractor(models):
    return DetectingExtractor(models)


@pytest.fixture(scope="session")
def likeness(models):
    """The cosine between the embeddings of two crops."""
    space = SFace(models)

    def cosine(*crops):
        first, second = space.project(crops).vectors
        return first @ second

    return cosine
