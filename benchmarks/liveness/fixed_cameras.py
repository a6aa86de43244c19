"""The liveness check on fixed cameras.

    python -m benchmarks.liveness.fixed_cameras CAMERA... --fakes FOLDER...

Each camera's folder has Dataset/Real and Dataset/Fake. It runs the server's own check with no
server, and takes every face for that of someone who may enter.
"""

import argparse
import io
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.liveness import view_scenes
from benchmarks.liveness.view_scenes import Shot, Stage
from benchmarks.tables import header, row
from faceward.inference.store import ModelStore
from faceward.spaces.space import load_extractor
from faceward.vision.liveness import LivenessNetworks, framing_refusal
from faceward.vision.liveness_check import DoorLiveness
from faceward.vision.view.candidates import Sighting
from faceward.vision.view.small_frame import SmallFrame
from tools.testbed.data import MODELS

PASSAGE_FRAMES = 4


def recording(camera, kind):
    """A file's name is its time without the decimal point."""
    return sorted((camera / "Dataset" / kind).glob("*.jpg"), key=lambda f: f.stem.ljust(20, "0"))


def spread(items, count):
    return [items[i * len(items) // count] for i in range(count)]


class Checker:
    def __init__(self, home):
        models = ModelStore.for_server(MODELS, home)
        self._extractor, self.networks = models.load(load_extractor), models.load(LivenessNetworks)

    def captures(self, photos):
        """The usable ones."""
        found = (self._extractor.capture(photo, enrolling=False) for photo in photos)
        return [each for each in found if not (each.refusal or framing_refusal(each))]

    def shots(self, files):
        found = self.captures(file.read_bytes() for file in files)
        return [Shot(each.scene.image, each.box) for each in found]

    def passages(self, files, count):
        starts = spread(range(len(files) - 2 * PASSAGE_FRAMES), count)
        return [files[start : start + 2 * PASSAGE_FRAMES : 2] for start in starts]

    def margins(self, door, captures):
        return [door.check(self.networks, each.scene).margin for each in captures]

    def after_visits(self, captures):
        door = DoorLiveness()
        for capture in captures:
            check = door.check(self.networks, capture.scene)
            door = door.after(check.sighting(0, is_known=True))
            door = door.after(check.try_of("resident", 0, passed=check.margin >= 0))
        return door


def after_empty_scene(room):
    door = DoorLiveness()
    for second in range(3):
        door = door.after(Sighting(SmallFrame.of(room), second, 1))
    return door


def jpeg(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=95)
    return file.getvalue()


def is_live(margins):
    """As a visit decides."""
    return sum(margins) >= 0 and statistics.median(margins) >= 0


def report_recordings(checker, rooms, count):
    columns = "Attack frames passed", "Passages", "Live frames refused", "Passages"
    header("Camera", "View from", *columns)
    for camera, room in rooms.items():
        live = recording(camera, "Real")
        visits = checker.captures(file.read_bytes() for file in spread(live, 10))
        doors = {
            "none": DoorLiveness(),
            "an empty scene": after_empty_scene(room),
            "ten visits": checker.after_visits(visits),
        }
        cells = defaultdict(list)
        for kind, wrong in (("Fake", True), ("Real", False)):
            margins = defaultdict(list)
            for files in checker.passages(recording(camera, kind), count):
                if captures := checker.captures(file.read_bytes() for file in files):
                    for name, door in doors.items():
                        margins[name].append(checker.margins(door, captures))
            for name, passages in margins.items():
                frames = [(margin >= 0) == wrong for each in passages for margin in each]
                errors = sum(is_live(each) == wrong for each in passages)
                cells[name] += (
                    f"{np.mean(frames):.1%} of {len(frames)}",
                    f"{errors} of {len(passages)}",
                )
        for name in doors:
            row(camera.name, name, *cells[name])


def report_composed(checker, rooms, shots, fakes, count):
    """Each cell counts the errors with the view, and in brackets by the networks alone."""
    header("Composed", *(camera.name for camera in rooms), "Passages on each")
    passages = {
        camera: [
            checker.shots(files[:3]) for files in checker.passages(recording(camera, "Real"), count)
        ]
        for camera in rooms
    }
    for kind in view_scenes.HARD_PASSAGES + view_scenes.INVITED_ATTACKS:
        is_attack, cells = kind in view_scenes.INVITED_ATTACKS, []
        for camera, room in rooms.items():
            others = [shot for other in rooms if other != camera for shot in shots[other]]
            stage = Stage(room, others, fakes, np.random.default_rng(0))
            doors, errors = (after_empty_scene(room), DoorLiveness()), np.zeros(2, int)
            tries = passages[camera]
            for passage in [[shot] for each in tries for shot in each] if is_attack else tries:
                change = kind(stage)
                made = (jpeg(change(shot, 2 * number)) for number, shot in enumerate(passage))
                if captures := checker.captures(made):
                    errors += [is_live(checker.margins(d, captures)) == is_attack for d in doors]
            cells.append("{} ({})".format(*errors))
        row(kind.__name__.replace("_", " "), *cells, 3 * count if is_attack else count)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cameras", nargs="+", type=Path, help="two or more")
    parser.add_argument("--fakes", nargs="*", type=Path, default=[], help="more prints and screens")
    parser.add_argument("--passages", type=int, default=50, help="of each recording")
    parser.add_argument("--composed", type=int, default=10, help="passages of each kind")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        checker = Checker(Path(home))
    shots = {each: checker.shots(spread(recording(each, "Real"), 24)) for each in args.cameras}
    rooms = {camera: view_scenes.empty_room(own) for camera, own in shots.items()}
    if args.passages:
        report_recordings(checker, rooms, args.passages)
    sets = [recording(each, "Fake") for each in args.cameras]
    sets += [sorted(folder.rglob("*.jpg")) for folder in args.fakes]
    fakes = [shot for files in sets for shot in checker.shots(spread(files, 12))]
    if args.composed:
        report_composed(checker, rooms, shots, fakes, args.composed)


if __name__ == "__main__":
    main()
