"""What every space that takes pictures must do."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Decision, Rates
from faceward.inference.store import YUNET, ModelStore
from faceward.methods.psnr import psnr
from faceward.scoring.templates import make_template
from faceward.scoring.values import Probe
from faceward.spaces.base import Options
from faceward.spaces.neural.space import NeuralSpace
from faceward.spaces.registry import SPACES
from faceward.vision.decode import encode_png
from faceward.vision.extractor import DetectingExtractor
from tests.spaces.faces import FITTERS, first, flat, orl
from tools.testbed.data import MODELS

PEOPLE = 16
NEURAL = [name for name, space in SPACES.items() if isinstance(space, NeuralSpace)]
STORE = ModelStore(MODELS)


class Case(NamedTuple):
    basis: object
    rule: object
    enrolled: dict
    returning: dict
    strangers: list
    least_recall: float

    def gallery(self, lambdas=()):
        gallery = Gallery(self.basis.dimension, self.rule, Rates())
        for name, crops in self.enrolled.items():
            vectors = self.basis.project(crops).vectors
            gallery.put([(name, make_template(self.rule, vectors, lambdas))])
        return gallery

    def probes(self, crops):
        return list(map(Probe, *self.basis.project(crops)))


@cache
def aligned():
    extractor = DetectingExtractor(STORE.path(YUNET))
    captures = {
        name: [extractor.capture(encode_png(crop), enrolling=False) for crop in crops[:7]]
        for name, crops in orl().items()
    }
    return {name: [c.crop for c in found if not c.refusal] for name, found in captures.items()}


@pytest.fixture(
    scope="module",
    params=[
        *((name, False) for name in FITTERS),
        ("mesh", True),
        ("pca", True),
        *((name, True) for name in NEURAL),
    ],
    ids=lambda param: param[0] + "-aligned" * param[1],
)
def case(request):
    name, detector = request.param
    people = list((aligned() if detector else orl()).items())
    enrolled = {person: crops[:5] for person, crops in people[:PEOPLE]}
    returning = {person: crops[5:] for person, crops in people[:PEOPLE]}
    space = SPACES[name]
    encoder = space.encoder(space.complete(Options(detector=detector)), STORE).fitted_to(enrolled)
    strangers, least_recall = flat(dict(people[PEOPLE:])), 0.95 if name in NEURAL else 0.15
    return Case(encoder.basis, encoder.rule, enrolled, returning, strangers, least_recall)


def test_a_projection_is_float32_rows_no_longer_than_their_lengths(case):
    vectors, lengths = case.basis.project(case.strangers[:4])
    assert (vectors.shape, lengths.shape) == ((4, case.basis.dimension), (4,))
    assert vectors.dtype == lengths.dtype == np.float32
    assert vectors.flags.c_contiguous
    assert np.all(np.linalg.norm(vectors, axis=1) <= lengths * 1.001)


def test_no_crops_give_no_rows(case):
    assert case.basis.project([]).vectors.shape == (0, case.basis.dimension)


def test_a_crop_lands_in_one_place_alone_in_a_batch_or_in_parallel(case):
    crops = case.strangers[:8]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda crop: case.basis.project([crop]).vectors[0], crops))
    np.testing.assert_allclose(alone, case.basis.project(crops).vectors, atol=1e-4)


def test_the_picture_of_a_persons_middle_is_nearest_to_their_own_views(case):
    people = case.enrolled.values()
    views = np.array([np.mean([*map(case.basis.view, crops)], axis=0) for crops in people])
    for place, crops in enumerate(people):
        picture = case.basis.reconstruct(case.basis.project(crops).vectors.mean(axis=0))
        assert case.basis.view(crops[0]).dtype == np.uint8
        if picture is not None:
            assert np.argmax([psnr(picture, view) for view in views.astype(np.uint8)]) == place


def test_an_enrolled_photo_is_identified_and_verified(case):
    gallery = case.gallery()
    for name, crops in case.enrolled.items():
        (probe,) = case.probes(crops[:1])
        assert gallery.identify(probe).person_id == name
        assert gallery.verify(name, probe).decision is Decision.MATCH


@pytest.mark.parametrize("lambdas", [(), (0.25, 0.5, 0.75)])
def test_unseen_photos_match_their_owner_or_nobody_and_strangers_next_to_nobody(case, lambdas):
    gallery = case.gallery(lambdas)
    found = [
        (gallery.identify(probe).person_id, name)
        for name, crops in case.returning.items()
        for probe in case.probes(crops)
    ]
    assert all(answer in (None, name) for answer, name in found)
    assert np.mean([answer == name for answer, name in found]) >= case.least_recall
    # At a rate of up to 1%, one of these fifty or so pictures may pass by chance.
    admitted = [gallery.identify(probe).person_id for probe in case.probes(case.strangers)]
    assert sum(map(bool, admitted)) <= 1


def test_noise_gradients_and_patterns_match_nobody(case):
    shape = case.strangers[0].shape
    down, across = np.indices(shape[:2]) / 112
    blob = np.exp(-8 * ((down - 0.5) ** 2 + (across - 0.4) ** 2))
    patterns = [down, 1 - down, across, 1 - across, blob, 1 - blob, np.sin(40 * down) > 0]
    patterns += list(np.random.default_rng(0).random((5, *shape[:2])))
    pictures = [
        np.asarray(
            Image.fromarray((low + span * pattern).astype(np.uint8)).convert(
                "L" if len(shape) == 2 else "RGB"
            )
        )
        for pattern in patterns
        for low, span in [(0, 255), (0, 40), (40, 130), (100, 40), (210, 40)]
    ]
    gallery = case.gallery()
    assert not any(gallery.identify(probe).person_id for probe in case.probes(pictures))


@pytest.mark.parametrize("name", FITTERS)
class TestFittedSpaces:
    def test_size_and_colour_may_differ_within_a_collection(self, name):
        def resized(crop, size, mode):
            return np.asarray(Image.fromarray(crop).convert(mode).resize(size))

        forms = [((131, 160), "RGB"), ((46, 56), "L"), ((92, 112), "RGB"), ((80, 80), "L")]
        people = [
            [resized(crop, *form) for crop, form in zip(crops, forms, strict=True)]
            for crops in first(6, photos=4).values()
        ]
        basis = FITTERS[name].fit(people, Options())
        stored = basis.project([crop for crops in people for crop in crops]).vectors
        for place, vector in enumerate(basis.project(flat(first(6, photos=4))).vectors):
            assert np.argmin(np.linalg.norm(stored - vector, axis=1)) == place

    def test_the_dimension_asked_for_is_a_ceiling(self, name):
        people = list(first(6).values())
        small, large = (FITTERS[name].fit(people, Options(d)) for d in (100, 4096))
        assert small.dimension <= 100
        assert small.dimension <= large.dimension <= 4096

    def test_any_point_has_a_picture(self, name):
        basis = FITTERS[name].fit(list(first(6).values()), Options())
        for scale in (0, 1e3):
            point = scale * np.random.default_rng(0).standard_normal(basis.dimension, np.float32)
            assert basis.reconstruct(point).shape == basis.view(flat(first(1))[0]).shape
