"""What successive staff files do to people's details and entry."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import openpyxl
import pytest

from faceward.cli import main
from tools.testbed.service import orl

FACES = [photos[0] for photos in orl().values()]


@pytest.fixture
def client(collection):
    return collection("sface")


@pytest.fixture
def flags(client, server):
    return [
        f"--collection={client.collection}",
        f"--home={server.home}",
        f"--target={server.target}",
    ]


@pytest.fixture
def enroll(flags, tmp_path, capsys, monkeypatch):
    """Runs the command in this process. Gives its status, its JSON by ID, and what it told."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("gc.set_threshold", lambda *_: None)

    def enroll(text, *more):
        (tmp_path / "staff.csv").write_text(text.format(*FACES) + "\n", encoding="utf-8")
        status = main(["enroll", "staff.csv", "--json", *flags, *more])
        out, err = capsys.readouterr()
        return status, {row["person_id"]: row for row in map(json.loads, out.splitlines())}, err

    return enroll


def terms(person):
    times = ("start_time", "expire_time")
    years = [getattr(person, t).ToDatetime(UTC).year if person.HasField(t) else None for t in times]
    return (*years, list(person.groups), list(person.badges))


def test_a_blank_clears_only_in_a_sync_and_only_in_a_row_that_is_accepted(client, enroll):
    header = "id,photo,start,expiry,groups,badge,status\n"
    assert enroll(header + "a,{0},2020-06-01,2090-06-01,north,0042;7,")[0] == 0
    given = (2020, 2090, ["north"], ["0042", "7"])
    for text, more, status in (
        (header + "a,,,,,,", [], 0),
        ("id,status\na,Active", ["--sync"], 0),
        (header + "a,,,,,,Sabbatical", ["--sync"], 3),
        (header + "a,,,,,,", ["--sync", "--dry-run"], 0),
    ):
        assert (enroll(text, *more)[0], terms(client.get_person("a"))) == (status, given)
    _, rows, _ = enroll(header + "a,,,1900-01-01,,,", "--sync")
    assert (rows["a"]["change"], terms(client.get_person("a"))) == ("CHANGED", (None, None, [], []))
    assert enroll(header + "a,,,,,,", "--sync")[1]["a"]["change"] == "UNCHANGED"


def test_a_blank_leaves_what_was_set_by_hand_or_by_another_list(client, enroll):
    client.enroll("a", FACES[0], groups=["lab"], badges=["1"])
    enroll("id,expiry,groups\na,2090-06-01,south", "--sync", "--list=contractors")
    enroll("id,expiry,groups,badge\na,2080-06-01,north,2", "--sync")
    enroll("id,expiry,groups,badge\na,,,", "--sync")
    assert terms(client.get_person("a")) == (None, 2090, ["lab", "south"], ["1"])


def test_only_a_new_consent_lifts_a_withdrawal(client, enroll):
    assert enroll("id,photo,consent\na,{0},form-1\nb,{1},Nein")[0] == 3
    assert [person.person_id for person in client.list_people()] == ["a"]
    enroll("id,consent\na,widerrufen", "--refused-consent=widerrufen")
    for cell, status in (("not signed", 3), ("widerrufen", 3), ("", 0), ("Form 1", 0)):
        outcome = enroll(f"id,consent,status\na,{cell},Active", "--sync")
        assert (outcome[0], bool(client.identify(FACES[0]))) == (status, False)
    assert "a withdrew their consent, and stays out" in outcome[2]
    enroll("id,consent\na,Ja 2024-05-01", "--given-consent=Ja")
    assert not client.identify(FACES[0])
    enroll(f"id,consent\na,Ja {datetime.now(UTC).date()}", "--given-consent=Ja")
    assert client.identify(FACES[0]).person_id == "a"


