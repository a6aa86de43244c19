import unicodedata
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from faceward import Applicant, FacewardError, Reason, limits
from faceward.v1.enrollment_pb2 import PhotoStatus
from tests.support import refused
from tools.testbed.service import DIMENSION, enroll_crowd, orl, vector


def statuses(enrollment):
    return [PhotoStatus.Name(p.status).removeprefix("PHOTO_STATUS_") for p in enrollment.photos]


def test_the_reply_says_what_became_of_each_photo(collection):
    client, people = collection("sface"), orl()
    own = people["s10"]
    client.enroll("s10", own[:2])

    reply = client.enroll("s10", [own[1], b"no picture", own[2], own[2], b""])

    assert statuses(reply) == ["DUPLICATE", "REFUSED", "ADDED", "DUPLICATE", "REFUSED"]
    assert [p.reason for p in reply.photos] == ["", "NOT_A_PICTURE", "", "", "EMPTY_FILE"]
    assert reply.photo_count == len(client.get_person("s10").photos) == 3


def test_a_person_with_no_usable_photo_is_not_created(collection):
    client = collection("sface")
    with refused(Reason.NOT_A_PICTURE, "INVALID_ARGUMENT", saying="Photo 2"):
        client.enroll("s1", [b"text", b""])
    assert list(client.list_people()) == []


def test_the_radius_is_the_longest_edge_of_the_tree_over_all_photos_so_far(collection):
    client = collection(dimension=2)
    at = lambda degrees: [np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]  # noqa: E731
    assert client.enroll("a", vectors=[at(0)]).radius == 0
    assert client.enroll("a", vectors=[at(60)]).radius == pytest.approx(1)
    halved = client.enroll("a", vectors=[at(30)])
    assert halved.radius == pytest.approx(2 * np.sin(np.radians(15)))
    assert client.delete_photo("a", halved.photos[0].photo_id).radius == pytest.approx(1)


def test_a_repeated_request_gets_the_first_reply_and_cannot_undo_an_erasure(collection):
    client = collection()
    first = client.enroll("a", vectors=[vector("a")], request_id="r1")
    assert client.enroll("a", vectors=[vector("a")], request_id="r1") == first
    client.delete_person("a")
    assert client.enroll("a", vectors=[vector("a")], request_id="r1") == first
    assert list(client.list_people()) == []


def test_a_request_id_used_for_something_else_is_refused(collection):
    client = collection()
    client.enroll("a", vectors=[vector("a")], request_id="r1")
    with refused(Reason.REQUEST_ID_REUSED):
        client.enroll("b", vectors=[vector("b")], request_id="r1")
    assert [person.person_id for person in client.list_people()] == ["a"]


@pytest.mark.parametrize(
    ("bad", "saying"),
    [
        ([0.0] * DIMENSION, "zeros"),
        ([float("nan")] * DIMENSION, "NaN"),
        ([1.0] * (DIMENSION - 1) + [float("inf")], "infinite"),
        ([1.0] * (DIMENSION + 1), "65 values"),
        ([], "0 values"),
    ],
)
def test_a_bad_vector_is_refused_and_changes_nothing(collection, bad, saying):
    client = collection()
    with refused(Reason.INVALID_VECTOR, "INVALID_ARGUMENT", saying):
        client.enroll("a", vectors=[vector("a"), bad])
    with refused(Reason.INVALID_VECTOR):
        client.identify(vector=bad)
    assert client.get_collection().people == 0


def test_a_vectors_scale_does_not_matter(collection):
    client = collection()
    enroll_crowd(client)
    for scale in (1e-30, 1e30):
        assert client.identify(vector=vector("p1", 1) * np.float32(scale)).person_id == "p1"


@pytest.mark.parametrize("person_id", ["", " a", "a\n", "a\0b", "x" * (limits.ID_CHARACTERS + 1)])
def test_an_id_that_is_no_line_of_text_is_refused(collection, person_id):
    with pytest.raises(FacewardError) as caught:
        collection().enroll(person_id, vectors=[vector("a")])
    assert caught.value.code.name == "INVALID_ARGUMENT"
    assert "person ID" in caught.value.message


def test_any_text_is_an_id_however_it_is_composed(collection):
    client = collection()
    ids = ["007", "7", "'; DROP TABLE people; --", "../x", "<b>%s", "é-東京", "😀" * 256]
    for number, person_id in enumerate(ids):
        client.enroll(unicodedata.normalize("NFD", person_id), vectors=[vector(f"v{number}")])
    assert [person.person_id for person in client.list_people()] == sorted(ids)
    assert client.get_person("é-東京").photo_count == 1


def test_each_space_takes_only_its_own_kind_of_input(collection):
    photo = orl()["s10"][0]
    with refused(Reason.WRONG_INPUT_FOR_SPACE):
        collection().enroll("a", photo)
    for space in ("sface", "pca"):
        with refused(Reason.WRONG_INPUT_FOR_SPACE):
            collection(space).enroll("a", vectors=[np.ones(128)])


