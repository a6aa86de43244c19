"""A clock that has leapt ahead sees the same as one whose stored times have all been set back."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select, update

from faceward.settings import Settings
from faceward_storage import tables
from faceward_storage.galleries.entry_rights import EntryRights, Terms, to_json
from tests.storage.rows import everything, execute
from tools.stress.rig import logged
from tools.testbed.service import Run, eventually, metric, vector

YEAR = timedelta(days=365)


def settings_of(site):
    return Settings(site.home, **site.settings)


def stop_for(site, gap):
    """A site where p0 and p1 expire within a day, which starts again after this gap."""
    server = site.start()
    client, soon = site.crowd(server), datetime.now(UTC) + timedelta(days=1)
    for person_id in ("p0", "p1"):
        client.update_person(person_id, expire_time=soon)
    client.enroll("p2", vectors=[vector("p2", 1)], request_id="once")
    server.stop()
    with site.stored() as (session, _):
        last_ran = session.connection.scalar(select(tables.clock.c.time))
    expiring = update(tables.people).where(tables.people.c.purge_time.is_not(None))
    execute(
        settings_of(site),
        *(
            update(t).values(time=last_ran - gap)
            for t in (tables.clock, tables.audit, tables.replies)
        ),
        expiring.values(
            rights=to_json(EntryRights(by_hand=Terms(end_time=soon - gap))), purge_time=soon - gap
        ),
    )
    return server


def counts(site):
    rows = everything(settings_of(site))
    enrollments = [row for row in rows["audit"] if row.action == "enroll"]
    return len(rows["people"]), len(enrollments), len(rows["replies"])


def test_after_a_leap_expired_people_stop_matching_but_nothing_is_erased_until_released(site):
    server = stop_for(site, YEAR)
    before = counts(site)
    client = site.client(server.start())

    assert not client.identify(vector=vector("p0"))
    assert client.identify(vector=vector("p2"))
    eventually(lambda: metric(server, "faceward_purges_held"))
    assert logged(server.log, "purges are held")
    server.stop()
    server.start()  # a restart does not make the clock any more trustworthy
    eventually(lambda: metric(server, "faceward_purges_held"))
    assert counts(site) == before

    [released] = Run("purges", "release", "--json", home=site.home, **site.settings).rows
    assert released["released"]
    eventually(lambda: counts(site)[0] == 38 and not metric(server, "faceward_purges_held"))
    assert "release_purges" in {entry.action for entry in site.client(server).audit()}
    server.stop()
    server.start()
    eventually(lambda: counts(site) == (38, 0, 0))


def test_a_long_weekend_needs_no_release(site):
    server = stop_for(site, timedelta(days=4)).start()
    eventually(lambda: counts(site)[0] == 38)
    assert not metric(server, "faceward_purges_held")
    an_hour_ago = datetime.now(UTC) - timedelta(hours=1)
    eventually(lambda: everything(settings_of(site))["clock"][0].time > an_hour_ago)


@pytest.mark.parametrize("gap", [YEAR, -YEAR])
def test_purges_resume_by_themselves_when_the_clock_is_right_again(site, gap):
    server = stop_for(site, gap).start()
    eventually(lambda: metric(server, "faceward_purges_held"))
    execute(settings_of(site), update(tables.clock).values(time=datetime.now(UTC)))
    eventually(lambda: not metric(server, "faceward_purges_held"))
