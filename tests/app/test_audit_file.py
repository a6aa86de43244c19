"""The audit file: how it is followed, and what a replay makes of a damaged one."""

import json
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from faceward.app.admin import keys
from faceward.app.replay.audit_file import AuditFile
from faceward.app.replay.report import Left
from faceward.entry.permissions import SERVICE, Role
from faceward.errors import FacewardError
from faceward.settings import Settings
from faceward_storage import database
from faceward_storage.audit_trail import audit
from faceward_storage.galleries.entry_rights import Status
from tests.app.restorable import SOON, Restorable, restorable_site


@pytest.fixture
def live(new_store, tmp_path):
    with restorable_site(new_store, tmp_path) as site:
        yield site


def test_a_file_with_a_gap_restores_nothing_unless_that_is_accepted(live):
    keys.create(live.replica, SERVICE, "door", Role.DOOR, [])
    live.back_up()
    for each in ("p000", "p001", "p002"):
        live.update("a", each, status=Status.BANNED)
    keys.rotate(live.replica, SERVICE, "door", timedelta())
    live.follow()
    lines = live.file.read_text().splitlines(keepends=True)
    altered = lines[-3].replace('"previous_id": "', '"previous_id": "1')
    for instead in ("", altered, "\0" * 40 + "\n"):
        live.file.write_text("".join([*lines[:-3], instead, *lines[-2:]]))
        live.restores_nothing("Changes are missing")

    after = live.restored(follow=False, accept_gaps=True)

    assert [i for i, reason in after.refusals().items() if reason] == ["p000", "p002"]
    assert after.report.warnings and after.left == {(Left.KEY_UNCERTAIN, "door")}
    assert keys.reinstate(after.replica, SERVICE, []) == []


def test_a_file_that_is_foreign_empty_or_ends_too_soon_restores_nothing(live, new_store, tmp_path):
    live.follow()
    live.delete("a", "p000")
    live.back_up()
    live.restores_nothing("ends before the backup")
    live.file.write_text("")
    live.restores_nothing("holds no change")
    other = Restorable(live.stack, new_store, tmp_path, Settings.load(**new_store()))
    other.follow()
    live.restores_nothing("another site", accept_gaps=True)
    with pytest.raises(FacewardError, match="another site"):
        live.follow()


def test_a_file_may_be_cut_reordered_or_lack_what_the_backup_holds(live):
    live.delete("a", "p003")
    live.back_up()
    for each in ("p000", "p001"):
        live.update("a", each, status=Status.BANNED)
    live.follow()
    whole = live.file.read_bytes()
    lines = whole.splitlines()
    for content, banned, warnings in (
        (whole[:-30], ["p000"], 1),
        (b"\xef\xbb\xbf" + b"\r\n".join([*lines[::-1], *lines]), ["p000", "p001"], 0),
        (b"\n".join([lines[0], *lines[-2:]]), ["p000", "p001"], 0),
    ):
        live.file.write_bytes(content)
        after = live.restored(follow=False)
        assert [i for i, reason in after.refusals().items() if reason] == banned
        assert len(after.report.warnings) == warnings


def test_following_resumes_from_any_cut_without_gap_or_repeat(live):
    live.update("a", "p000", name="First Private", consent="form-77", badges=["4711007"])
    live.follow()
    whole = live.file.read_bytes()
    assert not any(word in whole for word in (b"Private", b"form-77", b"4711007"))
    ends = [place + 1 for place, byte in enumerate(whole) if byte == ord("\n")]
    for cut in (0, 3, *ends, *(end - 1 for end in ends[:3]), len(whole) - 9):
        live.file.write_bytes(whole[:cut] + b"\0" * (cut % 2))
        assert live.follow() == []
        assert live.file.read_bytes() == whole


def test_following_leaves_other_files_alone_and_tells_of_a_gap(live):
    live.follow()
    whole = live.file.read_text()
    for content in ("notes", "id,name\n", "".join(whole.splitlines(keepends=True)[::-1])):
        live.file.write_text(content)
        with pytest.raises(FacewardError, match="Name a new file"):
            live.follow()
        assert live.file.read_text() == content
    live.file.write_text(whole)
    with closing(AuditFile(live.file)), pytest.raises(FacewardError, match="Another command"):
        live.follow()
    live.delete("a", "p000")
    with live.replica.database.note() as session:
        audit.prune(session.connection, SOON, events=False)
    live.delete("a", "p001")
    assert len(live.follow()) == 1


def test_one_file_serves_restore_after_restore(live):
    live.back_up()
    for number in range(4):  # so that the old history's numbers run ahead of the new one's
        live.update("a", "p005", name=str(number))
    live.update("a", "p000", status=Status.BANNED)
    live.update("a", "p001", status=Status.BANNED)
    second = live.restored()
    second.lift("p001")
    second.update("a", "p002", status=Status.BANNED)
    third = second.restored(replay=None)  # which forgets all that
    third.update("a", "p000", groups=["lab"])
    third.update("a", "p003", status=Status.BANNED)
    third.back_up("later")

    for name in ("backup", "later"):
        refusals = third.restored(name).refusals()
        assert [i for i, reason in refusals.items() if reason] == ["p000", "p002", "p003"]
    entries = [json.loads(line) for line in live.file.read_text().splitlines()]
    ids = [entry["change"]["change_id"] for entry in entries if entry["change"]]
    assert len(ids) == len(set(ids))
    assert [entry["action"] for entry in entries].count("restore") == 2


def test_a_clock_that_is_off_loses_no_change(live, monkeypatch):
    class LastYear(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) - timedelta(days=365)

    live.back_up()
    live.update("a", "p001", status=Status.BANNED)
    with monkeypatch.context() as patch:
        patch.setattr(database, "datetime", LastYear)
        live.update("a", "p000", status=Status.BANNED)
        live.lift("p001")
    assert live.restored().refusals() == live.refusals()
