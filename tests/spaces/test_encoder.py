import contextlib
import shutil

from faceward import FacewardError, Reason
from faceward.spaces import encoder as reading
from faceward.spaces.encoder import Models
from tests.support import refused
from tools.testbed.data import MODELS
from tools.testbed.service import eventually


def test_models_that_arrive_late_are_used_without_a_restart(tmp_path, monkeypatch):
    def spaces():
        with contextlib.suppress(FacewardError):
            return list(models.load()[1])
        return None

    monkeypatch.setattr(reading, "RETRY_SECONDS", 0.05)
    models = Models(tmp_path / "models")
    with refused(Reason.MODELS_UNAVAILABLE):
        models.load()
    shutil.copytree(MODELS, tmp_path / "models")
    assert eventually(spaces) == ["sface"]
