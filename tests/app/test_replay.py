"""What `restore --replay` applies and reports."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest

from faceward.app.admin import closing as closing_doors
from faceward.app.admin import collections, keys
from faceward.app.admin.door_settings import DoorSettings
from faceward.app.enrollment.preparer import Submission
from faceward.app.people import erasure
from faceward.app.people.details import Details
from faceward.app.people.sync_rules import ListedPerson, Standing
from faceward.app.replay import keys as key_replay
from faceward.app.replay.report import Done, Left
from faceward.entry.permissions import SERVICE, Caller, Role, digest
from faceward.errors import FacewardError, Reason
from faceward.spaces.base import Options
from faceward_storage.audit_trail import event_faces, events
from faceward_storage.audit_trail.audit import AuditRecord
from faceward_storage.galleries.entry_rights import Status, Suspension
from tests.app.restorable import SOON, restorable_site
from tests.app.test_leavers import erase_after, erased_after
from tests.support import refused
from tools.testbed.service import DIMENSION, vector


@pytest.fixture
def live(new_store, tmp_path):
    with restorable_site(new_store, tmp_path) as site:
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


@pytest.mark.parametrize("held_as", ["second ID", "source"])
def test_a_banned_joiner_is_not_said_to_be_unknown_since_the_backup_may_hold_them(live, held_as):
    live.back_up()
    if held_as == "second ID":
        live.submit("a", Submission("second", [vector("p000", 2)], override_guards=True))
        live.update("a", "second", status=Status.BANNED)
    else:
        list(live.copy())
        live.update("b", "p000", status=Status.BANNED)

    after = live.restored()

    [todo] = [each for each in after.report.todo if each.left is Left.JOINED_BARRED]
    assert after.refusals()["p000"] is (None if held_as == "second ID" else Reason.BANNED)
    assert "not known" not in todo.sentence
    assert "under another ID or in another collection" in todo.sentence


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


@pytest.mark.parametrize("named", ["", "b"])
def test_a_replayed_erasure_in_a_copy_still_leads_to_the_source(live, named):
    list(live.copy())
    live.back_up()
    live.delete("b", "p000")
    erased = erasure.erase(live.restored().replica, SERVICE, named, "p000", everywhere=True)
    assert erased.erased_from == ["a"]


def test_a_replay_forgets_no_withdrawn_consent_for_being_part_of_one_in_the_backup(live):
    live.update("a", "p000", consent="signed 2024-05-01")
    live.back_up()
    live.update("a", "p000", consent="signed")
    live.update("a", "p000", consent_withdrawn=True)
    after = live.restored()
    assert after.left == {(Left.OTHER_CONSENT, "p000")}
    assert after.import_refusal("p000", consent="2291; signed") is Reason.CONSENT_REQUIRED
