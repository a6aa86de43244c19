"""One ID in several collections: a person's copies go with them, and other people never do."""

import json
import uuid
import zipfile

import pytest

from faceward import Reason
from tests.support import refused
from tools.testbed.service import vector


@pytest.fixture
def held(collection):
    """An ID, and the clients of its first holder's collection, of its copy, and of a namesake's."""
    person_id, first, copy, second = uuid.uuid4().hex, collection(), collection(), collection()
    first.enroll(person_id, vectors=[vector("first"), vector("first", 1)], name="First")
    list(first.copy_collection(first.collection, copy.collection))
    second.enroll(person_id, vectors=[vector("second")], name="Second")
    for client, face in ((first, "first"), (copy, "first"), (second, "second")):
        client.verify(person_id, vector=vector(face))
    return person_id, first, copy, second


def names(*clients):
    return sorted(client.collection for client in clients)


def covered(export):
    """The collections of its records, of its events, and of its audit entries."""
    parts = export.records, [each.event for each in export.events], export.audit_entries
    return [sorted({each.collection for each in part}) for part in parts]


def test_an_export_has_a_persons_copies_and_names_who_is_left_out(held):
    person_id, first, copy, second = held
    for client in (first, copy):
        export = client.export_person(person_id)
        assert (covered(export), export.left_out) == ([names(first, copy)] * 3, names(second))
    export = second.export_person(person_id)
    assert (covered(export), export.left_out) == ([names(second)] * 3, names(first, copy))


def test_an_erasure_everywhere_leaves_and_names_another_holder_also_when_repeated(held):
    person_id, first, copy, second = held
    deleted = copy.delete_person(person_id, everywhere=True)
    assert (deleted.erased_from, deleted.still_in) == (names(first, copy), names(second))
    with refused(Reason.PERSON_NOT_FOUND, saying=second.collection):
        copy.delete_person(person_id, everywhere=True)
    assert second.get_person(person_id).name == "Second"


def test_nothing_is_exported_or_erased_until_a_collection_says_who_is_meant(
    held, collection, cli, tmp_path
):
    person_id, first, copy, second = held
    out = tmp_path / "export.zip"
    for where in ((), ("--collection", collection().collection)):
        for words in (("export", person_id, "--out", out), ("delete", person_id, "--everywhere")):
            run = cli("person", *words, *where)
            assert run.status and "--collection" in run.err
            assert all(name in run.err for name in names(first, copy, second))
    assert not out.exists() and first.get_person(person_id).also_in == names(copy, second)

    run = cli("person", "export", person_id, "--out", out, "--collection", first.collection)
    assert second.collection in run.err
    with zipfile.ZipFile(out) as archive:
        assert {each["name"] for each in json.loads(archive.read("person.json"))} == {"First"}
        assert not any(second.collection.encode() in archive.read(n) for n in archive.namelist())


def test_a_namesake_is_not_taken_for_someone_who_was_erased(held, cli, tmp_path):
    person_id, first, _, second = held
    first.delete_person(person_id, everywhere=True)
    out = tmp_path / "export.zip"
    for words in (("export", person_id, "--out", out), ("delete", person_id, "--everywhere")):
        run = cli("person", *words)
        assert run.status and "different people" in run.err
    assert not out.exists() and second.get_person(person_id).name == "Second"


@pytest.mark.parametrize("erased_first", ["source", "copy"])
def test_a_person_is_still_told_apart_once_they_are_erased_here_and_there(held, erased_first):
    person_id, first, copy, second = held
    one, other = (first, copy) if erased_first == "source" else (copy, first)
    deleted = one.delete_person(person_id)
    assert (deleted.still_in, deleted.copies_in) == (names(other, second), names(other))
    both = names(first, copy)
    for client in (one, other):
        assert covered(client.export_person(person_id)) == [names(other), both, both]
    assert covered(second.export_person(person_id)) == [names(second)] * 3

    assert one.delete_person(person_id, everywhere=True).erased_from == names(other)
    assert covered(one.export_person(person_id)) == [[], both, both]
    second.delete_person(person_id)
    assert covered(second.export_person(person_id)) == [[], names(second), names(second)]


def test_someone_who_takes_the_id_in_a_copy_later_is_another_person(held):
    person_id, first, copy, _ = held
    first.delete_person(person_id, everywhere=True)
    copy.enroll(person_id, vectors=[vector("cy")])
    assert covered(first.export_person(person_id)) == [[], names(first), names(first)]
    assert covered(copy.export_person(person_id)) == [names(copy), [], names(copy)]


def test_an_export_has_the_visits_to_a_source_that_was_deleted(held):
    person_id, first, copy, _ = held
    first.delete_collection(first.collection, force=True)
    first.create_collection(space="vector", dimension=2)
    both = names(first, copy)
    assert covered(copy.export_person(person_id)) == [names(copy), both, both]


def test_each_erasure_in_one_collection_names_the_copies_and_no_other_holder(held, cli):
    person_id, first, copy, second = held
    photo_id = first.get_person(person_id).photos[0].photo_id
    for words in (
        ("delete-photo", person_id, photo_id),
        ("update", person_id, "--expiry", "+8h"),
        ("list", "--without-consent", "--erase", "--dry-run"),
        ("list", "--without-consent", "--erase"),
    ):
        run = cli("person", *words, "--collection", first.collection)
        assert run.status == 0
        told = [line for line in run.err.splitlines() if copy.collection in line]
        assert len(told) == 1 and second.collection not in told[0], words
    erasure = next(e for e in first.audit(person_id=person_id) if e.action == "delete_person")
    assert erasure.outcome == f"also in {copy.collection}"


def test_a_ban_names_another_holder_whom_it_does_not_reach(held, cli):
    person_id, first, copy, second = held
    run = cli("person", "update", person_id, "--status", "banned", "--collection", first.collection)
    assert (second.collection in run.err, copy.collection in run.err) == (True, False)


def test_copying_again_names_those_who_are_only_in_the_destination(held, cli):
    person_id, first, copy, _ = held
    first.enroll("in-both", vectors=[vector("in-both")])
    assert person_id not in cli("collection", "copy", first.collection, copy.collection).err
    first.delete_person(person_id)
    run = cli("collection", "copy", first.collection, copy.collection)
    assert (run.status, person_id in run.err, "in-both" in run.err) == (0, True, False)


def test_a_collection_that_never_held_the_id_does_not_stand_for_anothers_holder(collection):
    person_id, holding, other = uuid.uuid4().hex, collection(), collection()
    holding.enroll(person_id, vectors=[vector(person_id)])
    with refused(Reason.PERSON_NOT_FOUND, saying=holding.collection):
        other.export_person(person_id)
    with refused(Reason.PERSON_NOT_FOUND, saying=holding.collection):
        other.delete_person(person_id, everywhere=True)
    assert holding.get_person(person_id).photo_count == 1
