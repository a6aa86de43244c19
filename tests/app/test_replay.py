"""`restore --replay`, with the site and its audit file in this process."""

import json
import random
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta

import pytest

from faceward.api.handlers.audit import stored_out
from faceward.app.admin import closing as closing_doors
from faceward.app.admin import collections, keys, store
from faceward.app.admin.door_settings import DoorSettings
from faceward.app.enrollment.preparer import Submission
from faceward.app.people import erasure, renaming, sync, update
from faceward.app.people.details import Details
from faceward.app.people.sync_rules import Change, ListedPerson, Standing
from faceward.app.replay import keys as key_replay
from faceward.app.replay.audit_file import AuditFile
from faceward.app.replay.report import Done, Left
from faceward.app.service import Service
from faceward.cli.output import plain
from faceward.entry import rule
from faceward.entry.permissions import SERVICE, Caller, Role, digest
from faceward.errors import FacewardError, Reason
from faceward.settings import Settings
from faceward.spaces.base import Options
from faceward_storage import backup, database, schema
from faceward_storage.audit_trail import audit, event_faces, events
from faceward_storage.audit_trail.audit import AuditRecord
from faceward_storage.engines.engine import Engine
from faceward_storage.galleries.entry_rights import Status, Suspension
from tests.app.conftest import Site
from tests.app.test_leavers import erase_after, erased_after
from tests.support import refused
from tools.testbed.service import DIMENSION, vector

SOON = datetime.now(UTC) + timedelta(days=2)


class Restorable(Site):
    """A site with a backup and an audit file, which the sites restored from it share."""

    def __init__(self, stack, new_store, folder, settings, report=None):
        self.stack, self.new_store, self.folder = stack, new_store, folder
        self.settings, self.report, self.file = settings, report, folder / "audit.jsonl"
        opened = stack.enter_context(closing(store.open_database(settings, create=True)))
        self.service = Service(settings, opened, lambda *_: None)
        self.replica = self.service.replica
        self.replica.refresh()
        if not self.replica.revision.number:
            super().__init__(self.service)

    def back_up(self, name="backup"):
        backup.back_up(store.database_url(self.settings), self.folder / name)

    def follow(self, size=5):
        with closing(AuditFile(self.file)) as file:
            after = file.last_id
            while page := self.service.trail.changes(SERVICE, after, size):
                file.append([plain(stored_out(each)) for each in page])
                after = page[-1].change.change_id
            return file.gaps

    def restored(self, name="backup", *, follow=True, replay=True, **options):
        if follow:
            self.follow()
        key = {"master_key_file": store.master_key_file(self.settings)}
        self.target = Settings.load(**self.new_store() | key)
        _, report = store.restore(self.target, self.folder / name, replay and self.file, **options)
        return Restorable(self.stack, self.new_store, self.folder, self.target, report)

    def restores_nothing(self, match, **options):
        with pytest.raises(FacewardError, match=match):
            self.restored(follow=False, **options)
        self.assert_target_is_empty()

    def assert_target_is_empty(self):
        with closing(Engine(store.database_url(self.target))) as engine:
            if engine.exists:
                with engine.snapshot() as connection:
                    assert schema.version(connection) is None

    def add(self, person_id, face=None, collection="a", **details):
        self.submit(
            collection, Submission(person_id, [vector(face or person_id)], "", Details(**details))
        )

    def lift(self, person_id):
        lifts = update.Lifts(ban=True, suspension=True)
        update.update(self.replica, SERVICE, "a", person_id, Details(), lifts)

    def rename(self, old, new):
        renaming.rename(self.replica, SERVICE, "a", old, new)

    def sync(self, *listed, complete=False):
        staff = sync.StaffList("hr", listed, complete)
        return sync.sync(self.replica, lambda: SERVICE, "a", staff, dry_run=False, confirmed=True)

    def import_refusal(self, person_id, **details):
        [synced] = self.sync(ListedPerson(person_id, Details(**details))).listed
        assert synced.refusal or synced.change is Change.JOINER
        return synced.refusal and synced.refusal.reason

    def refusals(self, collection="a", door=None, now=None):
        now = now or datetime.now(UTC)
        return {i: rule.refusal(p.rights, door, now) for i, p in self.people(collection).items()}

    @property
    def left(self):
        return {(each.left, each.person_id or each.key) for each in self.report.todo}


