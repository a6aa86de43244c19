"""What the server keeps of the watchers' reports."""

import math
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from faceward.api.handlers.events import event_out
from faceward.app import watchers
from faceward.app.events import listing
from faceward.app.events.event import Event
from faceward.app.paging import Page
from faceward.app.people import renaming
from faceward.app.watchers import Watchers
from faceward.entry.permissions import SERVICE, Caller, Role
from faceward.errors import FacewardError
from faceward.gallery.values import Decision
from faceward_storage import tables
from faceward_storage.audit_trail import activity
from faceward_storage.audit_trail.events import EventFilter
from faceward_storage.callers import watchers as stored
from tests.support import refused
from tools.testbed.service import vector

FRONT = Caller("front", Role.DOOR)


@pytest.fixture
def replicas(site):
    """Two that share nothing of the reports but the database."""
    return [Watchers(site.replica, site.service.trail) for _ in range(2)]


def test_every_replica_knows_when_a_watcher_and_its_camera_were_seen(replicas):
    here, there = replicas
    assert there.states() == {}
    assert here.report(FRONT, "a", 60, "", {}) == ""
    here.flush()
    seen, camera, problem = there.states()["front"]
    assert (seen - camera, problem) == (timedelta(seconds=60), "")

    there.report(FRONT, "a", None, "camera: it sends nothing", {})  # as after its restart
    there.flush()
    later = here.states()["front"]
    assert later.seen_time > seen
    assert later[1:] == (camera, "camera: it sends nothing")


def test_a_report_that_is_stored_late_does_not_replace_a_newer_one(replicas):
    here, there = replicas
    here.report(FRONT, "a", 0, "old", {})
    there.report(FRONT, "a", 0, "new", {})
    there.flush()
    here.flush()
    assert there.states()["front"].problem == "new"


def test_a_watcher_that_stops_reporting_is_not_online(site, replicas):
    then = datetime.now(UTC) - watchers._SILENCE
    with site.replica.database.note() as session:
        stored.put(session.connection, "front", stored.WatcherRecord(then, then, ""))
    assert "stopped reporting" in replicas[0].states()["front"].problem


def test_a_door_learns_that_the_server_could_not_decide_for_it(replicas):
    problem = replicas[0].report(FRONT, "misspelt", 0, "", {})
    assert "no collection named misspelt" in problem
    assert replicas[0].states()["front"].problem == problem


@pytest.mark.parametrize(
    ("caller", "seconds", "problem"),
    [(SERVICE, 0, ""), (FRONT, math.nan, ""), (FRONT, -1, ""), (FRONT, 1e30, ""), (FRONT, 0, "\0")],
)
def test_a_wrong_report_is_refused(replicas, caller, seconds, problem):
    with refused("INVALID_ARGUMENT"):
        replicas[0].report(caller, "a", seconds, problem, {})
    assert replicas[0].states() == {}


def test_only_a_match_of_the_doors_own_is_noted_as_undelivered_and_only_once(
    site, replicas, monkeypatch
):
    monkeypatch.setattr(watchers, "_EVENT_LAG", timedelta())
    trail, loaded = site.service.trail, site.replica.collection(SERVICE, "a")
    for caller, visit_id, decision in (
        (FRONT, "lost", Decision.MATCH),
        (FRONT, "delivered", Decision.MATCH),
        (FRONT, "refused", Decision.NO_MATCH),
        (Caller("back", Role.DOOR), "another door's", Decision.MATCH),
    ):
        trail.decision(caller, loaded, Event("identify_stream", decision, visit_id=visit_id))
    visits = dict.fromkeys(["lost", "refused", "another door's", "unknown"], "NOT_DELIVERED")
    with pytest.raises(FacewardError, match="reason is one of"):
        replicas[0].report(FRONT, "a", 0, "", {"lost": "BANNED"})
    for replica in replicas:  # as after a lost reply
        replica.report(FRONT, "a", 0, "", visits)
        replica.flush()
    trail.flush()
    with site.replica.database.read() as session:
        added = select(tables.audit.c["key", "visit_id", "decision"]).filter_by(
            reason="NOT_DELIVERED"
        )
        assert session.connection.execute(added).all() == [("front", "lost", "UNUSABLE")]


def match(site, person_id, action="identify_stream"):
    """The visit's ID is the person's."""
    event = Event(action, Decision.MATCH, person_id, visit_id=person_id)
    site.service.trail.decision(FRONT, site.replica.find("a"), event)
    site.service.trail.flush()


def events(site, **wanted):
    found, *_ = listing.page(
        site.replica, site.service.trail, SERVICE, EventFilter(**wanted), Page.asked(100, "")
    )
    return list(map(event_out, found))


def test_a_report_just_before_the_server_stops_is_recorded(site):
    site.enroll_crowd("a", 1)
    with site.service.running():
        match(site, "p000")
        site.service.watchers.report(FRONT, "a", 0, "it was stopped", {"p000": "NOT_DELIVERED"})
    assert site.service.trail.backlog == 0
    assert [event.reason for event in events(site)] == ["NOT_DELIVERED", ""]
    assert Watchers(site.replica, site.service.trail).states()["front"].problem == "it was stopped"


@pytest.mark.parametrize("action", ["identify_stream", "verify_badge_stream"])
@pytest.mark.parametrize(
    "reason", ["NOT_DELIVERED", "REPEATED_MATCH", "NO_BADGE", "BADGE_DOES_NOT_FIT"]
)
def test_a_second_event_names_the_matchs_person_and_is_no_try_of_theirs(
    site, replicas, monkeypatch, action, reason
):
    def sums():
        with site.replica.read(SERVICE, "a") as (session, loaded):
            return activity.of(session, loaded.record.id, ["p000"])

    monkeypatch.setattr(watchers, "_EVENT_LAG", timedelta())
    for name in "ab":
        site.enroll_crowd(name, 1)
    match(site, "p000", action)
    before = sums()
    replicas[0].report(FRONT, "b", 0, "", {"p000": reason})  # It names the wrong collection.
    replicas[0].flush()
    second, _ = events(site, person_id="p000")
    assert (second.collection, second.reason, second.candidate) == ("a", reason, "p000")
    assert not (second.person_id or second.only_claimed or second.has_face)  # Review needs a face.
    assert sums() == before and before["p000"].matches == 1
    assert events(site, refused=True) == []


def test_a_second_event_names_only_someone_who_is_still_there(site, replicas, monkeypatch):
    monkeypatch.setattr(watchers, "_EVENT_LAG", timedelta())
    ids = withdrawn, erased, replaced, renamed = site.enroll_crowd("a", 4)
    for person_id in ids:
        match(site, person_id)
    site.update("a", withdrawn, consent_withdrawn=True)
    site.delete("a", erased)
    site.delete("a", replaced)
    renaming.rename(site.replica, SERVICE, "a", renamed, "new")
    site.enroll("a", {i: [vector(f"after {i}")] for i in (replaced, renamed)})
    replicas[0].report(FRONT, "a", 0, "", dict.fromkeys(ids, "NO_BADGE"))
    replicas[0].flush()
    named = {event.visit_id: event.candidate for event in events(site, reason="NO_BADGE")}
    assert named == {withdrawn: "", erased: "", replaced: "", renamed: "new"}
