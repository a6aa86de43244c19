import numpy as np
import pytest

from faceward.errors import Reason
from faceward.scoring.templates import make_template, unit
from faceward.scoring.vector_rule import VectorRule
from tools.testbed.made_up import (
    SHAPES,
    Population,
    at_cosine,
    gallery_of,
    names,
    neural_rule,
    screened,
)

TWICE, FOREIGN = Reason.ALREADY_ENROLLED, Reason.NOT_THIS_PERSON
PHOTOS = Population().photos(210, 5)
A, B, C = PHOTOS[-3:]


@pytest.fixture(params=[neural_rule, VectorRule])
def gallery(request):
    return gallery_of(PHOTOS[:200, :2], request.param())


def reasons(gallery, *candidates, **options):
    answers = screened(gallery, *candidates, **options)
    return [[refusal and refusal.reason for refusal in photos] for photos in answers]


def test_rightful_photos_pass(gallery):
    assert reasons(gallery, ("new", A), ("s0", PHOTOS[0, 2:])) == [[None] * 5, [None] * 3]


def test_a_face_enrolled_under_another_id_is_refused_with_that_id(gallery):
    [[refusal]] = screened(gallery, ("new", PHOTOS[7, 4:]))
    assert refusal.reason is TWICE
    assert "'s7'" in refusal.message


def test_a_stranger_is_not_added_to_an_enrolled_person(gallery):
    assert reasons(gallery, ("s0", [A[0], PHOTOS[0, 3], A[1]])) == [[FOREIGN, None, FOREIGN]]


def test_a_wrong_first_photo_does_not_shut_out_the_right_ones(gallery):
    assert reasons(gallery, ("new", [B[0], A[0], A[1]])) == [[FOREIGN, None, None]]


def test_candidates_are_held_against_those_who_passed_before_them(gallery):
    found = reasons(gallery, ("a", A[:1]), ("b", A[1:2]), ("a", [B[0], A[2]]), ("c", B[1:2]))
    assert found == [[None], [TWICE], [FOREIGN, None], [None]]


def test_a_duplicate_is_found_far_down_a_long_list(gallery):
    many = [(f"new{i}", rows) for i, rows in enumerate(Population(seed=1).photos(1200))]
    assert reasons(gallery, ("a", A[:1]), *many, ("b", A[1:2])) == [[None]] * 1201 + [[TWICE]]


def test_one_poor_photo_does_not_enroll_a_known_face_again(gallery):
    poor = at_cosine(PHOTOS[7, 2], 0.45)
    assert reasons(gallery, ("new", [poor])) == [[None]]
    assert reasons(gallery, ("new", [*PHOTOS[7, 2:], poor, C[0]])) == [[TWICE] * 4 + [None]]


def test_one_look_alike_photo_among_many_costs_only_itself_unless_its_owner_is_shut_out(gallery):
    between = unit(PHOTOS[7, 0] + 0.6 * A[0])
    assert reasons(gallery, ("new", [between, *A[:2]])) == [[TWICE] * 3]
    assert reasons(gallery, ("new", [between, *A])) == [[TWICE] + [None] * 5]
    assert reasons(gallery, ("new", [between, *A]), shut_out={"s7"}) == [[TWICE] * 6]


def test_twins_whom_an_admin_let_in_can_add_photos(gallery):
    twin = at_cosine(PHOTOS[0, 0], 0.9)
    gallery.put([("twin", make_template(gallery.rule, twin[None]))])
    assert reasons(gallery, ("twin", [at_cosine(twin, 0.95, seed=1)])) == [[None]]


def test_screening_changes_nothing_and_takes_empty_lists(gallery):
    before = gallery.calibration
    assert screened(gallery) == []
    assert screened(gallery, ("a", A[:0])) == [[]]
    assert reasons(gallery, ("a", A[:0]), ("b", B[:1])) == [[], [None]]
    assert (gallery.calibration, len(gallery)) == (before, 200)


def test_a_vector_gallery_without_evidence_refuses_only_a_copy():
    gallery = gallery_of(PHOTOS[:3, :1], VectorRule())
    assert reasons(gallery, ("a", PHOTOS[0, :1]), ("b", PHOTOS[1, 1:2])) == [[TWICE], [None]]


@pytest.mark.parametrize("shape", SHAPES)
def test_rightful_vectors_pass_one_by_one_whatever_their_distribution(shape):
    photos = Population(shape).photos(80, 3)
    gallery = gallery_of(photos[:0], VectorRule())
    for i, vectors in enumerate(photos):
        assert reasons(gallery, (f"s{i}", vectors)) == [[None] * 3]
        gallery.put([(f"s{i}", make_template(gallery.rule, vectors))])


def fading(photos, count=150):
    """Photos of these people in turn, from unlike them to very like them."""
    cosines = np.linspace(0.2, 0.9, count)
    return [at_cosine(photos[n % len(photos), 0], cosine, n) for n, cosine in enumerate(cosines)]


@pytest.mark.parametrize("rule", [neural_rule, VectorRule])
@pytest.mark.parametrize(("people", "rate"), [(30, 1e-3), (600, 1e-3), (600, 0.05)])
def test_every_face_that_a_door_matches_is_refused(rule, people, rate):
    photos = Population(shared=0.5).photos(people, 3)
    gallery = gallery_of(photos, rule(), stranger=rate)
    faces = fading(photos)
    matched = [
        (face, name) for face, name in zip(faces, names(gallery, faces), strict=True) if name
    ]
    assert 20 < len(matched) < len(faces)
    answers = screened(gallery, *((f"new{n}", [face]) for n, (face, _) in enumerate(matched)))
    assert [each and each.other_person_id for [each] in answers] == [name for _, name in matched]


def test_someone_who_is_shut_out_is_recognised_more_readily():
    gallery = gallery_of(PHOTOS[:200, :1])
    faces = fading(PHOTOS[:1], 60)

    def stopped(**options):
        return sum(reasons(gallery, ("new", [face]), **options) != [[None]] for face in faces)

    plain = stopped()
    assert stopped(shut_out={"s0"}) > plain == stopped(shut_out={"s1"})
    gallery.set_banned({"s0"})
    assert stopped() > plain
    assert reasons(gallery, ("new", [PHOTOS[0, 1], A[0]])) == [[Reason.BANNED] * 2]


def test_a_ban_follows_the_photos_that_its_person_has_now():
    gallery = gallery_of(PHOTOS[:200, :1])
    gallery.put([("second", make_template(gallery.rule, A[:1]))])
    gallery.set_banned({"s0"})
    assert names(gallery, A[:1]) == ["second"]
    gallery.put([("s0", make_template(gallery.rule, A[1:2]))])
    assert names(gallery, A[:1]) == [None]
    gallery.set_banned(())
    assert names(gallery, A[:1]) == ["second"]