@pytest.fixture
def live(new_store, tmp_path):
    """Holds p000 to p005 in the collection a."""
    with ExitStack() as stack:
        site = Restorable(stack, new_store, tmp_path, Settings.load(**new_store()))
        site.enroll_crowd("a", 6)
        yield site


def test_each_way_of_shutting_someone_out_is_applied(live):
    live.sync(ListedPerson("p004"), ListedPerson("p005"), complete=True)
    list(live.copy())
    live.back_up()
    live.update("a", "p000", status=Status.BANNED)
    live.update("a", "p001", status=Status.SUSPENDED)
    live.update("a", "p002", consent_withdrawn=True)
    live.update("a", "p003", expire_time=SOON)
    live.sync(ListedPerson("p004", standing=Standing.LEFT), complete=True)

    after = live.restored()

    for collection in "ab":
        assert after.people(collection) == live.people(collection)
    assert all(after.refusals(now=SOON).values())
    assert after.people("a")["p005"].rights.suspensions == (Suspension.MISSING,)
    assert (after.report.done[Done.PEOPLE_RESTRICTED], after.report.todo) == (12, [])
    assert not any(live.restored(replay=None).refusals(now=SOON).values())


def test_erasures_of_people_photos_collections_and_kept_faces_are_applied(live, monkeypatch):
    list(live.copy())
    with live.replica.database.note() as session:
        collection_id = live.replica.find("a").record.id
        for _ in range(2):
            record = AuditRecord(session.now, "door", "identify", "a", decision="NO_MATCH")
            event = events.add(session.connection, record)
            face = event_faces.FaceRecord(
                event, collection_id, None, session.now, False, b"x", None
            )
            event_faces.add(session, face)
    live.back_up()
    live.delete("a", "p000")
    erasure.erase_photo(live.replica, SERVICE, "a", "p001", live.photo_ids("a", "p001")[0])
    collections.erase(live.replica, SERVICE, "b", force=True)
    live.update("a", "p002", expire_time=SOON)
    with monkeypatch.context() as patch:
        patch.setattr("faceward_storage.clock.safe_time", lambda _: SOON)
        erasure.purge_expired(live.replica)
    with live.replica.write() as write:
        event_faces.erase(write, [event])

    after = live.restored()

    assert after.people("a") == live.people("a")
    assert list(after.people("a")) == ["p001", "p003", "p004", "p005"]
    assert after.photo_ids("a", "p001") == live.photo_ids("a", "p001")
    assert after.replica.find("b") is None
    with after.replica.database.read() as session:
        assert event_faces.all_event_ids(session) == [event - 1]


def test_rights_are_taken_away_and_none_is_given(live):
    live.update("a", "p000", groups=["lab", "hall"], badges=["1", "2"])
    live.update("a", "p001", status=Status.BANNED)
    live.update("a", "p003", expire_time=SOON)
    live.back_up()
    live.update("a", "p000", groups=["hall", "vault"], badges=["2", "3"])
    live.lift("p001")
    live.update("a", "p002", status=Status.BANNED)
    live.lift("p002")
    live.update("a", "p003", never_expires=True)

    after = live.restored()

    people = after.people("a")
    assert (people["p000"].rights.terms.groups, people["p000"].badge_numbers) == (("hall",), ("2",))
    assert (people["p001"].rights.is_banned, people["p002"].rights.is_banned) == (True, False)
    assert (people["p003"].rights.terms.end_time, people["p003"].erase_time) == (SOON, None)
    assert after.left == {(Left.RIGHTS_GIVEN, each) for each in ("p000", "p001", "p003")}


