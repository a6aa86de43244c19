"""Who is a leaver, and when the server erases them. Time passes by ageing the stored times."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select, update

from faceward.app.admin import collections
from faceward.app.people import erasure, sync
from faceward.app.people import update as by_hand
from faceward.app.people.details import NO_DETAILS
from faceward.app.people.sync_rules import ListedPerson
from faceward.entry.permissions import SERVICE
from faceward_storage import tables
from faceward_storage.galleries.entry_rights import EntryRights, Listing, Membership, Status, Terms

NOW = datetime.now(UTC)
DAY = timedelta(days=1)
LEFT, LISTED = Listing("a", membership=Membership.LEFT, leave_time=NOW), Listing("b")
ENDED = Terms(end_time=NOW - DAY)


@pytest.mark.parametrize(
    ("rights", "is_leaver"),
    [
        (EntryRights(listings=(LEFT,)), True),
        (EntryRights(listings=(Listing("a", ENDED),)), True),
        (EntryRights(listings=(LEFT,), suspension_time=NOW), True),
        (EntryRights(withdrawal_time=NOW, listings=(LISTED,)), True),
        (EntryRights(by_hand=ENDED), True),
        (EntryRights(), False),
        (EntryRights(suspension_time=NOW), False),
        (EntryRights(listings=(LEFT, LISTED)), False),
        (EntryRights(listings=(LISTED,), by_hand=ENDED), False),
        (EntryRights(listings=(Listing("a", Terms(end_time=NOW + DAY)),)), False),
        (EntryRights(listings=(LEFT,), withdrawal_time=NOW, ban_time=NOW), False),
    ],
)
def test_a_leaver_is_someone_whom_the_site_has_no_reason_to_keep(rights, is_leaver):
    assert rights.is_leaver(NOW) == is_leaver


@pytest.fixture
def staff(site):
    site.ids = site.enroll_crowd("a", 4)
    sync_without(site)
    return site


def sync_without(site, *missing):
    rows = [ListedPerson(i) for i in site.ids if i not in missing]
    listed = sync.StaffList("hr", rows, complete=True)
    sync.sync(site.replica, lambda: SERVICE, "a", listed, dry_run=False, confirmed=True)


def erase_after(site, days):
    collections.update(
        site.replica, SERVICE, "a", collections.Update(erase_leavers_after_days=days)
    )


def erased_after(site, days):
    with site.replica.write() as write:
        for column in (tables.people.c.leave_time, tables.collections.c.leavers_reset_time):
            for time in set(write.connection.scalars(select(column).where(column.is_not(None)))):
                aged = {column.name: time - days * DAY, "revision": write.revision.number}
                write.connection.execute(update(column.table).where(column == time), aged)
    erasure.purge_leavers(site.replica)
    return sorted(set(site.ids) - site.people("a").keys())


def test_leavers_and_those_who_withdrew_go_when_their_time_is_up_and_nobody_else(staff):
    erase_after(staff, 30)
    sync_without(staff, "p000", "p001")
    staff.update("a", "p001", status=Status.BANNED)
    staff.update("a", "p002", consent_withdrawn=True)
    staff.update("a", "p003", status=Status.SUSPENDED)
    assert erased_after(staff, 29) == []
    sync_without(staff, "p000", "p001")  # neither this
    staff.update("a", "p000", name="nor this starts the time again")
    assert erased_after(staff, 1.1) == ["p000", "p002"]
    assert erased_after(staff, 1000) == ["p000", "p002"]


def test_a_wrong_file_can_be_repaired_and_a_second_leaving_counts_afresh(staff):
    erase_after(staff, 30)
    sync_without(staff, *staff.ids[1:])
    assert erased_after(staff, 29) == []
    sync_without(staff)
    sync_without(staff, "p001")
    assert (erased_after(staff, 29), erased_after(staff, 2)) == ([], ["p001"])


def test_those_who_left_long_ago_wait_for_the_setting_and_then_a_week(staff):
    sync_without(staff, "p000")
    assert erased_after(staff, 300) == []
    erase_after(staff, 365)
    assert erased_after(staff, 30) == []
    erase_after(staff, 30)
    assert (erased_after(staff, 6.9), erased_after(staff, 0.2)) == ([], ["p000"])


def test_lifting_an_old_leavers_ban_erases_nobody_at_once(staff):
    erase_after(staff, 30)
    staff.update("a", "p000", consent_withdrawn=True, status=Status.BANNED)
    assert erased_after(staff, 300) == []
    by_hand.update(staff.replica, SERVICE, "a", "p000", NO_DETAILS, by_hand.Lifts(ban=True))
    assert (erased_after(staff, 29), erased_after(staff, 2)) == ([], ["p000"])


def record_clock(site, time):
    with site.replica.database.note() as session:
        session.connection.execute(update(tables.clock), {"time": time})


def test_a_clock_that_leapt_forward_erases_nobody_until_it_is_trusted(staff):
    erase_after(staff, 30)
    sync_without(staff, "p000")
    record_clock(staff, NOW - 400 * DAY)
    assert erased_after(staff, 400) == []
    record_clock(staff, NOW)
    assert erased_after(staff, 0) == ["p000"]


def test_someone_who_leaves_while_the_clock_is_behind_gets_their_whole_time(staff):
    record_clock(staff, true_time := NOW + 400 * DAY)
    sync_without(staff, "p000")
    assert staff.people("a")["p000"].stored_leave_time == true_time
