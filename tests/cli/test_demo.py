import importlib.util
import json
import shutil
import zipfile

import pytest
import uv
from PIL import Image

from faceward.cli import main
from faceward.demo import faces as wheels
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


@pytest.mark.full
def test_without_the_models_it_runs_pca_and_says_why_not_sface(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    run = Run("demo", cwd=tmp_path, home=tmp_path / "home", models=tmp_path / "no-models")
    assert run.status == 0, run.err
    assert "8 people, from 40 photos" in run.out
    assert "sface was not run" in run.out and "FACEWARD_MODELS" in run.out
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert Image.open(tmp_path / "out" / "demo-sheet.png").height > 4 * 128


@pytest.mark.parametrize("with_uv", [True, False])
def test_the_faces_are_fetched_in_an_environment_without_pip(tmp_path, monkeypatch, with_uv):
    with zipfile.ZipFile(tmp_path / "faces-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("faces/1.pgm", "picture")
        wheel.writestr(
            "faces-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: faces\nVersion: 1"
        )
        wheel.writestr("faces-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("faces-1.dist-info/RECORD", "")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("UV", uv.find_uv_bin() if with_uv else "")
    if not list(wheels._installers()):
        pytest.skip("this Python carries no pip of its own")

    wheels.unpack(
        wheel.filename,
        tmp_path / "out",
        lambda member: member.filename.endswith(".pgm") and "1.pgm",
    )

    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["picture"]