def test_no_consent_that_was_withdrawn_lets_anyone_back_in(live):
    for each in ("p000", "p001"):
        live.update("a", each, consent="form-1")
    live.back_up()
    live.update("a", "p000", consent="form-2")
    for each in ("p000", "p001"):
        live.update("a", each, consent_withdrawn=True)
    live.update("a", "p001", consent="form-2")

    after = live.restored()

    assert after.left == {(Left.OTHER_CONSENT, "p000"), (Left.RIGHTS_GIVEN, "p001")}
    assert after.import_refusal("p000", consent="form-2") is Reason.CONSENT_REQUIRED
    assert after.refusals()["p001"] is Reason.SUSPENDED
    after.update("a", "p001", consent="form-2")
    assert after.refusals()["p001"] is None


def test_an_id_that_was_used_again_and_joiners_who_were_shut_out(live):
    live.delete("a", "p001")
    live.add("p001", "second holder")
    live.back_up()
    live.delete("a", "p000")
    live.add("p000", "newcomer")
    for each in ("banned", "erased", "withdrew", "fine"):
        live.add(each, consent="form-1")
    live.update("a", "banned", status=Status.BANNED)
    live.update("a", "erased", status=Status.SUSPENDED)
    live.delete("a", "erased")
    live.update("a", "withdrew", consent_withdrawn=True)

    after = live.restored()

    assert list(after.people("a")) == ["p001", "p002", "p003", "p004", "p005"]
    assert after.left == {
        *((Left.JOINED, "p000"), (Left.JOINED, "fine")),
        *((Left.JOINED_BARRED, "banned"), (Left.JOINED_BARRED, "withdrew")),
    }
    assert [
        after.import_refusal(each, consent="form-1")
        for each in ("banned", "erased", "withdrew", "fine")
    ] == [*[Reason.ERASED_WHILE_SHUT_OUT] * 2, Reason.CONSENT_REQUIRED, None]


def test_a_person_is_followed_through_renames_and_replaced_photos(live):
    live.back_up()
    live.rename("p000", "new")
    live.update("a", "new", status=Status.BANNED)
    live.rename("p001", "p000")
    live.submit("a", Submission("p002", [vector("other")], replace_photos=True))
    live.submit("a", Submission("p003", [vector("p003")], replace_photos=True))
    for old, new in (("p004", "spare"), ("p005", "p004"), ("spare", "p005")):
        live.rename(old, new)

    after = live.restored()

    assert after.refusals() == {
        **{"new": Reason.BANNED, "p000": None, "p003": None},
        **dict.fromkeys(("p004", "p005"), Reason.SUSPENDED),
    }
    for each in ("new", "p000", "p003"):
        assert after.people("a")[each].template == live.people("a")[each].template
    assert after.left == {
        *((Left.NO_PHOTO, "p002"), (Left.NOT_RENAMED, "p004"), (Left.NOT_RENAMED, "p005"))
    }


def test_what_happened_in_a_collection_that_the_backup_lacks_is_reported(live):
    live.back_up()
    collections.create(live.replica, SERVICE, "new", "vector", Options(DIMENSION), None, None)
    list(live.copy("a", "new"))
    live.delete("new", "p000")
    officer = Caller("officer", Role.OFFICER, ("new",))
    live.update("new", "p001", officer, status=Status.BANNED)

    assert live.restored().left == {
        (Left.COLLECTION_CREATED, ""),
        *((Left.BARRED_ELSEWHERE, each) for each in ("p000", "p001")),
    }


