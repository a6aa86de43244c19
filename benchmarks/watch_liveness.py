"""Liveness through the watcher on NUAA's videos, and whether a known background would add to it.

python -m benchmarks.watch_liveness NUAA_FOLDER MSU_FOLDER
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks import tables
from benchmarks.watch import Site
from faceward.demo.scratch_server import ScratchServer
from faceward.watch.frame import CameraFrame
from tools.testbed import clips
from tools.testbed.data import MODELS

SIZE = (640, 480)
GRID = (48, 32)
ATTACKS = 50


def videos(folder):
    """The frames of each, by (person, glasses, pose, sitting)."""
    found = defaultdict(list)
    for file in sorted(folder.glob("*/*.jpg"), key=lambda file: int(file.stem.split("_")[-1])):
        found[tuple(file.stem.split("_")[:-1])].append(file)
    return dict(sorted(found.items()))


def report_visits(site, clip, kinds):
    tables.header("NUAA as H.264, 3 s each", "Videos", "Right MATCH", "Wrong MATCH", "NOT_LIVE")
    for kind, shown in kinds.items():
        right = wrong = not_live = 0
        for (person, *_), files in shown:
            pictures = (Image.open(file).convert("RGB").resize(SIZE) for file in files[:45])
            rows, _ = site.watch(clips.write_clip(clip, pictures, SIZE, noise=0, b="1M"), "checked")
            right += any(row["person_id"] == person for row in rows)
            wrong += any(row["person_id"] not in (person, None) for row in rows)
            not_live += any(row["reason"] == "NOT_LIVE" for row in rows)
        tables.row(kind, len(shown), right, wrong, not_live)


def background(finder, file):
    """A small grey copy, which is NaN on the person and below their chin."""
    image = Image.open(file).convert("RGB")
    grey = np.array(image.convert("L").resize(GRID, Image.Resampling.BOX), float)
    y, x = np.mgrid[: GRID[1], : GRID[0]] + 0.5
    x, y = x * image.width / GRID[0], y * image.height / GRID[1]
    for face in finder.find(CameraFrame(av.VideoFrame.from_image(image), 0))[:1]:
        centre, box = face.box.centre, face.box
        grey[(abs(x - centre.real) < box.width) | (y > centre.imag + box.height / 2)] = np.nan
    return grey


def correlation(one, other):
    both = ~np.isnan(one + other)
    return np.corrcoef(one[both], other[both])[0, 1] if both.sum() > 20 else -1


def report_background(finder, name, live, attacks):
    """Each is (person, file). A frame scores its best likeness to other people's live frames."""
    known = [(person, background(finder, file)) for person, file in live]

    def score(person, file):
        seen = background(finder, file)
        return max(correlation(seen, grey) for other, grey in known if other != person)

    live, attacks = (np.array([score(*each) for each in kind]) for kind in (live, attacks))
    passed = (f"{np.mean(attacks >= np.percentile(live, refused)):.0%}" for refused in (2, 10))
    tables.row(name, len(live), len(attacks), *passed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nuaa", type=Path, help="with ClientRaw and ImposterRaw")
    parser.add_argument("msu", type=Path, help="with real and attack")
    args = parser.parse_args()
    live, attacks = (list(videos(args.nuaa / k).items()) for k in ("ClientRaw", "ImposterRaw"))
    first = {name[0]: (name, files) for name, files in reversed(live)}
    order = np.random.default_rng(0).permutation(len(attacks))
    kinds = {
        "Live, at another sitting than enrolled": [v for v in live if v not in first.values()],
        "Printed photos": [attacks[index] for index in order[:ATTACKS]],
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        ScratchServer(Path(folder, "home"), models=MODELS, staleness_seconds=60) as server,
    ):
        site = Site(server, {p: files[:: len(files) // 3][:3] for p, (_, files) in first.items()})
        report_visits(site, Path(folder, "clip.mp4"), kinds)

    tables.header("Background check", "Live", "Attacks", "Passed, refusing 2% of live", "10%")
    nuaa = ([(name[0], files[0]) for name, files in kind] for kind in (live, attacks))
    report_background(site.finder, "NUAA", *nuaa)
    msu = (sorted((args.msu / kind).glob("*.jpg")) for kind in ("real", "attack"))
    report_background(site.finder, "MSU", *([(f.name.split("_")[1], f) for f in k] for k in msu))


if __name__ == "__main__":
    main()
