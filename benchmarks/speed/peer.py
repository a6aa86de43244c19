"""Runs a peer's pipeline in processes of its own, each with one thread, which time themselves.

The tests need OpenCV 4, so OpenCV 5 is installed under .cache/ and only these processes load it.
"""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from tools.testbed.data import MODELS, PEER

REQUIREMENT = "opencv-python-headless>=5,<6"

pipeline = None  # of this process, if it is one of the peer's


def install():
    """OpenCV 5, and YuNet and SFace with their weights expanded to float32."""
    import onnx

    from faceward.inference.store import SFACE, YUNET, ModelStore
    from faceward.inference.weights import expand

    if not (PEER / "cv2").exists():
        options = ["--quiet", "--no-deps", "--only-binary=:all:", "--target", PEER]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, REQUIREMENT], check=True)
    models = ModelStore(MODELS)
    onnx.save(expand(models.path(YUNET)), PEER / "yunet.onnx")
    onnx.save(expand(models.path(SFACE)), PEER / "sface.onnx")


def start(name, people):
    global pipeline
    sys.path.insert(0, str(PEER))
    os.environ["OPENCV_LOG_LEVEL"] = "ERROR"
    from threadpoolctl import threadpool_limits

    from benchmarks.speed import peer_pipelines

    threadpool_limits(1)
    pipeline = getattr(peer_pipelines, name)(people)


def identify(photo, liveness=True):
    """The seconds that it took, or None if the peer saw no face and so stopped early."""
    began = time.perf_counter()
    answer = pipeline.identify(photo, liveness)
    return None if answer is None else time.perf_counter() - began


class Peer:
    """`name` is that of a class in `peer_pipelines`. Its gallery has one row for each person."""

    def __init__(self, name, people, processes=1):
        install()
        context = multiprocessing.get_context("spawn")
        self.pool = ProcessPoolExecutor(processes, context, start, [name, people])

    def latency(self, photo):
        return self.pool.submit(identify, photo).result()

    def rate(self, photos, liveness=True):
        """Photos a second, over all processes."""
        began = time.perf_counter()
        list(self.pool.map(identify, photos, [liveness] * len(photos), chunksize=5))
        return len(photos) / (time.perf_counter() - began)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.pool.shutdown(cancel_futures=True)
