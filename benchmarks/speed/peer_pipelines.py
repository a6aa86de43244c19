"""What an engineer would build from OpenCV 5, or from InsightFace's models, to do a door's work.

Each decodes, detects, checks liveness with Faceward's two networks, aligns, embeds and searches.
"""

import math

import cv2
import numpy as np
import onnxruntime

from tools.testbed.data import MODELS, OTHER_MODELS, PEER

LIVENESS = {"minifasnet_v2.onnx": 2.7, "minifasnet_v1se.onnx": 4.0}  # with the scale of their view

assert cv2.__version__.startswith("5.")
cv2.setNumThreads(1)


class Pipeline:
    """A subclass has `dimension`, `open`, `detect` and `embed`."""

    def __init__(self, people):
        self.liveness = [(self.open(MODELS / name), scale) for name, scale in LIVENESS.items()]
        rows = np.random.default_rng(0).standard_normal((people, self.dimension), np.float32)
        self.gallery = rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def identify(self, photo, liveness):
        """The nearest row of the gallery and the liveness logits, or None if there is no face."""
        picture = cv2.imdecode(np.frombuffer(photo, np.uint8), cv2.IMREAD_COLOR)
        face = self.detect(picture)  # x, y, width, height and five landmarks
        if face is None:
            return None
        logits = [run(surroundings(picture, face, k)) for run, k in self.liveness if liveness]
        vector = self.embed(picture, face).ravel()
        return (self.gallery @ (vector / np.linalg.norm(vector))).argmax(), logits


def surroundings(picture, face, scale):
    """A liveness network's input: the scaled box, shrunk and shifted to stay in the picture."""
    size, corner, box = np.array(picture.shape[1::-1]), face[:2], face[2:4]
    extent = box * min(scale, *((size - 1) / box))
    left, top = np.clip(corner + (box - extent) / 2, 0, size - extent).astype(int)
    view = picture[top : top + int(extent[1]), left : left + int(extent[0])]
    return cv2.dnn.blobFromImage(view, size=(80, 80))


class TunedOpenCV(Pipeline):
    """Detects on a copy as small as Faceward's, and on a larger one only if that shows no face."""

    dimension = 128
    SIZES = ((160, 128), (512, 512))

    def __init__(self, people):
        super().__init__(people)
        self.detectors = {}  # one for each size, so that none is ever reshaped
        self.recognizer = cv2.FaceRecognizerSF.create(str(PEER / "sface.onnx"), "")

    def open(self, file):
        network = cv2.dnn.readNetFromONNX(str(file))

        def run(blob):
            network.setInput(blob)
            return network.forward()

        return run

    def detect(self, picture):
        for most in self.SIZES:
            factor = math.ceil(max(np.divide(picture.shape[1::-1], most)))
            small = cv2.resize(picture, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA)
            if (size := small.shape[1::-1]) not in self.detectors:
                file = str(PEER / "yunet.onnx")
                self.detectors[size] = cv2.FaceDetectorYN.create(file, "", size, 0.6)
            if (faces := self.detectors[size].detect(small)[1]) is not None:
                return max(faces, key=lambda face: face[2] * face[3]) * factor
        return None

    def embed(self, picture, face):
        return self.recognizer.feature(self.recognizer.alignCrop(picture, face))


class InsightFace(Pipeline):
    """SCRFD-500M at the library's default of 640×640, and `w600k_mbf`, in ONNX Runtime."""

    dimension = 512
    SIDE, STRIDES, ANCHORS = 640, (8, 16, 32), 2
    TEMPLATE = np.array([[38.3, 51.7], [73.5, 51.5], [56.0, 71.7], [41.5, 92.4], [70.7, 92.2]])

    def __init__(self, people):
        super().__init__(people)
        self.detector = self.open(OTHER_MODELS / "scrfd_500m_bnkps.onnx")
        self.embedder = self.open(OTHER_MODELS / "w600k_mbf.onnx")

    def open(self, file):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        session = onnxruntime.InferenceSession(file, options)
        name = session.get_inputs()[0].name
        return lambda blob: session.run(None, {name: blob})

    def detect(self, picture):
        """Takes the surest face, which spares it the library's suppression of overlapping boxes."""
        factor = max(picture.shape) / self.SIDE
        small = cv2.resize(picture, None, None, 1 / factor, 1 / factor)
        canvas = np.zeros((self.SIDE, self.SIDE, 3), np.uint8)
        canvas[: small.shape[0], : small.shape[1]] = small
        outputs = self.detector(cv2.dnn.blobFromImage(canvas, 1 / 128, None, (127.5,) * 3, True))
        level = max(range(3), key=lambda level: outputs[level].max())
        scores, boxes, landmarks = (output[0] for output in outputs[level::3])
        if scores[best := scores.argmax(), 0] < 0.5:
            return None
        stride = self.STRIDES[level]
        cell = np.array(divmod(best // self.ANCHORS, self.SIDE // stride)[::-1])
        before, after = boxes[best].reshape(2, 2)
        points = cell + landmarks[best].reshape(5, 2)
        return np.concatenate([cell - before, before + after, points.ravel()]) * stride * factor

    def embed(self, picture, face):
        matrix, _ = cv2.estimateAffinePartial2D(
            face[4:].reshape(5, 2), self.TEMPLATE, method=cv2.LMEDS
        )
        crop = cv2.warpAffine(picture, matrix, (112, 112))
        return self.embedder(cv2.dnn.blobFromImage(crop, 1 / 127.5, None, (127.5,) * 3, True))[0]
