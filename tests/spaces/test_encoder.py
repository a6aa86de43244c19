import shutil

import pytest

from faceward import Reason
from faceward.inference.store import ARCFACE, SFACE, YUNET, ModelStore
from faceward.spaces.base import Options
from faceward.spaces.registry import SPACES
from tests.support import refused
from tests.vision.pictures import portrait, saved
from tools.testbed.data import MODELS
from tools.testbed.service import eventually


def encoder(name, models, **options):
    return SPACES[name].encoder(SPACES[name].complete(Options(**options)), models)


def test_a_missing_model_shuts_only_the_spaces_that_need_it_until_it_arrives(tmp_path):
    for file in (YUNET, SFACE):
        shutil.copy(MODELS / file.name, tmp_path)
    models, photo = ModelStore(tmp_path), saved(portrait(0))
    sface, arcface = encoder("sface", models), encoder("arcface", models)
    assert sface.read(photo).probe.vector.shape == (128,)
    with refused(Reason.MODELS_UNAVAILABLE, saying=ARCFACE.name):
        arcface.read(photo)
    assert sface.missing_model() is None
    assert "model fetch" in arcface.missing_model()

    shutil.copy(MODELS / ARCFACE.name, tmp_path)

    eventually(lambda: arcface.missing_model() is None)
    assert arcface.read(photo).probe.vector.shape == (512,)


@pytest.mark.parametrize(("name", "options"), [("vector", {"dimension": 8}), ("pca", {})])
def test_a_space_without_a_network_needs_no_model(tmp_path, name, options):
    without_files = encoder(name, ModelStore(tmp_path), **options)
    without_files.load_models()
    assert without_files.missing_model() is None
