import math

import numpy as np
import pytest

from faceward import limits
from faceward.app.synthesis.synthesiser import Subject, Synthesiser, checked_lambdas
from faceward.errors import FacewardError, Reason
from faceward.inference.store import ModelStore
from faceward.methods.mst import spanning_tree
from faceward.scoring.templates import make_template, synthetic_points, unit
from faceward.scoring.values import Template
from faceward.scoring.vector_rule import VectorRule
from faceward.spaces.base import Options
from faceward.spaces.fitted import pca
from faceward.spaces.neural.sface import SFace
from faceward.vision.decode import decode
from tools.testbed.data import MODELS, ORL

PLANE = Synthesiser(None, unit_length=False)
SPHERE = Synthesiser(None, unit_length=True)


def subject(vectors, person_id="s1", crops=()):
    vectors = np.float32(vectors)
    template = Template(vectors, vectors[0], spanning_tree(vectors).radius)
    return Subject(person_id, [f"{person_id}-{n}" for n in range(len(vectors))], template, crops)


@pytest.fixture(scope="module")
def crops():
    return [decode(path.read_bytes()) for path in sorted(ORL.glob("*/*.pgm"))[:6]]


@pytest.fixture(scope="module")
def pictured(crops):
    basis = pca.fit([crops[:3], crops[3:]], Options())
    person = subject(basis.project(crops[:3]).vectors, crops=crops[:3])
    return Synthesiser(basis, unit_length=False), person


def test_algorithm_1_runs_from_the_first_parent_to_the_second():
    made = PLANE.algorithm_1(subject([[0, 0], [8, 0]]), [0.25, 0.75, 0.25])
    assert [(f.lambda_value, f.vector.tolist()) for f in made.faces] == [
        (0.75, [2, 0]),
        (0.25, [6, 0]),
    ]
    assert [made.sources[p.source].photo_id for p in made.faces[0].parents] == ["s1-0", "s1-1"]
    assert made.faces[0].picture is made.faces[0].parents[0].psnr_db is None


def test_the_preview_shows_the_very_points_that_the_gallery_would_search():
    vectors = unit(np.random.default_rng(0).normal(size=(5, 16)).astype(np.float32))
    searched = synthetic_points(VectorRule(), make_template(VectorRule(), vectors, (0.2, 0.6)))
    previewed = [face.vector for face in SPHERE.algorithm_1(subject(vectors), [0.2, 0.6]).faces]
    assert np.allclose(np.sort(previewed, axis=0), np.sort(searched, axis=0), atol=1e-6)


def test_a_full_rank_space_pictures_a_point_as_the_blend_of_its_parents(pictured):
    synthesiser, person = pictured
    made = synthesiser.algorithm_1(person, [0.75])
    for face in made.faces:
        first, second = (made.sources[parent.source].picture for parent in face.parents)
        assert np.abs(face.picture - (0.75 * first + 0.25 * second)).max() < 0.6
        # It is three times as far from the second parent as from the first.
        gain = face.parents[0].psnr_db - face.parents[1].psnr_db
        assert gain == pytest.approx(20 * math.log10(3), abs=0.1)


def test_a_space_without_a_decoder_blends_the_crops_and_refuses_other_points():
    crops = [np.full((112, 112, 3), shade, np.uint8) for shade in (100, 200)]
    person = subject(np.eye(128)[[1, 0]], crops=crops)
    synthesiser = Synthesiser(SFace(ModelStore(MODELS)), unit_length=True)
    (face,) = synthesiser.algorithm_1(person, [0.9]).faces
    assert np.all(face.picture == 110)
    assert face.parents[0].psnr_db == pytest.approx(20 * math.log10(255 / 10))
    with pytest.raises(FacewardError, match="no decoder"):
        synthesiser.sphere(person)


def test_a_lone_photo_or_a_lone_person_gives_no_faces_and_says_why():
    alone = subject([[1, 0]])
    for made, why in (PLANE.algorithm_1(alone), "one"), (PLANE.algorithm_2(alone, None), "second"):
        assert not made.faces and why in made.detail


def test_algorithm_2_takes_the_middle_of_the_recipients_side():
    made = PLANE.algorithm_2(subject([[-7, 0], [0, 0]]), subject([[10, 0], [18, 0]], "s2"))
    (face,) = made.faces
    assert face.accepted
    assert face.vector == pytest.approx([3.5, 0])  # A is at 2, and halfway is at 5
    assert [source.photo_id for source in made.sources] == ["s1-1", "s2-0"]


