"""Liveness through the watcher and a server: `python -m benchmarks.liveness.watcher CAMERA`.

The camera's folder has Dataset/Real and Dataset/Fake. Its person is enrolled, and each clip goes
to a new door. Three seconds come before each passage: of the empty room, or of a blank picture.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks import tables
from benchmarks.liveness import view_scenes
from benchmarks.liveness.fixed_cameras import Checker, recording, spread
from faceward.demo.scratch_server import ScratchServer
from tools.testbed import clips
from tools.testbed.data import MODELS
from tools.testbed.service import Run

PASSAGES, PASSAGE_FRAMES = 10, 51
EMPTY_SECONDS = 3


def pictures(gap, passages):
    for files in passages:
        yield from [gap] * EMPTY_SECONDS * clips.RATE
        yield from (Image.open(file).convert("RGB") for file in files)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camera", type=Path)
    camera = parser.parse_args().camera
    live, attacks = recording(camera, "Real"), recording(camera, "Fake")
    starts = {
        "Attacks": (attacks, range(0, PASSAGES * PASSAGE_FRAMES, PASSAGE_FRAMES)),
        "Live": (live, spread(range(len(live) - PASSAGE_FRAMES), PASSAGES)),
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        ScratchServer(Path(folder, "home"), models=MODELS, staleness_seconds=60) as server,
        server.client() as admin,
    ):
        room = view_scenes.empty_room(Checker(Path(folder)).shots(spread(live, 24)))
        admin.enroll("resident", spread(live, 3))
        gaps = {"room": room, "blank": Image.new("RGB", view_scenes.SIZE, "grey")}
        tables.header(camera.name, "Between", "Passages", "MATCH", "NOT_LIVE", "Others", "View")
        for gap, (kind, (files, firsts)) in itertools.product(gaps, starts.items()):
            passages = [files[first : first + PASSAGE_FRAMES] for first in firsts]
            clip = Path(folder, "clip.mp4")
            clips.write_clip(clip, pictures(gaps[gap], passages), view_scenes.SIZE, noise=0, b="2M")
            settings = {"target": server.target, "models": MODELS, "home": folder}
            secret = admin.create_key(name := f"{kind}-{gap}".lower(), "door").secret
            rows = Run("watch", clip, "--json", api_key=secret, **settings).rows
            matched = sum(row["decision"] == "MATCH" for row in rows)
            not_live = sum(row["reason"] == "NOT_LIVE" for row in rows)
            doors = Run("door", "list", "--json", api_key=server.admin_key, **settings).rows
            view = next(door["view"] for door in doors if door["name"] == name)
            other = len(rows) - matched - not_live
            tables.row(kind, gap, len(passages), matched, not_live, other, view)


if __name__ == "__main__":
    main()
