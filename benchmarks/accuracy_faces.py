"""The embeddings of a benchmark set, by Faceward's pipeline and by OpenCV's."""

import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from faceward.evaluation.protocol import Photo
from faceward.inference.store import SFACE, YUNET, ModelStore
from faceward.scoring.templates import unit
from faceward.spaces.neural.sface import SFace
from faceward.vision.extractor import DetectingExtractor
from tools.testbed.data import MODELS, SHARED

# In lfw_dev, these look like other people of the set under another spelling (model-labelled).
DOUBTFUL = {"Sung_Hong_Choi", "Yingfan_Wang", "Wang_Nan", "Mireya_Elisa_Moscoso_Rodriguez"}


@dataclass(frozen=True)
class Faces:
    """A picture that was refused is in `people` but has no embedding."""

    people: dict[str, list[Photo]]
    door: dict[Photo, np.ndarray]
    enroll: dict[Photo, np.ndarray]


def add_arguments(parser):
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    parser.add_argument(
        "--embeddings",
        type=Path,
        help="a folder that keeps embeddings between runs; empty it when the pipeline changes",
    )


def load(arguments, name, *, peer=False):
    folder = arguments.faces / name
    # Files that are byte for byte the same count once.
    paths = sorted({p.read_bytes(): p for p in sorted(folder.glob("*/*"), reverse=True)}.values())
    kept = arguments.embeddings and arguments.embeddings / f"{name}{'-opencv' * peer}.npz"
    if kept and kept.exists():
        arrays = dict(np.load(kept))
    else:
        print(f"Embedding {name}{' with OpenCV' * peer}...", file=sys.stderr)
        arrays = (by_opencv if peer else by_faceward)(paths)
        arrays["paths"] = np.array([path.relative_to(folder).as_posix() for path in paths])
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            np.savez(kept, **arrays)
    row_of = {folder / path: row for row, path in enumerate(arrays["paths"])}
    photos = {Photo(path.parent.name, path): row_of[path] for path in paths}
    people = {}
    for photo in photos:
        people.setdefault(photo.person_id, []).append(photo)

    def usable(stage):
        refusals = arrays[f"{stage}_refusal"]
        return {photo: arrays[stage][row] for photo, row in photos.items() if not refusals[row]}

    return Faces(people, usable("door"), usable("enroll"))


def by_faceward(paths):
    models = ModelStore(MODELS)
    extractor, space = DetectingExtractor(models.path(YUNET)), SFace(models)

    def embed(path, enrolling):
        capture = extractor.capture(path.read_bytes(), enrolling=enrolling)
        if capture.refusal:
            return str(capture.refusal.reason)
        return space.project([capture.crop]).vectors[0]

    door = [embed(path, enrolling=False) for path in paths]
    enroll = [embed(path, enrolling=True) for path in paths]
    return as_arrays("door", door) | as_arrays("enroll", enroll)


def by_opencv(paths):
    """OpenCV's own steps, on their best footing: a low detection bar and the central face."""
    models = ModelStore(MODELS)
    cv2.setNumThreads(1)
    detector = cv2.FaceDetectorYN.create(str(models.path(YUNET)), "", (0, 0), score_threshold=0.6)
    recognizer = cv2.FaceRecognizerSF.create(str(models.path(SFACE)), "")

    def embed(path):
        picture = cv2.imread(str(path))
        size = np.array(picture.shape[1::-1])
        detector.setInputSize(size.tolist())
        _, found = detector.detect(picture)
        if found is None:
            return "NO_FACE"
        off_centre = (found[:, :2] + found[:, 2:4] / 2) / (size / 2) - 1
        weights = found[:, 2] * found[:, 3] * np.exp(-2 * (off_centre**2).sum(axis=1))
        return unit(recognizer.feature(recognizer.alignCrop(picture, found[weights.argmax()]))[0])

    embeddings = [embed(path) for path in paths]
    return as_arrays("door", embeddings) | as_arrays("enroll", embeddings)


def as_arrays(stage, results):
    """Each result is an embedding, or the reason why there is none."""
    blank = np.zeros(128, np.float32)
    return {
        stage: np.array([blank if isinstance(result, str) else result for result in results]),
        f"{stage}_refusal": np.array([r if isinstance(r, str) else "" for r in results]),
    }