def test_the_limit_on_a_persons_photos_refuses_the_whole_call(collection):
    client, most = collection(), limits.PHOTOS_PER_PERSON
    shots = [vector("a", shot) for shot in range(most + 1)]
    with refused(Reason.LIMIT_EXCEEDED):
        client.enroll("a", vectors=shots)
    client.enroll("a", vectors=shots[: most - 1])
    with refused(Reason.LIMIT_EXCEEDED):
        client.enroll("a", vectors=shots[most - 1 :])
    assert client.get_person("a").photo_count == most - 1


def test_a_message_past_the_limit_is_refused_before_it_is_sent(collection):
    with refused(Reason.LIMIT_EXCEEDED):
        collection("pca").enroll("a", [bytes(limits.MESSAGE_BYTES // 2)] * 2)


def test_the_guards_refuse_a_second_id_and_a_wrong_photo_unless_an_admin_insists(collection):
    client, people = collection("sface"), orl()
    client.enroll("s10", people["s10"][:3])
    with refused(Reason.ALREADY_ENROLLED, "ALREADY_EXISTS", saying="s10"):
        client.enroll("twin", people["s10"][3])
    with refused(Reason.NOT_THIS_PERSON, "FAILED_PRECONDITION"):
        client.enroll("s10", people["s11"][0])

    client.enroll("twin", people["s10"][:3], override_guards=True)

    result = client.identify(people["s10"][4])
    assert (result.decision, result.person_id) == ("AMBIGUOUS", None)


def test_of_simultaneous_enrollments_of_one_face_exactly_one_gets_in(collection):
    client, photo = collection("sface"), orl()["s10"][0]

    def attempt(number):
        try:
            return client.enroll(f"id{number}", photo).photo_count
        except FacewardError as error:
            return error.reason

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(attempt, range(8)))
    assert sorted(map(str, outcomes)) == ["1"] + ["ALREADY_ENROLLED"] * 7


def test_simultaneous_additions_to_one_person_are_all_kept(collection):
    client = collection()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda shot: client.enroll("a", vectors=[vector("a", shot)]), range(24)))
    assert client.get_person("a").photo_count == client.get_collection().points == 24


def test_details_stay_unless_new_ones_are_given(collection):
    client, expiry = collection(), datetime(2999, 1, 2, 3, 4, 5, tzinfo=UTC)
    client.enroll("a", vectors=[vector("a")], name="N", consent="form-1", expire_time=expiry)
    client.enroll("a", vectors=[vector("a")], consent="form-2")
    person = client.get_person("a")
    assert (person.name, person.consent) == ("N", "form-2")
    assert person.expire_time.ToDatetime(UTC) == expiry
    assert not client.update_person("a", never_expires=True).HasField("expire_time")
    with refused(Reason.INVALID_ARGUMENT, saying="has passed"):
        client.update_person("a", expire_time=datetime.now(UTC) - timedelta(seconds=1))


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_batch_answers_for_each_person_in_order_and_goes_on_past_the_bad(
    collection, tmp_path, dry_run
):
    client, people = collection("sface"), orl()
    batch = [
        Applicant("s10", people["s10"][:2]),
        Applicant("lost", tmp_path / "missing.jpg"),
        Applicant("", people["s12"][:1]),
        Applicant("text", b"text"),
        Applicant("s11", people["s11"][:2]),
        Applicant("s10", people["s10"][2]),
        Applicant("again", people["s11"][1]),
    ]

    outcomes = list(client.enroll_many(batch, dry_run=dry_run))

    assert [(outcome.person_id, outcome.reason) for outcome in outcomes] == [
        ("s10", ""),
        ("lost", "UNREADABLE_FILE"),
        ("", "INVALID_ARGUMENT"),
        ("text", "NOT_A_PICTURE"),
        ("s11", ""),
        ("s10", ""),
        ("again", "ALREADY_ENROLLED"),
    ]
    stored = {person.person_id: person.photo_count for person in client.list_people()}
    assert stored == ({} if dry_run else {"s10": 3, "s11": 2})


def test_a_batch_run_again_adds_nothing(collection):
    client = collection()
    batch = [Applicant(f"p{i}", vectors=[vector(f"p{i}")]) for i in range(1200)]
    assert {statuses(each)[0] for each in client.enroll_many(batch[:700])} == {"ADDED"}
    again = [statuses(each)[0] for each in client.enroll_many(batch)]
    assert again == ["DUPLICATE"] * 700 + ["ADDED"] * 500
    assert len(list(client.list_people())) == client.get_collection().points == 1200


def test_a_failure_of_the_callers_own_iterator_reaches_the_caller(collection):
    def people():
        yield Applicant("s10", orl()["s10"][0])
        raise KeyError("the export broke")

    client = collection("pca")
    with pytest.raises(KeyError, match="the export broke"):
        list(client.enroll_many(people()))
    assert client.get_person("s10").photo_count == 1
