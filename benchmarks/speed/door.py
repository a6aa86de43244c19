"""Times a default server and door key, from JPEG to decision over gRPC, against two peers.

    python -m benchmarks.speed.door [FACES] [--people N] [--rounds N]

The peers run in process: OpenCV 5 detecting on a small copy, and InsightFace's pipeline in ONNX
Runtime. Both sides check liveness with the same two networks. A frame is timed only if Faceward
answers MATCH and LIVE and the peer finds its face, so each side does all of its work.

The sides take turns on the same frames. For single calls the server, its client and the peer are
all held to one core; for rates each side has all cores, which our clients share. Each frame has a
door of its own, which knows its view. A ratio is the median over the rounds, with the lowest and
highest.
"""

import argparse
import contextlib
import itertools
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import scenes
from benchmarks.speed.lock import lock_seconds
from benchmarks.speed.peer import Peer
from benchmarks.tables import (
    CORES,
    compared,
    comparisons_header,
    duration,
    header,
    in_turns,
    one_core,
    ratio,
    row,
    timed,
)
from faceward import FacewardError
from faceward.client import Applicant, Liveness
from faceward.demo.scratch_server import ScratchServer
from tools.testbed.data import MODELS, SHARED

DOORS = 8
PROBES = 100
ARCFACE_PEOPLE = 200
OPENCV = "Tuned OpenCV 5"

FRAMES = (  # the size, the face's width if it is not the usual one, and how many
    ((250, 250), None, 20),
    ((640, 480), None, 20),
    ((1920, 1080), None, 10),
    ((1920, 1080), 80, 5),
)


def split(faces, count):
    """`count` people with up to two photos each, and a further photo of the first few.

    Those few come first.
    """
    probed, others, probes = [], [], []
    for folder in sorted(path for path in (faces / "lfw_dev").iterdir() if path.is_dir()):
        files = sorted(folder.glob("*.jpg"))
        if len(files) > 2 and len(probes) < PROBES:
            probed.append(Applicant(folder.name, [file.read_bytes() for file in files[:2]]))
            probes.append(files[-1].read_bytes())
        elif len(others) < count - PROBES:
            others.append(Applicant(folder.name, [files[0].read_bytes()]))
    return probed + others, probes


def report(work, unit, ours, theirs, against=OPENCV):
    faster = ratio(theirs, ours) if unit == "ms" else ratio(ours, theirs)
    own, peers = (f"{np.median(side):,.1f} {unit}" for side in (ours, theirs))
    row(work, own, against, peers, faster)


def enroll(client, people):
    """Returns the number of people refused."""
    return sum(bool(outcome.reason) for outcome in client.enroll_many(people))


def enrollment(client, peer, people, rounds):
    ours, theirs = [], []
    for part in (people[first::rounds] for first in range(rounds)):
        photos = [photo for person in part for photo in person.photos]
        ours.append(len(photos) / timed(enroll, client, part))
        theirs.append(peer.rate(photos[:100], liveness=False))
    report(f"Batch enrollment, {CORES} cores", "a second", ours, theirs)


class Door:
    """A camera with a key of its own, whose view is that of the one frame that it sends."""

    def __init__(self, server, frame, collection="default"):
        self.name, self.frame = f"door-{time.time_ns()}", frame
        with server.client() as admin:
            secret = admin.create_key(self.name, "door").secret
            self.has_view = False
            with contextlib.suppress(FacewardError):  # People hide too much of some photos.
                self.has_view = bool(admin.set_door_view(self.name, frame))
        self.client = server.client(collection, api_key=secret)

    def opens(self):
        result = self.client.identify(self.frame)
        return bool(result) and result.liveness is Liveness.LIVE


def doors_that_open(server, peer, probes, size, face_width, count, collection="default"):
    frames = (scenes.door_frame(photo, size, face_width) for photo in probes)
    doors = (Door(server, frame, collection) for frame in frames if peer.latency(frame))
    chosen = list(itertools.islice((d for d in doors if d.has_view and d.opens()), count))
    assert len(chosen) == count, f"only {len(chosen)} frames of {size} go the whole way"
    return chosen


def latency(doors, peer, rounds):
    """Each side's median in each round, in ms."""

    def ours():
        # A door's liveness threshold follows its visitors, and may come to refuse a frame.
        calls = ((time.perf_counter(), door.opens(), time.perf_counter()) for door in doors)
        return 1e3 * np.median([end - start for start, opened, end in calls if opened])

    return in_turns(rounds, ours, lambda: 1e3 * np.median([peer.latency(d.frame) for d in doors]))