def test_a_consent_dated_before_a_withdrawal_by_hand_does_not_lift_it(client, enroll):
    enroll("id,photo,consent\na,{0},yes", "--sync")
    client.update_person("a", consent_withdrawn=True)
    enroll("id,consent,Consent date\na,yes,2024-05-01", "--sync")
    assert not client.identify(FACES[0])


def test_someone_who_left_and_withdrew_needs_more_than_a_new_consent(client, enroll):
    enroll("id,photo\na,{0}")
    enroll("id,consent,status\na,withdrawn,Terminated")
    client.update_person("a", consent="form-2")
    assert not client.identify(FACES[0])


@pytest.mark.parametrize(
    ("header", "ended", "back", "lacking"),
    [
        ("id,status,expiry", "Terminated,", "Active,", "id,expiry\na,2090-06-01"),
        ("id,status,expiry", "Active,2020-06-01", "Active,", "id,status\na,Active"),
        ("id,status,name", "Terminated,", "Active,", "id,status,expiry\na,n/a,2090-06-01"),
        ("id,Contract end,Leaving date", ",2020-06-01", ",", "id,Contract end\na,2090-06-01"),
    ],
)
def test_a_file_that_lacks_the_column_which_ended_someone_does_not_restore_them(
    client, enroll, header, ended, back, lacking
):
    enroll("id,photo\na,{0}\nb,{1}")
    enroll(f"{header}\na,{ended}")
    for more in ([], ["--sync"]):
        status, _, told = enroll(lacking, *more)
        assert (status, "--leave-list default" in told) == (3, True)
        assert not client.identify(FACES[0])
    enroll("id\nb", "--sync")
    assert enroll("id\na\nb", "--sync")[0] == 3
    assert enroll(f"{header}\na,{back}\nb,{back}", "--sync")[1]["a"]["change"] == "RETURNER"
    enroll("id\nb", "--sync")
    assert enroll("id\na\nb", "--sync")[1]["a"]["change"] == "RETURNER"


def test_a_yes_undoes_no_withdrawal_in_a_file_that_lacks_the_column_of_withdrawals(client, enroll):
    enroll("id,photo,consent\na,{0},yes", "--sync")
    enroll("id,consent,Consent withdrawn\na,yes,yes", "--sync")
    enroll("id,consent,status\na,yes,Left", "--sync")
    _, _, told = enroll("id,consent,status\na,yes,Active", "--sync")
    assert ("stays out" in told, bool(client.identify(FACES[0]))) == (True, False)
    enroll("id,consent,Consent withdrawn\na,yes,no", "--sync")
    assert client.identify(FACES[0]).person_id == "a"


@pytest.mark.parametrize("more", [[], ["--sync"]])
def test_a_leavers_id_with_a_newcomers_photo_does_not_let_the_leaver_in(client, enroll, more):
    header, photos = "id,photo,badge,status\n", next(iter(orl().values()))
    enroll(header + "a,{0},1,Active\nb,{1},2,Active")
    later_photo = next(each for each in photos[1:] if client.verify("a", each))
    enroll(header + "a,,1,Left")
    for row, *flag in (["a,not-there-yet.jpg,3,Active"], ["a,{3},3,Active", "--override-guards"]):
        assert enroll(header + row + "\nb,{1},2,Active", *more, *flag)[0] == 3
    status, rows, told = enroll(header + "a,{2},3,Active\nb,{1},2,Active", *more)
    assert (status, rows["a"]["reason"], "a stays out" in told) == (3, "NOT_THIS_PERSON", True)
    assert (bool(client.identify(FACES[0])), client.get_person("a").badges) == (False, [])
    returned = header + f"a,{later_photo},3,Active\nb,{{1}},2,Active"
    assert enroll(returned, "--dry-run", *more)[1]["a"]["change"] == "RETURNER"
    assert not client.identify(FACES[0])
    status, rows, _ = enroll(returned, *more)
    assert (status, rows["a"]["change"], client.identify(FACES[0]).badge) == (0, "RETURNER", "3")


