import shutil

import pytest

from faceward import Applicant
from tools.testbed.service import Run, orl, vector


@pytest.fixture
def site(collection):
    client, people = collection("sface"), orl()
    list(client.enroll_many(Applicant(person, people[person][:3]) for person in ("s10", "s11")))
    return client, people, ("--collection", client.collection, "--json")


def test_identify_prints_a_line_a_file_and_goes_on_past_a_bad_one(cli, site, tmp_path):
    _, people, flags = site
    shutil.copy(people["s10"][5], tmp_path / "a.jpg")
    shutil.copy(people["s12"][5], tmp_path / "c")
    for name in ("b.png", ".DS_Store", "Thumbs.db", "._a.jpg"):
        (tmp_path / name).write_text("no picture")

    run = cli("identify", tmp_path, people["s11"][5], *flags)

    assert [(row["decision"], row["person_id"], row["reason"]) for row in run.rows] == [
        ("MATCH", "s10", None),
        ("UNUSABLE", None, "NOT_A_PICTURE"),
        ("NO_MATCH", None, None),
        ("MATCH", "s11", None),
    ]
    assert (run.rows[0]["file"], run.status) == (str(tmp_path / "a.jpg"), 1)
    visit = cli("identify", "--visit", *people["s10"][5:], *flags)
    assert ([row["person_id"] for row in visit.rows], visit.status) == (["s10"], 0)


def test_verify_exits_with_zero_on_a_match_alone(cli, site):
    _, people, flags = site
    runs = [cli("verify", claim, people["s10"][5], *flags) for claim in ("s10", "s11")]
    assert [(r.rows[0]["decision"], r.status) for r in runs] == [("MATCH", 0), ("NO_MATCH", 3)]


def test_quality_says_identical_for_equal_pictures(cli, site):
    _, people, flags = site
    first, second = people["s10"][:2]
    (same,) = cli("quality", first, "--reference", first, *flags).rows
    assert (same["psnr_db"], same["grade"], same["usable"]) == (None, "identical", True)
    assert 10 < cli("quality", first, "--reference", second, *flags).rows[0]["psnr_db"] < 40


def test_people_are_listed_shown_changed_and_deleted(cli, site, tmp_path):
    flags = site[2]
    assert [row["person_id"] for row in cli("person", "list", *flags).rows] == ["s10", "s11"]
    cli("person", "update", "s10", "--name", "N", "--expiry", "2999-01-01T00:00Z", *flags)
    (shown,) = cli("person", "show", "s10", "--out", tmp_path, *flags).rows
    assert (shown["name"], shown["expire_time"]) == ("N", "2999-01-01T00:00:00Z")
    assert {file.stem for file in tmp_path.iterdir()} == {p["photo_id"] for p in shown["photos"]}
    assert cli("person", "delete", "s10", *flags).status == 0
    again = cli("person", "delete", "s10", *flags)
    assert (again.status, again.out) == (1, "")
    assert "PERSON_NOT_FOUND" in again.err


def test_collections_are_created_changed_copied_and_deleted(cli, server):
    assert cli("collection", "create", "own", "--space", "vector", "--dimension", 64).status == 0
    server.client("own").enroll("a", vectors=[vector("a")])
    cli("collection", "update", "own", "--stranger-rate", "1%")
    assert cli("collection", "copy", "own", "copied").status == 0
    (shown,) = cli("collection", "show", "copied", "--json").rows
    assert (shown["people"], shown["stranger_rate"], shown["dimension"]) == (1, 0.01, 64)
    assert cli("collection", "delete", "own").status == 1
    assert cli("collection", "delete", "own", "--force").status == 0
    assert "own" not in [row["name"] for row in cli("collection", "list", "--json").rows]


def test_a_new_key_works_until_it_is_revoked(cli):
    secret = cli("key", "create", "hr-job", "--role", "enroller").out.strip()
    assert cli("person", "list", api_key=secret).status == 0
    cli("key", "revoke", "hr-job")
    assert "UNAUTHENTICATED" in cli("person", "list", api_key=secret).err
    assert cli("audit", "--limit", 1, "--json").rows[0]["action"] == "revoke_key"
    assert secret not in cli("key", "list", "--json").out


def test_a_missing_key_and_a_bad_setting_get_a_sentence(server, tmp_path):
    assert Run("status", target=server.target, home=tmp_path).status == 0
    assert "FACEWARD_API_KEY" in Run("person", "list", target=server.target, home=tmp_path).err
    assert "write HOST:PORT" in Run("serve", "--listen", "50051", home=tmp_path).err


def test_a_table_shows_control_characters_as_text(cli, site, tmp_path):
    shutil.copy(site[1]["s10"][5], tmp_path / "a\x1b[2J\n.pgm")
    table = cli("identify", tmp_path, "--collection", site[0].collection).out
    assert len(table.splitlines()) == 2
    assert r"a\x1b[2J\n.pgm" in table
