"""Times a default server, from JPEG to decision over gRPC, against OpenCV 5 in process.

    python -m benchmarks.door [FACES] [--people N]

Both sides take turns on the same pictures and cores; our clients run on those cores too. A ratio
is the median over the rounds, with the lowest and highest. Faceward computes in int8 and float32
on every CPU, so these are also its figures without bf16.
"""

import argparse
import itertools
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import scenes
from benchmarks.peer import Peer
from benchmarks.tables import CORES, bounded, bounds_header, header, in_turns, ratio, row, timed
from faceward.client import Applicant, Decision
from faceward.demo.scratch_server import ScratchServer
from tools.testbed.data import MODELS, SHARED

ROUNDS = 5
DOORS = 8
PROBES = 100


def split(faces, count):
    """`count` photos to enroll, by person; probes of those people; and other people's photos."""
    people, probes, others = defaultdict(list), [], []
    for folder in sorted(path for path in (faces / "lfw_dev").iterdir() if path.is_dir()):
        photos = [path.read_bytes() for path in sorted(folder.glob("*.jpg"))]
        if len(photos) > 2 and len(probes) < PROBES:
            probes.append(photos.pop())
        else:
            others += photos
        people[folder.name] = photos[:count]
        if (count := count - len(people[folder.name])) == 0:
            break
    return [Applicant(*person) for person in people.items()], probes, others


def report(work, unit, ours, theirs, target="", against="OpenCV 5"):
    faster = ratio(theirs, ours) if unit == "ms" else ratio(ours, theirs)
    own, peers = (f"{np.median(side):,.1f} {unit}" for side in (ours, theirs))
    row(work, own, against, peers, faster, target)


def enroll(client, people):
    """Returns the number of people refused."""
    return sum(bool(outcome.reason) for outcome in client.enroll_many(people))


def enrollment(client, peer, people):
    ours, theirs, total = [], [], 0
    for part in (people[first::ROUNDS] for first in range(ROUNDS)):
        photos = [photo for person in part for photo in person.photos]
        ours.append(len(photos) / timed(enroll, client, part))
        theirs.append(peer.rate(photos[:300]))
        total += len(photos)
    report(f"Batch enrollment, {total:,} photos", "a second", ours, theirs, "1.5×")


def latency(client, peer, work, photos, target, scaled=True):
    # A refusal costs less than a decision, so only pictures that get one are timed.
    photos = [each for each in photos if client.identify(each).decision is not Decision.UNUSABLE]

    def median_ms(seconds):
        return lambda: 1e3 * np.median([seconds(photo) for photo in photos])

    sides = [lambda photo: timed(client.identify, photo), peer.latency]
    sides += [lambda photo: peer.latency(photo, scaled=True)] * scaled
    ours, theirs, *reduced = in_turns(ROUNDS, *map(median_ms, sides))
    report(work, "ms", ours, theirs, target)
    for times in reduced:
        report(work, "ms", ours, times, against="OpenCV 5, scaled down")


def throughput(client, peer, probes):
    photos = probes * CORES
    with ThreadPoolExecutor(DOORS) as doors:
        ours, theirs = in_turns(
            ROUNDS,
            lambda: len(photos) / timed(lambda: list(doors.map(client.identify, photos))),
            lambda: peer.rate(photos),
        )
    report(f"{DOORS} doors on {CORES} cores", "a second", ours, theirs, "2×")


def knock(client, probes, go_on):
    """The 99th percentile at a door that leaves the server idle half of the time."""
    times = []
    for photo in itertools.takewhile(lambda _: go_on(len(times)), itertools.cycle(probes)):
        times.append(timed(client.identify, photo))
        time.sleep(0.01)
    return np.percentile(times, 99)


def during_a_batch(server, client, probes, people):
    idle = knock(client, probes, lambda calls: calls < 500)
    with server.client() as enroller, ThreadPoolExecutor(1) as background:
        batch = background.submit(enroll, enroller, people)
        busy = knock(client, probes, lambda _: not batch.done())
        batch.result()
    return "A door's 99th percentile during a batch", busy, "idle", idle, "3×"


def after_a_start(server, photo):
    firsts, hundredths = [], []
    for _ in range(3):
        server.stop()
        with server.start().client() as client:
            client.get_collection()  # connects
            times = [timed(client.identify, photo) for _ in range(105)]
        firsts.append(times[0])
        hundredths.append(np.median(times[-11:]))
    return "The first Identify", firsts, "the hundredth", hundredths, "2×"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    parser.add_argument("--people", type=int, default=5_000)
    arguments = parser.parse_args()
    people, probes, others = split(arguments.faces, arguments.people)
    # LFW has too few people, so mirror images under IDs of their own fill the gallery.
    doubles = [
        Applicant(f"double-{number}", [scenes.mirrored(photo)], override_guards=True)
        for number, photo in enumerate(others[: arguments.people - len(people)])
    ]
    header("Work", "Faceward", "Peer", "Its figure", "Times as fast", "Target")
    with (
        tempfile.TemporaryDirectory() as home,
        ScratchServer(Path(home), models=MODELS) as server,
        server.client() as client,
        Peer(1, arguments.people) as one,
        Peer(CORES, arguments.people) as many,
    ):
        many.rate(probes)
        enrollment(client, many, people)
        bounds = [during_a_batch(server, client, probes, doubles)]
        client.wait_until_settled()
        latency(client, one, "250×250", probes[:40], "2×")
        for (name, size), count, target in zip(
            scenes.SIZES.items(), (30, 10, 3), ("3×", "5×", "5×"), strict=True
        ):
            latency(
                client, one, name, [scenes.scene(each, size) for each in probes[:count]], target
            )
        far = [scenes.scene(each, (1920, 1080), face_width=80) for each in probes[:10]]
        latency(client, one, "1920×1080, an 80-pixel face", far, "5×", scaled=False)
        throughput(client, many, probes)
        bounds.append(after_a_start(server, probes[0]))
    bounds_header()
    for cells in bounds:
        bounded(*cells)


if __name__ == "__main__":
    main()
