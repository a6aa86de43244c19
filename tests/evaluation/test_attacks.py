import shutil
from pathlib import Path

from faceward.evaluation.attacks import summarise
from faceward.vision.liveness_calibration import FLOOR
from faceward.vision.liveness_check import Check
from faceward.vision.view.door_views import ViewState
from faceward.vision.view.small_frame import SmallFrame
from tests.doors.pictures import LIVE, PRINT, SCREEN, needs_liveness
from tools.testbed.data import MODELS
from tools.testbed.service import Run


def report_of(live, attacks):
    scores = {
        Path(name, str(n)): s for name, own in (live | attacks).items() for n, s in enumerate(own)
    }

    def paths(by_name):
        return {name: [p for p in scores if p.parent.name == name] for name in by_name}

    frame = SmallFrame(cells=None, is_grey=False)
    checks = {path: None if s is None else Check(frame, s, FLOOR) for path, s in scores.items()}
    return summarise(paths(live), paths(attacks), checks, ViewState.MOVING)


def test_the_apcer_is_that_of_the_kind_that_does_best_and_unusable_pictures_stand_apart():
    attacks = {"print": [-5, -4, 1, None], "screen": [2, -1]}
    report = report_of({"a": [3, -1, 4, 5], "b": [None]}, attacks)
    rates = report.new_door
    assert {kind: each.rate for kind, each in rates.apcer_by_kind.items()} == {
        "print": 1 / 3,
        "screen": 0.5,
    }
    assert (rates.apcer.rate, rates.bpcer.rate) == (0.5, 0.25)
    assert (report.attacks_unusable.count, report.live_unusable.count) == (1, 1)
    assert report.calibrated_door is None


def test_each_half_of_the_people_is_measured_at_the_door_that_the_other_calibrated():
    live = {f"p{n}": [20 if n % 2 else 10] for n in range(10)}
    report = report_of(live, {"screen": [2, 2]})
    assert (report.new_door.apcer.rate, report.new_door.bpcer.rate) == (1, 0)
    assert (report.calibrated_door.apcer.rate, report.calibrated_door.bpcer.rate) == (0, 0.5)


@needs_liveness
def test_the_command_measures_liveness_even_with_one_photo_a_person(tmp_path):
    for folder, file in {"live": LIVE, "attacks/print": PRINT, "attacks/<i>": SCREEN}.items():
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(file, tmp_path / folder)
    run = Run("evaluate", "live", "--attacks", "attacks", "--json", cwd=tmp_path, models=MODELS)
    rates = run.rows[0]["liveness"]["new_door"]
    assert [(rates[name]["count"], rates[name]["tries"]) for name in ("apcer", "bpcer")] == [
        (0, 1)
    ] * 2
    assert "APCER of &lt;i&gt;" in (tmp_path / "faceward-evaluation/report.html").read_text()
