import pytest

from faceward.inference.store import ModelStore
from faceward.spaces.base import Options
from faceward.spaces.registry import SPACES
from tools.testbed.data import MODELS, ORL


@pytest.fixture(scope="package")
def encoders():
    models = ModelStore(MODELS)
    spaces = SPACES["sface"], SPACES["arcface"]
    return {space.name: space.encoder(space.complete(Options()), models) for space in spaces}


@pytest.fixture(scope="package")
def crops(encoders):
    """Four aligned crops each of 24 ORL people."""
    extractor = encoders["sface"].extractor
    files = {folder.name: sorted(folder.iterdir())[:4] for folder in sorted(ORL.iterdir())}
    names = [name for name in files if len(files[name]) == 4][:24]
    return {
        name: [extractor.capture(path.read_bytes(), enrolling=False).crop for path in files[name]]
        for name in names
    }