def throughput(doors, peer, rounds):
    calls = doors * 5 * CORES
    with ThreadPoolExecutor(DOORS) as threads:
        ours, theirs = in_turns(
            rounds,
            lambda: len(calls) / timed(lambda: list(threads.map(Door.opens, calls))),
            lambda: peer.rate([door.frame for door in calls]),
        )
    report(f"{DOORS} doors at once, 640×480, {CORES} cores", "a second", ours, theirs)


def lock_per_call(server, doors, calls=1_000):
    """In seconds. It includes the server's background work meanwhile, such as writing events."""
    turns = list(itertools.islice(itertools.cycle(doors), calls))
    return lock_seconds(server.process.pid, lambda: list(map(Door.opens, turns))).total() / calls


def slowest_calls(doors, go_on):
    """The 99th percentile at doors that leave the server idle half of the time."""
    times = []
    for door in itertools.takewhile(lambda _: go_on(len(times)), itertools.cycle(doors)):
        times.append(timed(door.opens))
        time.sleep(0.01)
    return np.percentile(times, 99)


def during_a_batch(server, doors, people):
    idle = slowest_calls(doors, lambda calls: calls < 200)
    # Mirror images under IDs of their own, in a collection of their own.
    doubles = [Applicant(each.person_id, [scenes.mirrored(each.photos[0])]) for each in people]
    with server.client("batch") as admin, ThreadPoolExecutor(1) as background:
        admin.create_collection()
        batch = background.submit(enroll, admin, doubles)
        busy = slowest_calls(doors, lambda _: not batch.done())
        batch.result()
    return "A door's 99th percentile during a batch", busy, "idle", idle


def after_a_start(server, door):
    server.stop()
    server.start()
    door.client.is_ready(wait=30)
    door.client.get_own_key()  # connects
    times = [timed(door.opens) for _ in range(105)]
    return "The first Identify", times[0], "the hundredth", np.median(times[-11:])


def on_one_core(server, people, probes, rounds):
    with Peer("TunedOpenCV", len(people)) as peer:
        for size, face_width, count in FRAMES:
            work = "{}×{}".format(*size) + (f", an {face_width}-pixel face" if face_width else "")
            doors = doors_that_open(server, peer, probes, size, face_width, count)
            report(work, "ms", *latency(doors, peer, rounds))
            if size == (640, 480):  # A view costs a doubtful frame a second run of the networks.
                with server.client() as admin:
                    for door in doors:
                        admin.set_door_moving(door.name)
                report(f"{work}, a camera that moves", "ms", *latency(doors, peer, rounds))
    with server.client("arcface") as admin, Peer("InsightFace", ARCFACE_PEOPLE) as peer:
        admin.create_collection(space="arcface", accept_license=True)
        enroll(admin, people[:ARCFACE_PEOPLE])
        admin.wait_until_settled()
        doors = doors_that_open(server, peer, probes, (640, 480), None, 20, "arcface")
        times = latency(doors, peer, rounds)
    report("`arcface`, 640×480", "ms", *times, "InsightFace in ONNX Runtime")


def on_all_cores(server, people, probes, rounds):
    """Enrolls the people, and returns the cells of the rows that compare Faceward with itself."""
    with server.client() as admin, Peer("TunedOpenCV", len(people), CORES) as peer:
        peer.rate(probes)
        enrollment(admin, peer, people, rounds)
        admin.wait_until_settled()
        doors = doors_that_open(server, peer, probes, (640, 480), None, 20)
        throughput(doors, peer, rounds)
        report("640×480, with a spare core for Faceward", "ms", *latency(doors, peer, rounds))
    row("Python's lock, held for each call", duration(lock_per_call(server, doors)), "", "", "")
    return during_a_batch(server, doors, people[:500]), after_a_start(server, doors[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    parser.add_argument("--people", type=int, default=1_000)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    work = *split(arguments.faces, arguments.people), arguments.rounds
    header("Work", "Faceward", "Peer", "Its figure", "Times as fast")
    with tempfile.TemporaryDirectory() as home:
        with ScratchServer(Path(home), models=MODELS) as server:
            comparisons = on_all_cores(server, *work)
        with one_core(), ScratchServer(Path(home), models=MODELS) as server:
            on_one_core(server, *work)
    comparisons_header()
    for cells in comparisons:
        compared(*cells)


if __name__ == "__main__":
    main()
