import math

import cv2
import numpy as np
import pytest
from PIL import Image

from faceward import Applicant, Decision
from faceward.errors import Reason
from faceward.spaces.fitted.generation import MINIMUM_PEOPLE
from faceward.spaces.registry import SPACES
from faceward.v1.common_pb2 import GRADE_UNSPECIFIED
from faceward.vision.decode import decode
from tests.support import refused
from tools.testbed.service import DIMENSION, enroll_crowd, orl, vector

PEOPLE = dict(list(orl().items())[:MINIMUM_PEOPLE])
FIRST = next(iter(PEOPLE))


def at(*degrees):
    """Unit vectors on one great circle."""
    return [[math.cos(a), math.sin(a), *[0] * (DIMENSION - 2)] for a in np.radians(degrees)]


def degrees_of(face):
    return math.degrees(math.atan2(face.vector.values[1], face.vector.values[0]))


def chord(degrees):
    return 2 * math.sin(math.radians(degrees) / 2)


def enrolled(client, people=PEOPLE):
    outcomes = client.enroll_many(Applicant(i, photos[:3]) for i, photos in people.items())
    assert [outcome.reason for outcome in outcomes] == [""] * len(people)
    client.wait_until_settled()
    return client


@pytest.mark.parametrize("space", [name for name in SPACES if name != "vector"])
def test_every_picture_space_returns_faces_with_their_true_psnr(collection, space):
    client = enrolled(collection(space, accept_license=True))
    replies = {
        4: client.augment(FIRST, 1, [0.3, 0.7]),
        1: client.augment(FIRST, 2),
        3: client.path_to_probe(FIRST, PEOPLE[FIRST][5], steps=2),
        2: client.rotate(FIRST, roll=[10], yaw=[-20]),
    }
    for count, reply in replies.items():
        assert len(reply.faces) == count and not reply.stored
        for face in reply.faces:
            assert face.parents[0].person_id == FIRST and not face.vector.values
            for parent in (parent for parent in face.parents if parent.HasField("psnr_db")):
                pictures = decode(face.picture), decode(reply.sources[parent.source].picture)
                assert parent.psnr_db == pytest.approx(cv2.PSNR(*pictures))
            assert face.grade == face.parents[0].grade != GRADE_UNSPECIFIED
    near_first, near_second = replies[4].faces[:2]
    assert near_first.psnr_db > near_second.psnr_db > 10
    if SPACES[space].is_fitted:
        assert client.point_on_sphere(FIRST, [1, 1]).faces[0].psnr_db > 10


def test_algorithm_1s_points_are_searched_only_while_they_are_stored(collection):
    client = collection()
    client.enroll("s1", vectors=at(0, 20), override_guards=True)

    def distance():
        return client.identify(vector=at(10)[0]).scores.distance

    (face,) = client.augment("s1").faces
    assert degrees_of(face) == pytest.approx(10) and not face.picture
    assert distance() == pytest.approx(chord(10), abs=1e-5)
    assert client.augment("s1", store=True).stored
    assert distance() == pytest.approx(0, abs=1e-3)
    client.clear_points("s1")
    assert distance() == pytest.approx(chord(10), abs=1e-5)


def test_storing_again_changes_nothing_and_a_new_photo_gets_its_points(collection):
    client = collection()
    client.enroll("s1", vectors=at(0, 20), override_guards=True)
    first, again = (client.augment("s1", store=True) for _ in range(2))
    assert first == again
    assert client.get_person("s1").radius == pytest.approx(chord(20))
    client.enroll("s1", vectors=at(50), override_guards=True)
    assert client.identify(vector=at(35)[0]).scores.distance == pytest.approx(0, abs=1e-3)


def test_stored_points_survive_a_restart(serve):
    server = serve()
    with server.client("doors") as client:
        client.create_collection(space="vector", dimension=DIMENSION)
        client.enroll("s1", vectors=at(0, 20), override_guards=True)
        client.augment("s1", store=True)
    server.stop()
    with server.start().client("doors") as client:
        assert client.identify(vector=at(10)[0]).scores.distance == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(
    ("own", "donors", "reason"),
    [(30, 30, ""), (10, 10, "NO_INTERSECTION"), (35, 10, "NEARER_THE_DONOR")],
)
def test_algorithm_2_reports_its_test_and_keeps_nothing(collection, own, donors, reason):
    client = collection()
    for person, places in {"s1": (-own, 0), "s2": (40, 40 + donors), "s3": (180,)}.items():
        client.enroll(person, vectors=at(*places), override_guards=True)
    (face,) = client.augment("s1", 2).faces
    assert (face.accepted, face.reason) == (not reason, reason)
    assert [parent.person_id for parent in face.parents] == ["s1", "s2"]
    test = face.intersection
    expected = [chord(40), chord(own), chord(donors)]
    assert [test.distance, test.radius, test.donor_radius] == pytest.approx(expected, abs=1e-5)
    assert reason or 0 < degrees_of(face) < 20
    assert client.identify(vector=face.vector.values).scores.distance > chord(10)


