"""The watcher and the server together, on 1080p H.264 clips that are composed from LFW photos.

python -m benchmarks.watch.passages [--passages 100] [--clips FOLDER]
"""

import argparse
import itertools
import multiprocessing
import os
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import numpy as np

from benchmarks import tables
from benchmarks.speed import peer
from benchmarks.watch import watch_scenes
from faceward import Applicant
from faceward.batch.folders import people_in
from faceward.demo.scratch_server import ScratchServer
from faceward.inference.store import ModelStore
from faceward.watch.door_client import DoorClient
from faceward.watch.faces import FaceFinder
from faceward.watch.metrics import DoorMetrics
from faceward.watch.reporter import Reporter
from faceward.watch.video_file import VideoFile
from faceward.watch.watcher import Watcher
from faceward.watch.zone import Zone
from tools.testbed import clips
from tools.testbed.data import MODELS, PEER, SHARED
from tools.testbed.service import metric

ZONE = Zone(min_face=60)
ENROLLED = 200
EMPTY_SECONDS = 15


class Site:
    """A server with two doors: `checked` has the liveness check, and `plain` has not."""

    def __init__(self, server, photos):
        self.server = server
        self.finder = FaceFinder(ModelStore(MODELS))
        with server.client() as admin:
            list(admin.enroll_many(Applicant(person, files) for person, files in photos.items()))
            self.keys = {
                name: admin.create_key(name, "door", liveness=name == "checked").secret
                for name in ("plain", "checked")
            }

    def cpu(self):
        return time.process_time() + metric(self.server, "process_cpu_seconds_total")

    def watch(self, clip, door="plain"):
        """The decisions, and the CPU seconds of the watcher and the server."""
        rows, decoded = [], {}

        def frames():
            for frame in VideoFile(clip, 0, DoorMetrics()).frames():
                decoded[round(frame.time, 3)] = time.perf_counter()
                yield frame

        def emit(row, _):
            rows.append(row | {"work": time.perf_counter() - decoded[row["video_seconds"]]})

        reporter = Reporter(door, emit, None, DoorMetrics())
        with DoorClient(self.server.target, api_key=self.keys[door]) as client:
            watcher = Watcher(self.finder, ZONE, client, reporter, DoorMetrics())
            began = self.cpu()
            watcher.run(frames())
            return rows, self.cpu() - began


def decoding_cpu(clip):
    began = time.process_time()
    with av.open(str(clip)) as container:
        for _ in container.decode(video=0):
            pass
    return time.process_time() - began


def opencv_cpu_per_frame(clip):
    """OpenCV 5's loop as its tutorial has it, on a sample of the frames and without decoding."""
    sys.path.insert(0, str(PEER))
    os.environ["OPENCV_LOG_LEVEL"] = "ERROR"
    import cv2

    cv2.setNumThreads(1)
    detector = cv2.FaceDetectorYN.create(str(PEER / "yunet.onnx"), "", watch_scenes.SIZE)
    recognizer = cv2.FaceRecognizerSF.create(str(PEER / "sface.onnx"), "")
    gallery, times = np.ones((ENROLLED, 128), np.float32), []
    with av.open(str(clip)) as container:
        for frame in itertools.islice(container.decode(video=0), 0, 450, 11):
            began = time.process_time()
            picture = frame.to_ndarray(format="bgr24")
            faces = detector.detect(picture)[1]
            for face in () if faces is None else faces:
                (gallery @ recognizer.feature(recognizer.alignCrop(picture, face))[0]).argmax()
            times.append(time.process_time() - began)
    return np.mean(times[1:])


def opencv_cpu(clip, seconds):
    peer.install()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(opencv_cpu_per_frame, clip).result() * seconds * clips.RATE


