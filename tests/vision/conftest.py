import pytest

from faceward.spaces.sface import SFace
from faceward.vision.camera import DetectingCamera
from faceward.vision.models import find_models
from tests.data import MODELS


@pytest.fixture(scope="session")
def models():
    return find_models(MODELS)


@pytest.fixture(scope="session")
def camera(models):
    return DetectingCamera(models)


@pytest.fixture(scope="session")
def likeness(models):
    """The cosine between the embeddings of two crops."""
    space = SFace(models)

    def cosine(*crops):
        first, second = space.project(crops).vectors
        return first @ second

    return cosine