@pytest.mark.parametrize("more", [[], ["--sync"]])
def test_a_newcomers_consent_does_not_undo_the_withdrawal_of_the_ids_last_holder(
    client, enroll, more
):
    enroll("id,photo,consent\na,{0},form-101")
    client.update_person("a", consent_withdrawn=True)
    for photo in ("{1}", "not-there-yet.jpg"):
        assert enroll(f"id,photo,consent\na,{photo},form-102", *more)[0] == 3
        assert not client.identify(FACES[0])
    assert enroll("id,photo,consent\na,{0},form-102", *more)[1]["a"]["change"] == "RETURNER"


def test_a_file_that_lost_the_column_of_withdrawals_shows_no_new_reference(client, enroll):
    enroll("id,photo\na,{0}", "--sync")
    enroll("id,consent,Consent withdrawn\na,form-101,yes", "--sync")
    enroll("id,consent\na,form-101", "--sync")
    assert not client.identify(FACES[0])


def test_the_whole_lists_yes_does_not_undo_a_withdrawal_that_another_file_gave(client, enroll):
    enroll("id,photo,consent\na,{0},yes", "--sync")
    enroll("id,consent\na,withdrawn")
    enroll("id,consent\na,yes", "--sync")
    assert not client.identify(FACES[0])


def test_a_list_corrects_two_references_that_it_had_swapped(client, enroll):
    for first, second in ((101, 102), (102, 101), (101, 102)):
        enroll(f"id,photo,consent\na,{{0}},form-{first}\nb,{{1}},form-{second}", "--sync")
    assert [person.consent for person in client.list_people()] == ["form-101", "form-102"]


def test_a_photo_that_was_refused_for_a_leaver_is_examined_again_once_they_are_back(client, enroll):
    enroll("id,photo\na,{0}\nb,{1}", "--sync")
    odd = next(each for each in next(iter(orl().values())) if not client.verify("a", each))
    enroll("id\nb", "--sync")
    assert enroll(f"id,photo\na,{odd}\nb,", "--sync")[1]["a"]["reason"] == "NOT_THIS_PERSON"
    client.update_person("a", leave_lists=["default"])
    assert enroll(f"id,photo\na,{odd}\nb,", "--sync")[1]["a"]["added"] == 1


def test_a_note_about_a_leaver_does_not_stop_the_sync_that_shuts_them_out(client, enroll):
    enroll("id,photo,status,Notes\na,{0},Active,\nb,{1},Active,", "--sync")
    for note in ("Resigned", "Leaver", "2026-05-01"):
        assert enroll(f"id,status,Notes\na,Left,{note}\nb,Active,", "--sync")[0] == 0
    assert not client.identify(FACES[0])


def test_a_leaver_is_not_restored_under_a_name_that_only_shares_a_word(client, enroll):
    enroll("id,photo,name\na,{0},Contractor North")
    enroll("id,status\na,Left")
    assert enroll("id,name,status\na,Contractor South,Active")[0] == 3
    assert not client.identify(FACES[0])
    assert enroll("id,name,status\na,North Gate Contractor,Active")[1]["a"]["change"] == "RETURNER"


def test_a_taken_badge_is_reported_and_a_joiner_gets_in_once_it_is_free(client, enroll):
    enroll("id,photo,badge\na,{0},1\nb,{1},2")
    another = list(orl().values())[1][1]
    status, rows, _ = enroll(f"id,photo,badge,name\na,,1,\nb,{another},1,B\nc,{{2}},1,", "--sync")
    assert (status, rows["b"]["added"], client.get_person("b").name) == (3, 1, "B")
    assert [rows[each]["photos"][-1]["reason"] for each in "bc"] == ["BADGE_EXISTS"] * 2
    assert enroll("id,photo,badge,status\na,,1,Left\nb,,2,\nc,{2},1,", "--sync")[0] == 0
    assert list(client.get_person("c").badges) == ["1"]


