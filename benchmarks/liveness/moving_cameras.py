"""Liveness through door keys of a real server.

    python -m benchmarks.liveness.moving_cameras NUAA MSU

NUAA has the folders ClientRaw and ImposterRaw, and MSU the folders real and attack.
"""

import argparse
import contextlib
import itertools
import random
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.nuaa import frames_by_sitting
from benchmarks.tables import header, row
from faceward import Liveness, Reason
from faceward.demo.scratch_server import ScratchServer
from tools.testbed.data import MODELS

VISIT_FRAMES = 8
CALIBRATING_VISITS = 20
_ADVICE = (Reason.FACE_TOO_CLOSE, Reason.FACE_TOO_SMALL)
_door_numbers = itertools.count()


@contextlib.contextmanager
def new_door(server, collection):
    with server.client() as admin:
        secret = admin.create_key(f"door-{next(_door_numbers)}", "door").secret
    with server.client(collection, api_key=secret) as door:
        yield door


def enroll(server, collection, photos):
    """Each person from the first of their photos that is accepted."""
    with server.client(collection) as admin:
        admin.create_collection()
        for person, files in photos.items():
            admin.enroll(person, next(file for file in files if admin.quality(file).usable))


def share(flags):
    return f"{np.mean(flags):.2%} of {len(flags):,}"


def report(name, door, attacks, live):
    row(
        name,
        door,
        share([bool(result) for result in attacks]),
        f"{np.mean([result.liveness is Liveness.LIVE for result in attacks]):.2%}",
        share([r.liveness is Liveness.NOT_LIVE or r.reason in _ADVICE for r in live]),
    )


def nuaa(server, folder, every):
    live, attacks = (frames_by_sitting(folder / name) for name in ("ClientRaw", "ImposterRaw"))
    enroll(server, "nuaa", {person: sittings[0] for person, sittings in live.items()})

    def at_new_doors(doors, ask):
        """`doors` has the videos that each is shown."""
        results = []
        for videos in doors:
            with new_door(server, "nuaa") as door:
                results += [result for frames in videos for result in ask(door, frames)]
        return results

    def by_sitting(people):
        return [[video] for sittings in people.values() for video in sittings]

    def one_by_one(door, frames):
        return map(door.identify, frames[::every])

    def as_visits(door, frames):
        starts = range(0, len(frames) - VISIT_FRAMES + 1, VISIT_FRAMES * every)
        return (door.identify_visit(frames[start : start + VISIT_FRAMES]) for start in starts)

    for name, ask in (("frames", one_by_one), (f"visits of {VISIT_FRAMES} frames", as_visits)):
        results = (at_new_doors(by_sitting(people), ask) for people in (attacks, live))
        report(f"NUAA, {name}", "new for each sitting", *results)
    results = (at_new_doors(people.values(), one_by_one) for people in (attacks, live))
    report("NUAA, frames", "new for each person, and turned between sittings", *results)

    def shuffled(people):
        frames = [each for sittings in people.values() for s in sittings for each in s[::every]]
        return random.Random(0).sample(frames, min(len(frames), 1_000))

    with new_door(server, "nuaa") as door:
        of_live = [door.identify(file) for file in shuffled(live)]
        of_attacks = [door.identify(file) for file in shuffled(attacks)]
    report("NUAA, frames in random order", "moving", of_attacks, of_live)


def msu(server, folder, draws):
    live, attacks = {}, {}
    for kind, pictures in (("real", live), ("attack", attacks)):
        for file in sorted((folder / kind).glob("*.jpg")):
            pictures.setdefault(file.name.split("_")[1], []).append(file)
    enroll(server, "msu", live)

    def measure(groups):
        """Each group has a door: the people who calibrate it, and those measured at it."""
        of_attacks, of_live = [], []
        for calibrating, measured in groups:
            with new_door(server, "msu") as door:
                for person in calibrating:
                    door.identify(live[person][0])
                # Attacks first, so that they meet the threshold of those visits alone.
                of_attacks += [door.identify(f) for person in measured for f in attacks[person]]
                of_live += [door.identify(live[person][0]) for person in measured]
        return of_attacks, of_live

    report("MSU", "new", *measure(([], [person]) for person in live))
    orders = [random.Random(seed).sample(sorted(live), len(live)) for seed in range(draws)]
    groups = [(order[:CALIBRATING_VISITS], order[CALIBRATING_VISITS:]) for order in orders]
    report("MSU", f"after {CALIBRATING_VISITS} other people's visits", *measure(groups))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nuaa", type=Path)
    parser.add_argument("msu", type=Path)
    parser.add_argument("--every", type=int, default=10, help="take every Nth of NUAA's frames")
    parser.add_argument("--draws", type=int, default=20, help="splits of MSU's people")
    parser.add_argument("--only", choices=("nuaa", "msu"), help="measure one of the sets")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as home,
        ScratchServer(Path(home), models=MODELS, staleness_seconds=60) as server,
    ):
        header("Set", "Door", "Attacks that open it", "Attacks judged live", "Live people refused")
        if arguments.only != "nuaa":
            msu(server, arguments.msu, arguments.draws)
        if arguments.only != "msu":
            nuaa(server, arguments.nuaa, arguments.every)


if __name__ == "__main__":
    main()
