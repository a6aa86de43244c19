"""The peer: OpenCV 5's face pipeline on the same models, with their weights expanded to float32.

The tests need OpenCV 4, so OpenCV 5 is installed under .cache/ and runs in processes of its own.
Each has one thread, and times itself.
"""

import math
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from tools.testbed.data import MODELS, ROOT

HOME = ROOT / ".cache" / "peer"
REQUIREMENT = "opencv-python-headless>=5,<6"
GLANCE = (160, 128)  # the size at which Faceward first looks for a face

pipeline = None  # of this process, if it is one of the peer's


def install():
    import onnx

    from faceward.inference.store import SFACE, YUNET, ModelStore
    from faceward.inference.weights import expand

    if not (HOME / "cv2").exists():
        options = ["--quiet", "--no-deps", "--only-binary=:all:", "--target", HOME]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, REQUIREMENT], check=True)
    models = ModelStore(MODELS)
    onnx.save(expand(models.path(YUNET)), HOME / "yunet.onnx")
    onnx.save(expand(models.path(SFACE)), HOME / "sface.onnx")


class Pipeline:
    def __init__(self, people):
        sys.path.insert(0, str(HOME))
        os.environ["OPENCV_LOG_LEVEL"] = "ERROR"
        import cv2
        from threadpoolctl import threadpool_limits

        assert cv2.__version__.startswith("5.")
        cv2.setNumThreads(1)
        threadpool_limits(1)
        self.cv2 = cv2
        self.detectors = {}  # one a size, so that none is ever reshaped
        self.recognizer = cv2.FaceRecognizerSF.create(str(HOME / "sface.onnx"), "")
        self.gallery = np.random.default_rng(0).standard_normal((people, 128), np.float32)

    def identify(self, photo, scaled):
        """The nearest row of the gallery, or None if there is no face."""
        cv2 = self.cv2
        picture = small = cv2.imdecode(np.frombuffer(photo, np.uint8), cv2.IMREAD_COLOR)
        factor = math.ceil(max(np.divide(picture.shape[1::-1], GLANCE))) if scaled else 1
        if factor > 1:
            small = cv2.resize(picture, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA)
        if (size := small.shape[1::-1]) not in self.detectors:
            self.detectors[size] = cv2.FaceDetectorYN.create(
                str(HOME / "yunet.onnx"), "", size, 0.6
            )
        faces = self.detectors[size].detect(small)[1]
        if faces is None:
            return None
        face = max(faces, key=lambda face: face[2] * face[3]) * factor
        vector = self.recognizer.feature(self.recognizer.alignCrop(picture, face))[0]
        return (self.gallery @ (vector / np.linalg.norm(vector))).argmax()


def start(people):
    global pipeline
    pipeline = Pipeline(people)


def seconds(photo, scaled=False):
    began = time.perf_counter()
    pipeline.identify(photo, scaled)
    return time.perf_counter() - began


class Peer:
    def __init__(self, processes, people):
        install()
        context = multiprocessing.get_context("spawn")
        self.pool = ProcessPoolExecutor(processes, context, start, [people])

    def latency(self, photo, scaled=False):
        return self.pool.submit(seconds, photo, scaled).result()

    def rate(self, photos):
        """Photos a second, over all processes."""
        began = time.perf_counter()
        list(self.pool.map(seconds, photos, chunksize=5))
        return len(photos) / (time.perf_counter() - began)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.pool.shutdown(cancel_futures=True)
