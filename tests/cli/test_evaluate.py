import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from faceward.cli import main
from faceward.process import hardware
from tools.testbed.data import MODELS
from tools.testbed.service import Run, orl


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("photos")
    for person, files in list(orl().items())[:10]:
        (root / person).mkdir()
        (root / person / "Thumbs.db").write_bytes(b"not a photo")
        for file in files[:4]:
            shutil.copy(file, root / person)
    return root


def test_it_needs_no_server_or_home_and_writes_both_files_for_their_owner(folder, tmp_path):
    run = Run("evaluate", folder, "--json", cwd=tmp_path, home=tmp_path / "home", models=MODELS)
    assert run.status == 0, run.err
    (report,) = run.rows
    assert (report["setup"]["space"], report["setup"]["photos"]) == ("sface", 40)
    assert report["outcome"]["misses"]["rate"] < 0.05
    assert report["outcome"]["strangers_admitted"]["count"] == 0
    (out,) = tmp_path.iterdir()
    assert json.loads((out / "report.json").read_text()) == report
    modes = {file.name: file.stat().st_mode & 0o777 for file in out.iterdir()}
    assert modes == {"report.html": 0o600, "report.json": 0o600}


@pytest.mark.parametrize("by_flag", [True, False])
def test_it_works_with_the_threads_and_cpu_path_given(folder, tmp_path, monkeypatch, by_flag):
    sizes = set()
    monkeypatch.setattr(hardware, "_in_use", None)
    monkeypatch.setattr(
        "faceward.evaluation.run.ThreadPoolExecutor",
        lambda size: sizes.add(size) or ThreadPoolExecutor(size),
    )
    options = ["--space", "pca", "--photos", "3", "--draws", "1"]
    for name, value in (("threads", "7"), ("cpu", "portable")):
        if by_flag:
            options += [f"--{name}", value]
        else:
            monkeypatch.setenv(f"FACEWARD_{name.upper()}", value)
    assert main(["evaluate", str(folder), "--out", str(tmp_path), *options]) == 0
    assert (sizes, hardware.cpu_path()) == ({7}, "portable")


def test_the_options_reach_the_run_and_what_is_of_no_use_is_reported(folder, tmp_path, capsys):
    photos = shutil.copytree(folder, tmp_path / "photos")
    (photos / "nobody").mkdir()
    (photos / "visitor").mkdir()
    (photos / "visitor" / os.fsdecode(b"caf\xe9.jpg")).touch()
    options = "--space mesh --mesh-step 3 --photos 3 --draws 2 --seed 7 --stranger-rate 1%"
    assert main(["evaluate", str(photos), "--out", str(tmp_path), *options.split()]) == 0
    printed, told = capsys.readouterr()
    assert "nobody: The folder holds no pictures" in told
    for words in "mesh space", "rate of 1%", "with 3 photos", "Draws: 2, from seed 7", "Misses":
        assert words in printed
    assert "EMPTY_FILE" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--space vector", "takes none"),
        ("--space eigen", "no face space"),
        ("--space pca --photos 4", "5 different photos"),
        ("--space pca --stranger-rate 5", "such as 0.001"),
        ("--space pca --mesh-step 2", "for the `mesh` space"),
        ("--models nowhere", "FACEWARD_MODELS"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_with_the_cause(
    folder, tmp_path, capsys, options, cause
):
    assert main(["evaluate", str(folder), "--out", str(tmp_path), *options.split()]) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