def test_augmenting_everyone_lets_no_stranger_in(collection):
    client = collection()
    enroll_crowd(client)
    for person in (f"p{i}" for i in range(10)):
        client.enroll(person, vectors=[vector(person, 1), vector(person, 2)])
        client.augment(person, 1, [0.25, 0.5, 0.75], store=True)
        client.augment(person, 2)
    assert client.identify(vector=vector("p3", 9)).person_id == "p3"
    answers = {client.identify(vector=vector(f"stranger{i}")).decision for i in range(20)}
    assert answers == {Decision.NO_MATCH}


@pytest.mark.parametrize(
    ("place", "shows", "case"), [(30, "", 1), (70, "s1", 2), (30, "s2", 3), (70, "s2", 4)]
)
def test_a_path_gives_the_case_the_closest_face_and_angles_that_reach_the_probe(
    collection, place, shows, case
):
    client = collection()
    client.enroll("s1", vectors=at(0, 20), override_guards=True)
    path = client.path_to_probe("s1", vector=at(place)[0], probe_person_id=shows)
    assert path.placement.case_number == case
    (closest,) = (face for face in path.faces if face.label == "closest")
    assert degrees_of(closest) == pytest.approx(min(place, 40), abs=1e-3)
    (reached,) = client.point_on_sphere(
        "s1",
        path.placement.angles,
        radius=path.placement.distance,
        photo_id=path.sources[0].photo_id,
    ).faces
    assert degrees_of(reached) == pytest.approx(place, abs=1e-3)
    assert reached.accepted == (place < 40)


def test_one_photo_or_one_person_gives_no_faces_and_a_sentence(collection):
    client = collection()
    client.enroll("s1", vectors=at(0))
    for reply in client.augment("s1", 1), client.augment("s1", 2):
        assert not reply.faces and reply.detail


def test_a_refused_request_leaves_the_stored_points_as_they_were(collection):
    client = collection()
    client.enroll("s1", vectors=at(0, 20), override_guards=True)
    client.augment("s1", store=True)
    with refused(Reason.INVALID_ARGUMENT, "INVALID_ARGUMENT", "between 0 and 1"):
        client.augment("s1", 1, [0.1, math.nan], store=True)
    with refused(Reason.LIMIT_EXCEEDED, saying="32 entries in Algorithm1.lambdas"):
        client.augment("s1", 1, np.linspace(0.1, 0.2, 33), store=True)
    with refused(Reason.PERSON_NOT_FOUND, "NOT_FOUND"):
        client.augment("nobody", store=True)
    with refused(Reason.PHOTO_NOT_FOUND, "NOT_FOUND"):
        client.point_on_sphere("s1", photo_id="none")
    with refused(Reason.WRONG_INPUT_FOR_SPACE):
        client.rotate("s1", yaw=[10])
    with refused(Reason.INVALID_VECTOR):
        client.path_to_probe("s1", vector=[1, 2])
    assert list(client.get_person("s1").lambdas) == [0.5]


def test_a_fitted_space_below_its_minimum_refuses_to_augment(collection):
    client = enrolled(collection("pca"), {FIRST: PEOPLE[FIRST]})
    with refused(Reason.GALLERY_TOO_SMALL, "FAILED_PRECONDITION"):
        client.augment(FIRST)


def test_the_command_writes_its_figures_inside_the_folder_whatever_the_id(
    collection, cli, tmp_path
):
    client = enrolled(collection("sface"), {"../顔": PEOPLE[FIRST]})
    out = tmp_path / "out"
    run = cli("augment", "../顔", "--collection", client.collection, "--out", out, "--json")
    assert run.status == 0, run.err
    assert [row["accepted"] for row in run.rows] == [True, True]
    assert all(Image.open(row["file"]).size == (112, 112) for row in run.rows)
    assert sorted(file.suffix for file in out.iterdir()) == [".gif", ".png", ".png", ".png"]
    assert list(tmp_path.iterdir()) == [out]


def test_storing_for_a_person_with_one_photo_says_that_there_are_no_points_yet(collection, cli):
    client = collection()
    enroll_crowd(client)
    run = cli("augment", "p1", "--store", "--collection", client.collection)
    assert "No points were stored" in run.err and "this person has one" in run.err
    assert not client.augment("p1", store=True).stored
    before = client.get_collection().points
    client.enroll("p1", vectors=[vector("p1", 1)])
    assert client.get_collection().points == before + 2


def test_two_trees_are_drawn_at_their_true_lengths(collection):
    client = collection()
    client.enroll("a", vectors=at(0, 25, 10), override_guards=True)
    alone = client.spanning_trees("a")
    assert len(alone.person.points) == 3 and not alone.HasField("nearest")
    client.enroll("b", vectors=at(75, 70), override_guards=True)

    drawing = client.spanning_trees("a")

    a, b = ([complex(p.x, p.y) for p in tree.points] for tree in (drawing.person, drawing.nearest))
    assert (drawing.nearest.person_id, drawing.person.closest, drawing.nearest.closest) == (
        "b",
        1,
        1,
    )
    assert min(abs(x - y) for x in a for y in b) == pytest.approx(chord(45), abs=1e-6)
    lengths = sorted(abs(a[edge.first] - a[edge.second]) for edge in drawing.person.edges)
    assert lengths == pytest.approx([chord(10), chord(15)], abs=1e-6)
    assert drawing.person.radius == pytest.approx(chord(15), abs=1e-6)
    assert drawing.reason == "NO_INTERSECTION"