def first_usable(walk, others):
    """When the face first is large enough, inside the picture, and hidden by nobody."""
    start, end = np.ceil(np.multiply([walk.path[0][0], walk.path[-1][0]], clips.RATE))
    for seconds in np.arange(start, end) / clips.RATE:
        x, _, width = walk.at(seconds) or (0, 0, 0)
        nearer = [p for other in others if (p := other.at(seconds)) and p[2] > width]
        if width >= ZONE.min_face and all(abs(x - p[0]) > 0.8 * p[2] + width / 2 for p in nearer):
            return seconds
    return np.nan


def report_decisions(rows, walks):
    subjects = [watch_scenes.subject(row, walks) for row in rows]
    counts = Counter(map(id, subjects))
    matches = [(row, walk) for row, walk in zip(rows, subjects, strict=True) if row["person_id"]]
    waits = [row["video_seconds"] - first_usable(walk, walks) for row, walk in matches]
    enrolled = sum(walk.person_id is not None for walk in walks)
    tables.header(f"{len(walks)} passages, a third overlapping", "Result")
    tables.row("Exactly one decision", sum(count == 1 for count in counts.values()))
    tables.row("The wrong person", sum(row["person_id"] != w.person_id for row, w in matches))
    tables.row("Enrolled people matched", f"{len(matches)} of {enrolled}")
    middle, high = np.nanpercentile(waits, [50, 90])
    tables.row(
        "From the first usable frame to the deciding one", f"{middle:.2f} s, 90% {high:.2f} s"
    )
    work = [row["work"] for row, _ in matches]
    tables.row("From there to the MATCH, median", tables.duration(work))


def clip_of(walks, seconds, bitrate, folder):
    """Making one takes longer than the measurement, so one that is there is used again."""
    file = folder / f"{len(walks)}-{bitrate}.mp4"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        pictures = clips.pictures(walks, seconds, watch_scenes.SIZE)
        clips.write_clip(folder / "part.mp4", pictures, watch_scenes.SIZE, b=bitrate).rename(file)
    return file


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    parser.add_argument("--passages", type=int, default=100)
    parser.add_argument("--bitrate", default="4M", help="of the clips, which sets decoding's cost")
    parser.add_argument("--clips", type=Path, help="a folder that keeps them for the next run")
    args = parser.parse_args()

    people = [
        (name, files)
        for name, files in people_in(args.faces / "lfw_dev").items()
        if len(files) >= 3
    ]
    strangers = args.passages // 4
    cast = [(name, files[2]) for name, files in people[: args.passages - strangers]]
    cast += [(None, files[0]) for _, files in people[ENROLLED:][:strangers]]
    np.random.default_rng(0).shuffle(cast)
    walks = watch_scenes.walks(cast)
    seconds = max(walk.path[-1][0] for walk in walks) + 1

    with (
        tempfile.TemporaryDirectory() as folder,
        ScratchServer(Path(folder, "home"), models=MODELS, staleness_seconds=60) as server,
    ):
        site = Site(server, {name: files[:2] for name, files in people[:ENROLLED]})
        empty, busy = (
            clip_of(shown, length, args.bitrate, args.clips or Path(folder))
            for shown, length in (([], EMPTY_SECONDS), (walks, seconds))
        )
        ours, base = tables.in_turns(3, lambda: site.watch(empty)[1], lambda: decoding_cpu(empty))
        tables.comparisons_header()
        tables.compared("CPU, empty scene", ours, "Decoding alone", base)
        rows, plain = site.watch(busy)
        base = decoding_cpu(busy)
        # Press photos often fail the liveness check, so more visits run to their end.
        _, checked = site.watch(busy, "checked")
        tables.compared("CPU, people passing, liveness off", plain, "Decoding alone", base)
        tables.compared("CPU, people passing", checked, "Decoding alone", base)
        opencv = base + opencv_cpu(busy, seconds)
        tables.compared("The same", checked, "OpenCV on each frame", opencv)
        report_decisions(rows, walks)


if __name__ == "__main__":
    main()
