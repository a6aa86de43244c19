import time
from datetime import UTC, datetime, timedelta

import pytest

from faceward import Applicant, Decision, Reason
from faceward.spaces.fitted.generation import MINIMUM_PEOPLE
from faceward.v1 import common_pb2, people_pb2
from tests.support import refused
from tools.testbed.service import enroll_crowd, eventually, orl, raw_stub, vector

FITTED = ("pca", "kpca", "2dpca", "pca-lda", "mesh")


def enroll_orl(client, count, photos=4):
    people = dict(list(orl().items())[:count])
    list(client.enroll_many(Applicant(person, files[:photos]) for person, files in people.items()))
    client.wait_until_settled()
    return people


def test_default_exists_from_the_start_and_uses_sface(server):
    assert server.client().get_collection().space == "sface"


@pytest.mark.parametrize(
    "options",
    [
        {"space": "eigen"},
        {"space": "vector"},
        {"space": "vector", "dimension": 1},
        {"space": "vector", "dimension": 5000},
        {"space": "sface", "dimension": 64},
        {"space": "pca", "mesh_step": 2},
        {"name": "two words"},
        {"name": ""},
        {"stranger_rate": 0.5},
    ],
)
def test_a_collection_that_makes_no_sense_is_not_created(server, options):
    client = server.client("senseless")
    with refused(Reason.INVALID_ARGUMENT):
        client.create_collection(**options)
    with refused(Reason.COLLECTION_NOT_FOUND, "NOT_FOUND"):
        client.get_collection()


def test_a_collection_with_people_goes_only_by_force_and_its_name_starts_afresh(collection):
    client = collection()
    enroll_crowd(client)
    with refused(Reason.COLLECTION_EXISTS, "ALREADY_EXISTS"):
        client.create_collection()
    with refused(Reason.COLLECTION_NOT_EMPTY):
        client.delete_collection(client.collection)
    client.delete_collection(client.collection, force=True)
    assert client.create_collection(space="vector", dimension=64).people == 0
    assert client.identify(vector=vector("p1")).decision is Decision.NO_MATCH


def test_collections_do_not_see_each_others_people(collection):
    here, there = collection(), collection()
    for client in (here, there):
        enroll_crowd(client)
    here.enroll("a", vectors=[vector("a")])
    there.delete_person("p1")
    assert [c.identify(vector=vector("a", 1)).person_id for c in (here, there)] == ["a", None]
    assert [c.identify(vector=vector("p1", 1)).person_id for c in (here, there)] == ["p1", None]


def test_pages_cover_everyone_once(collection, server):
    client = collection()
    enroll_crowd(client, 25)
    request, pages = people_pb2.ListPeopleRequest(collection=client.collection, page_size=10), []
    with raw_stub(server) as (stub, metadata):
        while not pages or request.page_token:
            page = stub.ListPeople(request, metadata=metadata)
            pages.append([person.person_id for person in page.people])
            request.page_token = page.next_page_token
        request.page_token = "made up"
        with pytest.raises(Exception, match="page token"):
            stub.ListPeople(request, metadata=metadata)
    assert [len(page) for page in pages] == [10, 10, 5]
    assert [person for page in pages for person in page] == sorted(f"p{i}" for i in range(25))


def test_a_deleted_person_is_gone_from_the_reply_on(collection):
    client = collection()
    enroll_crowd(client)
    client.delete_person("p3")
    assert client.identify(vector=vector("p3")).scores.candidate != "p3"
    assert not client.verify("p3", vector=vector("p3"))
    for call in (client.get_person, client.delete_person):
        with refused(Reason.PERSON_NOT_FOUND, "NOT_FOUND"):
            call("p3")


def test_a_deleted_photo_stops_matching_and_the_last_stays(collection):
    client = collection()
    enroll_crowd(client)
    wrong = client.enroll("p3", vectors=[vector("other")], override_guards=True).photos[0].photo_id
    assert client.identify(vector=vector("other")).scores.distance < 1e-3
    assert client.delete_photo("p3", wrong).photo_count == 1
    assert not client.identify(vector=vector("other"))
    assert client.identify(vector=vector("p3", 1)).person_id == "p3"
    with refused(Reason.PHOTO_NOT_FOUND):
        client.delete_photo("p3", wrong)
    with refused(Reason.LAST_PHOTO, "FAILED_PRECONDITION"):
        client.delete_photo("p3", client.get_person("p3").photos[0].photo_id)


def test_an_expired_person_stops_matching_at_once_and_is_purged(collection):
    client = collection()
    enroll_crowd(client)
    assert client.identify(vector=vector("p1", 1)).person_id == "p1"
    expiry = datetime.now(UTC) + timedelta(seconds=3)
    for person in ("p1", "p2"):
        client.update_person(person, expire_time=expiry)
    client.update_person("p2", expire_time=expiry + timedelta(days=1))

    time.sleep(max((expiry - datetime.now(UTC)).total_seconds(), 0))

    assert not client.identify(vector=vector("p1", 1))
    assert client.identify(vector=vector("p2", 1)).person_id == "p2"
    trail = lambda: client.audit(collection=client.collection, person_id="p1")  # noqa: E731
    eventually(lambda: "expire_person" in [entry.action for entry in trail()])
    assert client.enroll("p1", vectors=[vector("p1")]).photo_count == 1


