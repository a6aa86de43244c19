import contextlib
import shutil

from faceward import FacewardError, Reason
from faceward.app import reading
from faceward.app.reading import Models
from tests.data import MODELS
from tests.support import eventually, refused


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
