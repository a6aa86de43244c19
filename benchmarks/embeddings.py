"""Large galleries: real SFace embeddings, among distractors drawn to their mean and covariance."""

import numpy as np

from faceward.inference.store import YUNET, ModelStore
from faceward.scoring.templates import unit
from faceward.spaces.neural.sface import SFace
from faceward.vision.extractor import DetectingExtractor
from tools.testbed.data import MODELS

PEOPLE = 1_200
PROBES = 120  # of each kind
CHUNK = 10_000


def embed(faces):
    """Photos of enrolled people, second photos of the first of them, and photos of strangers."""
    models = ModelStore(MODELS)
    extractor, space = DetectingExtractor(models.path(YUNET)), SFace(models)
    enrolled, again, strangers = [], [], []
    for person in sorted(path for path in (faces / "lfw_dev").iterdir() if path.is_dir()):
        photos = sorted(person.glob("*.jpg"))
        if len(photos) > 1 and len(again) < 4 * PROBES:
            goal, photos = again, photos[:2]
        elif len(strangers) < 4 * PROBES:
            goal, photos = strangers, photos[:1]
        elif len(enrolled) < PEOPLE - 4 * PROBES:
            goal, photos = enrolled, photos[:1]
        else:
            continue
        captures = [extractor.capture(photo.read_bytes(), enrolling=False) for photo in photos]
        if not any(capture.refusal for capture in captures):
            goal.append(space.project([capture.crop for capture in captures]).vectors)
    pairs = np.stack(again)
    return np.vstack([pairs[:, 0], *enrolled]), pairs[:, 1], np.vstack(strangers)


def joined(embeddings, dimension):
    faces = dimension // embeddings.shape[1]
    return unit(embeddings[: len(embeddings) // faces * faces].reshape(-1, dimension))


def make_gallery(enrolled, rows, dimension):
    random = np.random.default_rng(0)
    mean, root = enrolled.mean(0), np.linalg.cholesky(np.cov(enrolled.T)).astype(np.float32)
    gallery = np.empty((rows, dimension), np.float32)
    for chunk in chunks(gallery):
        normal = random.standard_normal((chunk.size // len(mean), len(mean)), np.float32)
        chunk[:] = joined(unit(mean + normal @ root.T), dimension)
    real = joined(enrolled, dimension)
    gallery[random.choice(rows, len(real), replace=False)] = real
    return gallery


def chunks(rows):
    return np.split(rows, range(CHUNK, len(rows), CHUNK))