@pytest.mark.parametrize("space", FITTED)
def test_a_fitted_space_fits_itself_and_serves_every_call(collection, space):
    client, people = collection(space), orl()
    for count, (person, files) in enumerate(list(people.items())[: MINIMUM_PEOPLE + 2], start=1):
        client.enroll(person, files[:4])
        if count < MINIMUM_PEOPLE:
            with refused(Reason.GALLERY_TOO_SMALL, "FAILED_PRECONDITION", f"has {count}"):
                client.identify(files[0])
        else:
            assert client.identify(files[0]).person_id == person
    assert client.verify(person, files[1]).person_id == person
    assert not client.identify(list(people.values())[-1][0])
    assert len(client.augment(person).faces) == 3
    own, unknown = client.quality(files[0]), client.quality(list(people.values())[-1][0])
    assert own.grade == common_pb2.GRADE_IDENTICAL or own.psnr_db > 10
    assert unknown.reconstruction.startswith(b"\x89PNG")


def test_after_a_deletion_the_space_is_as_if_the_person_had_never_been_there(collection):
    with_them, without = collection("pca"), collection("pca")
    people = enroll_orl(with_them, MINIMUM_PEOPLE + 2)
    enroll_orl(without, MINIMUM_PEOPLE + 1)
    gone, files = list(people.items())[-1]
    assert with_them.quality(files[0]) != without.quality(files[0])

    with_them.delete_person(gone)

    assert not with_them.identify(files[0])
    with_them.wait_until_settled()
    assert with_them.quality(files[0]) == without.quality(files[0])
    assert with_them.identify(files[0]) == without.identify(files[0])


def test_a_fitted_space_that_falls_below_its_minimum_shuts_and_opens_again(collection):
    client = collection("pca")
    person, files = enroll_orl(client, MINIMUM_PEOPLE).popitem()
    client.delete_person(person)
    with refused(Reason.GALLERY_TOO_SMALL):
        client.identify(files[0])
    assert client.wait_until_settled().dimension == 0
    client.enroll(person, files[:2])
    assert client.identify(files[0]).person_id == person


@pytest.mark.parametrize(
    ("source", "destination"),
    [
        ({"space": "pca"}, {"space": "sface"}),
        ({"space": "sface"}, {"space": "pca", "detector": True}),
    ],
)
def test_a_copy_in_another_space_knows_everyone_without_a_new_enrollment(
    collection, source, destination
):
    old, new = collection(**source), collection(**destination)
    people = enroll_orl(old, MINIMUM_PEOPLE + 1)
    old.update_person("s10", name="N", consent="form-1")
    old.augment("s10", store=True)

    for _ in range(2):
        outcomes = list(old.copy_collection(old.collection, new.collection))
        assert [(each.reason, each.photo_count) for each in outcomes] == [("", 4)] * len(people)

    new.wait_until_settled()
    assert all(new.identify(files[0]).person_id == person for person, files in people.items())
    copied = new.get_person("s10")
    assert (copied.name, copied.consent, list(copied.lambdas)) == ("N", "form-1", [0.5])
    assert new.enroll("s10", people["s10"][0]).photo_count == 4


def test_arcface_needs_its_licence_accepted_and_the_audit_trail_records_that(server, collection):
    with refused(Reason.LICENSE_NOT_ACCEPTED, "FAILED_PRECONDITION", "non-commercial"):
        server.client("unlicensed").create_collection(space="arcface")
    client = collection("arcface", accept_license=True)
    people = enroll_orl(client, 3)
    assert all(client.identify(files[5]).person_id == person for person, files in people.items())
    assert client.get_collection().dimension == 512
    outcomes = {entry.action: entry.outcome for entry in client.audit(collection=client.collection)}
    assert outcomes["create_collection"] == "licence of arcface accepted"


def test_an_update_changes_and_records_only_what_it_names(collection, cli):
    client = collection("sface", stranger_rate=0.002)
    flags = ("--learn", "on", "--keep-faces-days", 7, "--json")
    (row,) = cli("collection", "update", client.collection, *flags).rows
    assert (row["learn"], row["keep_faces_days"], row["stranger_rate"]) == (True, 7, 0.002)
    changed = client.update_collection(learn=False, stranger_rate=0.002)
    assert (changed.learn, changed.keep_faces_days) == (False, 7)
    assert [entry.outcome for entry in client.audit(collection=client.collection)][:2] == [
        "learn on → off",
        "learn off → on, keep faces days 0 → 7",
    ]


@pytest.mark.parametrize(
    ("space", "change", "reason"),
    [
        ("vector", {"learn": True}, Reason.WRONG_INPUT_FOR_SPACE),
        ("pca", {"learn": True}, Reason.WRONG_INPUT_FOR_SPACE),
        ("vector", {"keep_faces_days": 1}, Reason.WRONG_INPUT_FOR_SPACE),
        ("sface", {"keep_faces_days": -1}, Reason.INVALID_ARGUMENT),
        ("sface", {"keep_faces_days": 3_651}, Reason.INVALID_ARGUMENT),
    ],
)
def test_a_setting_that_cannot_work_is_refused_whole(collection, space, change, reason):
    client = collection(space)
    with refused(reason):
        client.update_collection(stranger_rate=0.01, **change)
    assert client.get_collection().stranger_rate == 0.001


def test_a_copy_gives_an_existing_destination_only_the_rates_that_it_names(collection, cli):
    old, new = collection(verify_rate=0.01), collection()
    enroll_crowd(old, 3)
    copy = ("collection", "copy", old.collection, new.collection)
    assert "another --dimension" in cli(*copy, "--dimension", 32).err
    assert cli(*copy, "--stranger-rate", "0.01%").status == 0
    copied = new.get_collection()
    assert (copied.people, copied.stranger_rate, copied.verify_rate) == (3, 0.0001, 0.0001)


def test_a_large_collection_is_erased_whole_over_several_writes(collection):
    client = collection()
    enroll_crowd(client, 1_100)
    client.delete_collection(client.collection, force=True)
    assert next(client.audit(collection=client.collection)).outcome == "1100 people"
    assert client.create_collection(space="vector", dimension=64).people == 0
