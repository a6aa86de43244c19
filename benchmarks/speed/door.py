"""Times a default server and door key, from JPEG to decision over gRPC, against two peers.

    python -m benchmarks.speed.door [FACES] [--people N] [--rounds N]

The peers run in process: OpenCV 5 detecting on a small copy, and InsightFace's pipeline in ONNX
Runtime. Both sides check liveness with the same two networks. A frame is timed only if Faceward
answers MATCH and LIVE and the peer finds its face, so each side does all of its work.

The sides take turns on the same frames and cores, and our clients run on those cores too. A ratio
is the median over the rounds, with the lowest and highest.
"""

import argparse
import itertools
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import scenes
from benchmarks.speed.lock import lock_seconds
from benchmarks.speed.peer import Peer
from benchmarks.speed.sites import median_time
from benchmarks.tables import CORES, bounded, bounds_header, header, in_turns, ratio, row, timed
from faceward.client import Applicant, Liveness
from faceward.demo.scratch_server import ScratchServer
from tools.testbed.data import MODELS, SHARED

DOORS = 8
PROBES = 100
ARCFACE_PEOPLE = 200
OPENCV = "Tuned OpenCV 5"

FRAMES = (  # the size, the face's width if it is not the usual one, how many, and the target
    ((250, 250), None, 20, "3×"),
    ((640, 480), None, 20, "3×"),
    ((1920, 1080), None, 10, "2×"),
    ((1920, 1080), 80, 5, ""),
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


def report(work, unit, ours, theirs, target="", against=OPENCV):
    faster = ratio(theirs, ours) if unit == "ms" else ratio(ours, theirs)
    own, peers = (f"{np.median(side):,.1f} {unit}" for side in (ours, theirs))
    row(work, own, against, peers, faster, target)


def enroll(client, people):
    """Returns the number of people refused."""
    return sum(bool(outcome.reason) for outcome in client.enroll_many(people))


def enrollment(client, peer, people, rounds):
    ours, theirs = [], []
    for part in (people[first::rounds] for first in range(rounds)):
        photos = [photo for person in part for photo in person.photos]
        ours.append(len(photos) / timed(enroll, client, part))
        theirs.append(peer.rate(photos[:100], liveness=False))
    report(f"Batch enrollment of {len(people):,} people", "a second", ours, theirs, "1.5×")


def opens(door, frame):
    result = door.identify(frame)
    return bool(result) and result.liveness is Liveness.LIVE


def whole_path_frames(door, peer, probes, size, face_width, count):
    frames = (scenes.door_frame(photo, size, face_width) for photo in probes)
    usable = (frame for frame in frames if opens(door, frame) and peer.latency(frame))
    chosen = list(itertools.islice(usable, count))
    assert len(chosen) == count, f"only {len(chosen)} frames of {size} go the whole way"
    return chosen


def latency(door, peer, frames, rounds):
    """Each side's median in each round, in ms."""

    def ours():
        # The door's liveness threshold follows its visitors, and may come to refuse a frame.
        calls = ((time.perf_counter(), opens(door, f), time.perf_counter()) for f in frames)
        return 1e3 * np.median([end - start for start, opened, end in calls if opened])

    return in_turns(rounds, ours, lambda: 1e3 * np.median([peer.latency(f) for f in frames]))


def cost_of_liveness(server, door, frames, rounds):
    with new_door(server, liveness=False) as unchecked:
        on, off = in_turns(
            rounds, *(partial(median_time, each.identify, frames) for each in (door, unchecked))
        )
    return np.median(on - off)


def throughput(door, peer, frames, rounds):
    frames = frames * 5 * CORES
    with ThreadPoolExecutor(DOORS) as doors:
        ours, theirs = in_turns(
            rounds,
            lambda: len(frames) / timed(lambda: list(doors.map(door.identify, frames))),
            lambda: peer.rate(frames),
        )
    report(f"{DOORS} doors on {CORES} cores, 640×480", "a second", ours, theirs, "2×")


def lock_per_call(server, door, frames, calls=1_000):
    """In seconds. It includes the server's background work meanwhile, such as writing events."""
    frames = list(itertools.islice(itertools.cycle(frames), calls))
    stacks = lock_seconds(server.process.pid, lambda: list(map(door.identify, frames)))
    return stacks.total() / calls


def slowest_calls(door, frames, go_on):
    """The 99th percentile at a door that leaves the server idle half of the time."""
    times = []
    for frame in itertools.takewhile(lambda _: go_on(len(times)), itertools.cycle(frames)):
        times.append(timed(door.identify, frame))
        time.sleep(0.01)
    return np.percentile(times, 99)


def during_a_batch(admin, door, frames, people):
    idle = slowest_calls(door, frames, lambda calls: calls < 200)
    # Mirror images under IDs of their own, in a collection of their own.
    doubles = [Applicant(each.person_id, [scenes.mirrored(each.photos[0])]) for each in people]
    with ThreadPoolExecutor(1) as background:
        batch = background.submit(enroll, admin, doubles)
        busy = slowest_calls(door, frames, lambda _: not batch.done())
        batch.result()
    return "A door's 99th percentile during a batch", busy, "idle", idle, "3×"


def after_a_start(server, frame):
    with server.client() as admin:
        secret = admin.create_key("restarted", "door").secret
    server.stop()
    with server.start().client(api_key=secret) as door:
        door.get_own_key()  # connects
        times = [timed(door.identify, frame) for _ in range(105)]
    return "The first Identify", times[0], "the hundredth", np.median(times[-11:]), "2×"


def new_door(server, collection="default", **settings):
    """A client with a door key of its own, as each camera has."""
    with server.client() as admin:
        secret = admin.create_key(f"door-{time.time_ns()}", "door", **settings).secret
    return server.client(collection, api_key=secret)


def against_opencv(server, admin, people, probes, rounds):
    """Returns the frames of 640×480."""
    with Peer("TunedOpenCV", len(people)) as one, Peer("TunedOpenCV", len(people), CORES) as many:
        many.rate(probes)
        enrollment(admin, many, people, rounds)
        admin.wait_until_settled()
        used = {}
        for size, face_width, count, target in FRAMES:
            work = "{}×{}".format(*size) + (f", an {face_width}-pixel face" if face_width else "")
            with new_door(server) as door:
                used[size] = whole_path_frames(door, one, probes, size, face_width, count)
                report(work, "ms", *latency(door, one, used[size], rounds), target)
        with new_door(server) as door:
            throughput(door, many, used[640, 480], rounds)
    return used[640, 480]


def against_insightface(server, people, probes, rounds):
    with (
        server.client("arcface") as admin,
        new_door(server, "arcface") as door,
        Peer("InsightFace", len(people)) as peer,
    ):
        admin.create_collection(space="arcface", accept_license=True)
        enroll(admin, people)
        admin.wait_until_settled()
        frames = whole_path_frames(door, peer, probes, (640, 480), None, 20)
        times = latency(door, peer, frames, rounds)
    report("`arcface`, 640×480", "ms", *times, "2.5×", "InsightFace in ONNX Runtime")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    parser.add_argument("--people", type=int, default=1_000)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    people, probes = split(arguments.faces, arguments.people)
    header("Work", "Faceward", "Peer", "Its figure", "Times as fast", "Target")
    with (
        tempfile.TemporaryDirectory() as home,
        ScratchServer(Path(home), models=MODELS) as server,
        server.client() as admin,
        server.client("batch") as enroller,
    ):
        frames = against_opencv(server, admin, people, probes, arguments.rounds)
        against_insightface(server, people[:ARCFACE_PEOPLE], probes, arguments.rounds)
        with new_door(server) as door:
            liveness = cost_of_liveness(server, door, frames, arguments.rounds)
            lock = lock_per_call(server, door, frames)
            enroller.create_collection()
            bounds = [during_a_batch(enroller, door, frames, people[:500])]
        bounds.append(after_a_start(server, frames[0]))
    bounds_header()
    for cells in bounds:
        bounded(*cells)
    row("The liveness check adds", f"{liveness * 1e3:.2f} ms", "", "", "", "1.5 ms")
    row("Python's lock, held for each door call", f"{lock * 1e3:.2f} ms", "", "", "", "0.8 ms")


if __name__ == "__main__":
    main()