@pytest.mark.parametrize(("own", "reason"), [(1, "NO_INTERSECTION"), (9, "NEARER_THE_DONOR")])
def test_a_rejected_pair_gives_its_midpoint_with_the_figures_of_the_test(own, reason):
    person, donor = subject([[-own, 0], [0, 0]]), subject([[10, 0], [12, 0]], "s2")
    (face,) = PLANE.algorithm_2(person, donor).faces
    assert (face.accepted, face.reason, face.vector.tolist()) == (False, reason, [5, 0])
    assert f"a = 10, ξᵢ = {own}, ξⱼ = 2" in face.detail


def test_a_path_is_accepted_up_to_the_closest_face_of_the_set():
    made = PLANE.path(subject([[0, 0], [3, 0]]), np.float32([3, 8]), None, steps=3)
    assert [(f.vector[1], f.accepted) for f in made.faces] == [
        (2, True),
        (3, True),
        (4, False),
        (6, False),
    ]
    assert made.faces[1].label == "closest"
    assert (made.placement.distance, made.placement.case_number) == (8, 2)


def test_among_unit_vectors_the_closest_face_lies_on_the_balls_boundary():
    person = subject([[math.cos(angle), math.sin(angle)] for angle in (0, 0.5)])
    made = SPHERE.path(person, np.float32([math.cos(2.5), math.sin(2.5)]), None)
    (closest,) = (face for face in made.faces if face.label == "closest")
    assert closest.vector == pytest.approx([math.cos(1), math.sin(1)], abs=1e-6)


def test_a_placements_radius_and_angles_generate_the_probe(pictured, crops):
    synthesiser, person = pictured
    probe = synthesiser.basis.project([crops[5]]).vectors[0]
    path = synthesiser.path(person, probe, crops[5])
    placed = path.placement
    made = synthesiser.sphere(person, path.sources[0].photo_id, placed.distance, placed.angles)
    assert np.abs(made.faces[0].picture - path.sources[1].picture.astype(int)).max() <= 1


def test_a_point_at_the_persons_radius_is_accepted_and_one_far_beyond_is_not(pictured):
    synthesiser, person = pictured
    assert synthesiser.sphere(person, angles=[1, 2]).faces[0].accepted
    far = synthesiser.sphere(person, radius=5 * person.template.radius).faces[0]
    assert far.reason == "OUTSIDE_THE_SET"


def test_a_rotation_gives_a_face_for_each_angle(pictured):
    synthesiser, person = pictured
    faces = synthesiser.rotation(person, "s1-2", roll=[0], yaw=[5, 30]).faces
    assert [face.label for face in faces] == ["roll 0°", "yaw 5°", "yaw 30°"]
    still, slight, strong = (face.parents[0].psnr_db for face in faces)
    assert math.inf == still > slight > strong


@pytest.mark.parametrize("value", [0, 1, -0.5, math.nan, math.inf])
def test_a_lambda_outside_the_open_interval_is_refused(value):
    with pytest.raises(FacewardError, match="strictly between 0 and 1"):
        checked_lambdas([0.5, value])


@pytest.mark.parametrize(
    ("method", "arguments", "reason"),
    [
        ("algorithm_1", {"lambdas": [0.5] * (limits.LAMBDAS + 1)}, Reason.LIMIT_EXCEEDED),
        ("path", {"vector": None, "crop": None, "steps": -1}, Reason.INVALID_ARGUMENT),
        ("path", {"vector": None, "crop": None, "steps": 10**9}, Reason.LIMIT_EXCEEDED),
        ("sphere", {"radius": math.nan}, Reason.INVALID_ARGUMENT),
        ("sphere", {"radius": 1e300}, Reason.INVALID_ARGUMENT),
        ("sphere", {"angles": [math.inf]}, Reason.INVALID_ARGUMENT),
        ("sphere", {"angles": [0] * 100}, Reason.INVALID_ARGUMENT),
        ("sphere", {"photo_id": "s2-0"}, Reason.PHOTO_NOT_FOUND),
        ("rotation", {}, Reason.INVALID_ARGUMENT),
        ("rotation", {"yaw": [math.nan]}, Reason.INVALID_ARGUMENT),
        ("rotation", {"roll": [1] * 1000}, Reason.LIMIT_EXCEEDED),
    ],
)
def test_bad_arguments_are_refused(pictured, method, arguments, reason):
    synthesiser, person = pictured
    with pytest.raises(FacewardError) as refusal:
        getattr(synthesiser, method)(person, **arguments)
    assert refusal.value.reason is reason


def test_too_many_faces_are_refused_before_any_is_made():
    with pytest.raises(FacewardError, match="limit is 1,000 faces"):
        PLANE.algorithm_1(subject(np.eye(200)), np.linspace(0.1, 0.9, 6))
