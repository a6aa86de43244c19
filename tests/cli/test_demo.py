import json
import shutil

import pytest
from PIL import Image

from faceward.cli import main
from tools.testbed.data import MODELS
from tools.testbed.service import Run, orl


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """A cache that holds some of ORL already: eight people to enroll, and four strangers."""
    root = tmp_path_factory.mktemp("cache")
    for number, (person, files) in enumerate(list(orl().items())[:12]):
        (folder := root / "faceward" / "orl" / person).mkdir(parents=True)
        for file in files[: 8 if number < 8 else 3]:
            shutil.copy(file, folder)
    return root


def test_the_demos_server_and_the_evaluation_give_the_same_counts(cache, tmp_path, capsys):
    faces = cache / "faceward" / "orl"
    run = Run("demo", "--faces", faces, "--json", cwd=tmp_path, models=MODELS)
    assert run.status == 0, run.err
    pca, sface = run.rows
    assert (sface["identified"], sface["unseen_photos"], sface["strangers_admitted"]) == (24, 24, 0)
    for counts in pca, sface:
        assert (counts["photos_enrolled"], counts["points_stored"]) == (40, 32)
        options = f"--space {counts['space']} --photos 5 --in-order --json".split()
        main(["evaluate", str(faces), "--models", str(MODELS), "--out", str(tmp_path), *options])
        foreseen = json.loads(capsys.readouterr().out)["augmented"]
        assert foreseen["misses"]["count"] == counts["unseen_photos"] - counts["identified"]
        assert foreseen["strangers_admitted"]["count"] == counts["strangers_admitted"]


def test_without_the_models_it_runs_pca_and_says_why_not_sface(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    run = Run("demo", cwd=tmp_path, home=tmp_path / "home", models=tmp_path / "no-models")
    assert run.status == 0, run.err
    assert "8 people, from 40 photos" in run.out
    assert "sface was not run" in run.out and "FACEWARD_MODELS" in run.out
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert Image.open(tmp_path / "out" / "demo-sheet.png").height > 4 * 128
