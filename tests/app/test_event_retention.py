"""What is kept of events for how long, and what the database's errors give away."""

import traceback
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import func, select

from faceward.app import retention
from faceward.app.events import listing
from faceward.app.events.storing import BufferedEntry, store
from faceward.entry.permissions import SERVICE
from faceward_storage import tables
from faceward_storage.audit_trail import activity, audit
from faceward_storage.audit_trail.audit import AuditRecord
from faceward_storage.audit_trail.events import EventFilter
from faceward_storage.errors import StorageError
from tools.testbed.service import vector

DAY = timedelta(days=1)


def event(time, person_id="", decision="MATCH", reason=None):
    return AuditRecord(time, "door", "identify", "a", person_id, decision, decision, reason, "LIVE")


@pytest.mark.parametrize(("audit_days", "event_days"), [(90, 7), (7, 90)])
def test_events_and_the_record_of_changes_each_have_their_own_time(site, audit_days, event_days):
    site.enroll_crowd("a", 1)
    then, database, collection_id = (
        datetime.now(UTC) - 30 * DAY,
        site.replica.database,
        site.replica.find("a").record.id,
    )
    with database.note() as session:
        audit.add(session.connection, [event(then, "p000"), AuditRecord(then, "key", "change")])
        activity.add_attempts(
            session.connection, [activity.DoorAttempt(collection_id, "p000", then, True)]
        )
    retention.prune(database, audit_days * DAY, event_days * DAY)
    with database.read() as session:
        left = session.connection.scalars(select(tables.audit.c.action).filter_by(time=then)).all()
        seen = activity.of(session, collection_id, ["p000"])["p000"].last_seen_time
    assert (left, seen) == ((["change"], None) if event_days == 7 else (["identify"], then))


def test_a_visit_that_waits_to_be_stored_is_not_counted_for_the_ids_next_holder(site):
    site.enroll_crowd("a", 1)
    waiting = BufferedEntry(event(datetime.now(UTC), "p000"), site.replica.find("a"), at_door=True)
    site.delete("a", "p000")
    site.enroll("a", {"p000": [vector("another")]})
    store(site.replica.database, [waiting])
    with site.replica.database.read() as session:
        assert (
            session.connection.scalar(select(func.count()).select_from(tables.person_activity)) == 0
        )


def test_an_export_of_refusals_has_attacks_and_no_blurred_picture_over_many_pages(site):
    now = datetime.now(UTC)
    kinds = [("NO_MATCH", None), ("AMBIGUOUS", None), ("UNUSABLE", "NOT_LIVE")]
    kinds += [("UNUSABLE", "SEVERAL_PEOPLE"), ("UNUSABLE", "BLURRED"), ("MATCH", None)]
    with site.replica.database.note() as session:
        audit.add(session.connection, [event(now, "", *kind) for kind in kinds * 500])
    for limit, expected in ((0, 2000), (1000, 1000), (1001, 1001)):
        pages = listing.export(
            site.replica, site.service.trail, lambda: SERVICE, EventFilter(refused=True), limit
        )
        found = {each.id: (each.decision, each.reason) for page in pages for each, _ in page}
        assert (len(found), set(found.values())) == (expected, set(kinds[:4]))


def test_a_row_that_the_database_refuses_is_not_quoted_in_the_error(site):
    attempt = activity.DoorAttempt(
        site.replica.find("a").record.id, "secret", datetime.now(UTC), True
    )
    with pytest.raises(StorageError) as caught, site.replica.database.note() as session:
        activity.add_attempts(session.connection, [attempt])
    assert "secret" not in "".join(traceback.format_exception(caught.value))