def test_doors_come_back_with_their_last_secrets_and_settings(live):
    keys.create(live.replica, SERVICE, "admin", Role.ADMIN, [])
    names = ("stolen", "leaked", "changed", "remade")
    old = {name: keys.create(live.replica, SERVICE, name, Role.DOOR, [])[1] for name in names}
    live.back_up()
    keys.revoke(live.replica, SERVICE, "stolen")
    _, secret = keys.rotate(live.replica, SERVICE, "leaked", timedelta())
    hours = DoorSettings(groups=["lab"], hours=["lab=Mon-Fri 07:00-19:00"], time_zone="UTC")
    keys.update(live.replica, SERVICE, "changed", hours)
    closing_doors.set_closed(live.replica, SERVICE, closing_doors.Choice(["changed"]), closed=True)
    keys.revoke(live.replica, SERVICE, "remade")
    keys.create(live.replica, SERVICE, "remade", Role.DOOR, [])
    collections.update(live.replica, SERVICE, "a", collections.Update(stranger_rate=0.0001))

    after = live.restored()

    assert not after.replica.keys.records
    working = {key.name: key for key in keys.reinstate(after.replica, SERVICE, [])}
    assert working == {name: live.replica.keys.records[name] for name in ("changed", "leaked")}
    assert working["changed"].close_time and working["changed"].hours
    assert after.replica.keys.caller(digest(secret)).name == "leaked"
    with refused(Reason.UNAUTHENTICATED):
        after.replica.keys.caller(digest(old["leaked"]))
    assert after.left == {(Left.KEY_CREATED, "remade")}
    assert after.replica.find("a").record.stranger_rate == 0.0001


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
    live.update("a", "p000", name="Ada Private", consent="form-77", badges=["4711007"])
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


def test_a_replay_that_fails_at_its_last_step_restores_nothing(live, monkeypatch):
    live.back_up()
    live.delete("a", "p000")
    monkeypatch.setattr(key_replay, "apply", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        live.restored()
    live.assert_target_is_empty()


@pytest.mark.parametrize("seed", range(3))
def test_after_random_changes_no_face_opens_a_door_that_it_did_not(live, seed):
    chance, ids = random.Random(seed), [f"p{n:03}" for n in range(8)]

    def groups():
        return chance.sample(["lab", "hall"], chance.randrange(3))

    def listed(each):
        return ListedPerson(each, Details(groups=groups()), chance.choice(list(Standing)[:4]))

    actions = (
        lambda i: live.update("a", i, status=chance.choice([Status.BANNED, Status.SUSPENDED])),
        lambda i: live.update("a", i, groups=groups()),
        lambda i: live.update("a", i, expire_time=SOON),
        lambda i: live.update("a", i, consent=f"form-{chance.randrange(3)}"),
        lambda i: live.sync(listed(i), complete=chance.random() < 0.2),
        lambda i: live.rename(i, chance.choice(ids)),
        lambda i: live.add(i, str(chance.random())),
        lambda i: live.delete("a", i) if chance.random() < 0.4 else live.lift(i),
        live.lift,
    )
    for step in range(60):
        if step == 20:
            live.back_up()
        with suppress(FacewardError):
            chance.choice(actions)(chance.choice(ids))

    after = live.restored()

    for each in after.people("a"):
        if (Left.NOT_RENAMED, each) not in after.left:
            assert set(after.photo_ids("a", each)) <= set(live.photo_ids("a", each))
    for door in (None, *(Caller("d", Role.DOOR, groups=(g,)) for g in ("lab", "hall"))):
        for now in (None, SOON):
            was, now_is = (site.refusals(door=door, now=now) for site in (live, after))
            assert all(was[each] is None for each in now_is if now_is[each] is None)


def test_a_restore_gives_leavers_their_notice_again_and_replays_their_erasure(live):
    live.ids = list(live.people("a"))
    erase_after(live, 30)
    live.update("a", "p000", consent="2024-05-01")
    live.update("a", "p000", consent_withdrawn=True)
    assert erased_after(live, 1) == []
    live.update("a", "p001", consent_withdrawn=True)
    assert erased_after(live, 28) == []
    live.back_up()
    assert erased_after(live, 1.5) == ["p000"]
    restored = live.restored()
    restored.ids = live.ids
    assert (erased_after(restored, 6.9), erased_after(restored, 0.2)) == (
        ["p000"],
        ["p000", "p001"],
    )
    assert restored.import_refusal("p000", consent="1 May 2024") is Reason.CONSENT_REQUIRED
