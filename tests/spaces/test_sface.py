import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from faceward.inference import x86
from faceward.inference.store import SFACE, YUNET, ModelStore
from faceward.spaces.neural.sface import SFace
from faceward.vision.extractor import DetectingExtractor
from tests.inference.cpu_paths import cpu_path
from tests.vision.pictures import PORTRAITS, portrait, saved
from tools.testbed.data import MODELS


@pytest.fixture(scope="module")
def models():
    return ModelStore(MODELS)


@pytest.fixture(scope="module")
def space(models):
    return SFace(models)


@pytest.fixture(scope="module")
def crops(models):
    extractor = DetectingExtractor(models.path(YUNET))
    photos = [saved(portrait(index)) for index in range(len(PORTRAITS))]
    return [extractor.capture(photo, enrolling=False).crop for photo in photos]


@pytest.fixture(scope="module")
def by_opencv(models, crops):
    recognizer = cv2.FaceRecognizerSF.create(str(models.path(SFACE)), "")
    return np.vstack([recognizer.feature(crop[:, :, ::-1].copy()).copy() for crop in crops])


@pytest.fixture(scope="module")
def exact_space(models):
    with cpu_path("portable"):
        return SFace(models)


def test_embeddings_in_floating_point_are_opencvs(exact_space, crops, by_opencv):
    vectors, lengths = exact_space.project(crops)
    np.testing.assert_allclose(vectors * lengths[:, None], by_opencv, atol=1e-3)


@pytest.fixture(scope="module", params=[cpu.name for cpu in x86.available()])
def rounded_space(request, models):
    with cpu_path(request.param):
        return SFace(models)


def test_hard_patterns_beside_a_face_hardly_add_to_the_rounding_error(
    exact_space, rounded_space, crops
):
    y, x = np.mgrid[:112, :112]
    beside = ((abs(x - 56) > 40) | (y > 104))[:, :, None]
    patterns = [
        (255 * (bits % 2)).astype(np.uint8)[:, :, None] for bits in (x // 2, x // 4 + y // 4)
    ]
    harsh = [np.where(beside, pattern, crop) for pattern in patterns for crop in crops[:4]]
    exact = exact_space.project(harsh).vectors
    assert (rounded_space.project(harsh).vectors * exact).sum(axis=1).min() > 0.95


def test_embeddings_in_integers_stay_near_opencvs(rounded_space, crops, by_opencv):
    vectors, lengths = rounded_space.project(crops)
    their_lengths = np.linalg.norm(by_opencv, axis=1)
    assert ((vectors * by_opencv).sum(axis=1) / their_lengths).min() > 0.99
    np.testing.assert_allclose(lengths, their_lengths, rtol=0.05)


def test_vectors_have_unit_length(space, crops):
    flat = [np.full((112, 112, 3), level, np.uint8) for level in (0, 255)]
    vectors = space.project(crops + flat).vectors
    assert (vectors.dtype, vectors.shape) == (np.float32, (len(crops) + 2, space.dimension))
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-6)


def test_no_crops_give_no_vectors(space):
    assert space.project([]).vectors.shape == (0, 128)


def test_a_crop_has_one_vector_whatever_the_thread_batch_or_load(models, space, crops):
    with ThreadPoolExecutor(6) as threads:
        alone = list(threads.map(lambda crop: space.project([crop]).vectors[0], crops))
    assert np.array_equal(alone, SFace(models).project(crops).vectors)


def test_the_work_is_done_in_the_callers_thread(space, crops):
    process, thread = time.process_time(), time.thread_time()
    space.project(crops * 3)
    assert time.thread_time() - thread > 0.6 * (time.process_time() - process)
