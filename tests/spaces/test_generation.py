import math

import numpy as np
import pytest

from faceward.errors import FacewardError, Reason
from faceward.gallery.gallery import Gallery
from faceward.gallery.guards import Candidate, screen
from faceward.gallery.values import Rates
from faceward.scoring.templates import make_template
from faceward.scoring.values import Probe
from faceward.spaces.base import Options
from faceward.spaces.fitted import generation as fitting
from faceward.spaces.fitted.generation import MINIMUM_PEOPLE, fit_generation, load_generation
from tests.spaces.faces import FITTERS, first, flat, orl
from tools.testbed.made_up import screened

every_space = pytest.mark.parametrize("fitter", FITTERS.values(), ids=FITTERS)


def fit(people, fitter=FITTERS["pca"]):
    return fit_generation(fitter, Options(), people)


def gallery_of(generation, people):
    gallery = Gallery(generation.basis.dimension, generation.rule, Rates())
    for name, crops in people.items():
        vectors = generation.basis.project(crops).vectors
        gallery.put([(name, make_template(generation.rule, vectors))])
    gallery.recalibrate()
    return gallery


def verdicts(generation, people, crops):
    gallery = gallery_of(generation, people)
    return [gallery.identify(probe) for probe in map(Probe, *generation.basis.project(crops))]


def matches(generation, people, crops):
    return [verdict.person_id for verdict in verdicts(generation, people, crops)]


def after(people):
    return flat(dict(list(orl().items())[people:]))


def test_too_few_people_are_refused():
    with pytest.raises(FacewardError) as refusal:
        fit(first(MINIMUM_PEOPLE - 1))
    assert refusal.value.reason is Reason.GALLERY_TOO_SMALL


@every_space
def test_order_and_repeated_photos_change_nothing(fitter):
    shuffled = {name: [*crops[::-1], crops[0]] for name, crops in reversed(first(7).items())}
    np.testing.assert_equal(fit(shuffled, fitter).arrays(), fit(first(7), fitter).arrays())


@every_space
def test_a_stored_generation_gives_the_same_verdicts(fitter):
    fitted = fit(people := first(7), fitter)
    arrays = {name: np.array(array) for name, array in fitted.arrays().items()}
    loaded, crops = load_generation(fitter, arrays), flat(first(9, photos=7))
    assert all(array.dtype.kind in "biuf" for array in arrays.values())
    assert verdicts(loaded, people, crops) == verdicts(fitted, people, crops)


@every_space
@pytest.mark.parametrize("photos", [1, 5])
def test_the_smallest_gallery_knows_its_own_photos_and_admits_few_strangers(fitter, photos):
    generation = fit(people := first(MINIMUM_PEOPLE, photos), fitter)
    assert matches(generation, people, [crops[0] for crops in people.values()]) == list(people)
    assert np.mean([*map(bool, matches(generation, people, after(MINIMUM_PEOPLE)))]) <= 0.01


@every_space
def test_people_enrolled_after_the_fit_let_no_strangers_in(fitter):
    assert not any(matches(fit(first(MINIMUM_PEOPLE), fitter), first(16), after(16)))


@every_space
def test_one_photo_under_every_id_shuts_the_door_but_not_enrollment(fitter):
    people = {f"s{n}": flat(first(1, photos=1)) for n in range(MINIMUM_PEOPLE)}
    generation = fit(people, fitter)
    answers = verdicts(generation, people, flat(first(3)))
    assert {(v.person_id, v.reason) for v in answers} == {(None, Reason.TOO_LITTLE_EVIDENCE)}
    newcomers = [(n, generation.basis.project(c).vectors) for n, c in list(orl().items())[1:3]]
    assert not any(map(any, screened(gallery_of(generation, people), *newcomers)))


@every_space
@pytest.mark.parametrize("noise", [1, 30])
def test_one_face_under_every_id_admits_no_stranger(fitter, noise):
    face, dice = flat(first(1))[0], np.random.default_rng(0)
    people = {
        f"s{n}": [(face + dice.normal(0, noise, face.shape)).clip(0, 255).astype(np.uint8)]
        for n in range(MINIMUM_PEOPLE)
    }
    assert not any(matches(fit(people, fitter), people, after(1)))


def test_a_higher_rate_or_a_smaller_gallery_lowers_the_threshold():
    threshold = fit(first(10)).rule.threshold
    bars = [threshold(*at) for at in [(0.05, 10), (0.01, 10), (0.001, 10), (0.001, 1000)]]
    assert 0 < bars[0] < bars[1] < bars[2] < bars[3] < 1


@every_space
def test_the_guards_refuse_a_retouched_copy_and_pass_new_people(fitter):
    generation = fit(people := first(10), fitter)
    copy = flat(people)[0] // 4 * 4 + 2
    offered = {"copy": [copy], "new": after(10)[:5]}
    points = {name: generation.basis.project(crops) for name, crops in offered.items()}
    candidates = [Candidate(name, rows, list(lengths)) for name, (rows, lengths) in points.items()]
    refused, passed = screen(gallery_of(generation, people), candidates)
    assert [refusal.reason for refusal in refused] == [Reason.ALREADY_ENROLLED]
    assert passed == [None] * 5


@every_space
def test_the_guards_refuse_every_face_that_the_door_matches(fitter):
    generation = fit(people := first(10), fitter)
    later = [crop for name in people for crop in orl()[name][5:]]
    gallery, refused = gallery_of(generation, people), []
    for vector, length in zip(*generation.basis.project(later), strict=True):
        if name := gallery.identify(Probe(vector, length)).person_id:
            [[refusal]] = screen(gallery, [Candidate("new", vector[None], [length])])
            refused.append(refusal is not None and refusal.other_person_id == name)
    assert len(refused) > 10
    assert all(refused)


def test_a_fit_reads_only_a_bounded_sample_of_a_large_gallery(monkeypatch):
    class Watched(dict):
        def __getitem__(self, name):
            read.add(name)
            return super().__getitem__(name)

    read = set()
    monkeypatch.setattr(fitting, "SAMPLE_PHOTOS", 40)
    generation = fit(Watched(first(20)))
    assert len(read) == generation.rule.people == 8
    assert generation.basis.dimension == 39
    assert math.isfinite(generation.rule.threshold(1e-3, 20))
