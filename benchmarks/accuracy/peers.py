"""The peers' pipelines, each from a file to a unit-length embedding, or None without a face.

Both are on their best footing: a low detection bar, the central face, and no quality check.
"""

import cv2
import numpy as np

from faceward.inference.store import SFACE, YUNET, ModelStore
from faceward.scoring.templates import unit
from faceward.vision.align import CROP_SIDE, LANDMARKS
from tools.testbed.data import MODELS, OTHER_MODELS


def central(boxes, picture):
    """The row of the largest and most central of these (x, y, width, height)."""
    off_centre = (boxes[:, :2] + boxes[:, 2:4] / 2) / np.divide(picture.shape[1::-1], 2) - 1
    return (boxes[:, 2] * boxes[:, 3] * np.exp(-2 * (off_centre**2).sum(axis=1))).argmax()


class OpenCV:
    """YuNet and SFace through OpenCV's own classes."""

    def __init__(self):
        models = ModelStore(MODELS)
        cv2.setNumThreads(1)
        self.detector = cv2.FaceDetectorYN.create(str(models.path(YUNET)), "", (0, 0), 0.6)
        self.recognizer = cv2.FaceRecognizerSF.create(str(models.path(SFACE)), "")

    def __call__(self, path):
        picture = cv2.imread(str(path))
        self.detector.setInputSize(picture.shape[1::-1])
        _, found = self.detector.detect(picture)
        if found is None:
            return None
        crop = self.recognizer.alignCrop(picture, found[central(found, picture)])
        return unit(self.recognizer.feature(crop)[0])


class InsightFace:
    """The steps of InsightFace's smallest pack: SCRFD-500M and w600k_mbf, in ONNX Runtime."""

    SIDE, STRIDES, ANCHORS = 256, (8, 16, 32), 2
    LEAST_SCORE, MOST_OVERLAP = 0.5, 0.4

    def __init__(self):
        import onnxruntime

        cv2.setNumThreads(1)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self.detector, self.recognizer = (
            onnxruntime.InferenceSession(OTHER_MODELS / name, options)
            for name in ("scrfd_500m_bnkps.onnx", "w600k_mbf.onnx")
        )
        # For each of the detector's output rows: the x and y of its cell, and its stride.
        cells = [
            (x, y, stride)
            for stride in self.STRIDES
            for y in range(0, self.SIDE, stride)
            for x in range(0, self.SIDE, stride)
        ]
        self.cells = np.repeat(cells, self.ANCHORS, axis=0)

    def __call__(self, path):
        picture = cv2.imread(str(path))
        boxes, landmarks = self.detect(picture)
        if not len(boxes):
            return None
        points = landmarks[central(boxes, picture)] @ [1, 1j]
        (step, shift), *_ = np.linalg.lstsq(np.c_[points, np.ones(5)], LANDMARKS)
        matrix = np.array([[step.real, -step.imag, shift.real], [step.imag, step.real, shift.imag]])
        crop = cv2.warpAffine(picture, matrix, (CROP_SIDE, CROP_SIDE))
        return unit(self.run(self.recognizer, crop, 127.5)[0][0])

    def detect(self, picture):
        scale = self.SIDE / max(picture.shape)
        small = cv2.resize(picture, None, fx=scale, fy=scale)
        square = np.pad(small, [(0, self.SIDE - side) for side in small.shape[:2]] + [(0, 0)])
        outputs = self.run(self.detector, square, 128)
        scores, reaches, offsets = (np.hstack(outputs[i : i + 3])[0] for i in (0, 3, 6))
        centres, strides = self.cells[:, :2] / scale, self.cells[:, 2:] / scale
        sizes = (reaches[:, :2] + reaches[:, 2:]) * strides
        boxes = np.hstack([centres - reaches[:, :2] * strides, sizes])
        landmarks = centres[:, None] + (offsets * strides).reshape(-1, 5, 2)
        kept = list(cv2.dnn.NMSBoxes(boxes, scores[:, 0], self.LEAST_SCORE, self.MOST_OVERLAP))
        return boxes[kept], landmarks[kept]

    @staticmethod
    def run(session, picture, scale):
        blob = cv2.dnn.blobFromImage(picture, 1 / scale, mean=(127.5,) * 3, swapRB=True)
        return session.run(None, {session.get_inputs()[0].name: blob})


PEERS = {"opencv": OpenCV, "insightface": InsightFace}
