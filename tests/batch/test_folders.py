import os

import pytest

from faceward.batch.folders import survey
from tests.support import refused


@pytest.fixture
def found(tmp_path):
    def found(*names):
        for name in names:
            path = tmp_path / name
            (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
            path.touch()
        return [(f.person_id, f.path.name, bool(f.refusal)) for f in survey(tmp_path)]

    return found


def test_what_systems_leave_about_is_passed_over(found):
    litter = (".DS_Store", "Thumbs.db", "007/._a.jpg", "007/desktop.ini", "__MACOSX/007/a.jpg")
    assert found(*litter, "people.csv", "007/2030/a.jpg") == [("007", "a.jpg", False)]


def test_files_are_the_people_unless_a_folder_holds_pictures(found):
    assert found("007.jpg", "e\u0301.png", "new/") == [
        ("007", "007.jpg", False),
        ("é", "e\u0301.png", False),
        ("new", "new", True),
    ]


def test_a_loose_picture_and_an_empty_folder_are_reported(found):
    assert found("s1/a.jpg", "s2/.DS_Store", "group.jpg") == [
        ("s1", "a.jpg", False),
        ("s2", "s2", True),
        ("", "group.jpg", True),
    ]


def test_a_stray_folder_among_files_named_by_id_does_not_become_a_person(found):
    with refused("INVALID_ARGUMENT", saying="such as old"):
        found("s1.jpg", "s2.jpg", "old/s3.jpg")


def test_a_name_that_is_not_utf8_may_be_a_photos_but_not_a_persons(found):
    latin = os.fsdecode(b"caf\xe9")
    assert found(f"{latin}/a.jpg", f"s1/{latin}") == [("", "a.jpg", True), ("s1", latin, False)]