@pytest.mark.one_database
def test_the_command_needs_nothing_that_windows_lacks(client, flags, tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "photo", "expiry"], ["a", str(FACES[0]), "9999-12-31"], ["b", "gone"]):
        book.active.append(row)
    book.save(tmp_path / "staff.xlsx")
    program = """
import os, signal, sys, time
sys.modules.update(dict.fromkeys("fcntl grp pwd pty resource termios".split()))
lacking = "chown fchmod fchown fork getegid geteuid getgid getuid mkfifo pread sched_getaffinity "
lacking += "statvfs O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK SIGHUP SIGKILL SIGPIPE tzset"
import asyncio, shutil  # These choose by the platform's name.
for module in (os, signal, time):
    for name in lacking.split():
        vars(module).pop(name, None)
from faceward.cli import main
sys.exit(main())
"""
    command = [sys.executable, "-c", program, "enroll", "staff.xlsx", *flags]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (run.returncode, "Enrolled 1 of 2" in run.stdout) == (3, True), run.stderr


@pytest.mark.parametrize(
    ("withdrawn", "listed", "named"),
    [
        ("https://hr.example/people/2291.pdf", "https://hr.example/people/2291.pdf", "/people"),
        ("https://hr.example/forms/2291.pdf", "https://new.example/consents/2291.pdf", ""),
        ("Einwilligung-2291", "Einwilligung-2291", "Einwilligung"),
    ],
)
def test_a_consent_is_no_newer_for_a_named_word_or_a_move(client, enroll, withdrawn, listed, named):
    client.enroll("a", [FACES[0]], consent=withdrawn)
    client.update_person("a", consent_withdrawn=True)
    word = f"https://hr.example{named}" if named.startswith("/") else named
    flags = ["--sync", f"--given-consent={word}"] if word else ["--sync"]
    enroll(f"id,photo,consent\na,{{0}},{listed}", *flags)
    assert not client.identify(FACES[0])
    enroll(f"id,photo,consent\na,{{0}},{listed.replace('2291', '3105')}", *flags)
    assert client.identify(FACES[0])


@pytest.mark.parametrize("is_erased", [False, True])
@pytest.mark.parametrize(
    ("old", "cells"),
    [
        ("Yes (paper form)", "Yes (paper form),2291,"),
        ("Y", "Y,form-2291,"),
        ("1", "1,No. 7,"),
        ("1", "1; form-2291,,"),
        ("1", "1 form-2291,,"),
        ("Opted in", "TRUE,#1234,"),
        ("Yes", "Yes,https://hr.example/consents/2291.pdf,"),
        ("Yes", "Yes,form-2291,45413"),
        ("", "Yes,form-2291,"),
    ],
)
def test_a_reference_that_joins_an_old_yes_undoes_no_withdrawal(
    client, enroll, old, cells, is_erased
):
    assert enroll(f"id,photo,consent\na,{{0}},{old}", "--sync")[0] == 0
    client.update_person("a", consent_withdrawn=True)
    if is_erased:
        client.delete_person("a")
    start = "id,photo,consent,consent reference,consent date\na,{0}"
    enroll(f"{start},{cells}", "--sync")
    assert not client.identify(FACES[0])
    enroll(f"{start},{cells.rpartition(',')[0]},{datetime.now(UTC).date()}", "--sync")
    assert client.identify(FACES[0])


def test_a_new_reference_beside_a_yes_undoes_the_withdrawal_of_another(client, enroll):
    start = "id,photo,consent,consent reference\na,{0}"
    enroll(f"{start},1,form-2291", "--sync")
    client.update_person("a", consent_withdrawn=True)
    for cells, may_enter in (("TRUE,form-2291 scan_0042.pdf", False), ("1,form-3105", True)):
        enroll(f"{start},{cells}", "--sync")
        assert bool(client.identify(FACES[0])) == may_enter
