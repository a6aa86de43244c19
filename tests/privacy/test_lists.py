"""Listing people by status and cause, erasing what is listed, and what an enroller is not told."""

from datetime import UTC, datetime, timedelta

import pytest

from faceward import Reason
from faceward.v1 import people_pb2, sync_pb2
from tests.support import refused
from tools.testbed.service import metric, raw_stub, vector


@pytest.fixture
def staff(crowd):
    """p1 and p2 have left, p3 is missing, p4 withdrew and p5 is suspended. p2 is banned too."""
    admin, _, _ = crowd
    rows = [sync_pb2.ListedPerson(person_id=f"p{n}") for n in range(40)]
    admin.sync_people(rows, complete=True)
    rows[1].standing = rows[2].standing = sync_pb2.STANDING_LEFT
    admin.sync_people(rows[:3] + rows[4:], complete=True)
    admin.update_person("p2", status="banned")
    admin.update_person("p4", consent_withdrawn=True)
    admin.update_person("p5", status="suspended")
    return admin


def ids(people):
    return [person.person_id for person in people]


def test_each_filter_lists_its_people_with_or_without_a_search(staff):
    for wanted, expected in [
        ({"status": "suspended"}, ["p1", "p3", "p4", "p5"]),
        ({"status": "banned"}, ["p2"]),
        ({"status": "active"}, sorted(f"p{n}" for n in (0, *range(6, 40)))),
        ({"cause": "left"}, ["p1", "p2"]),
        ({"cause": "left", "status": "suspended"}, ["p1"]),
        ({"cause": "missing"}, ["p3"]),
        ({"cause": "consent_withdrawn"}, ["p4"]),
        ({"cause": "by_hand"}, ["p5"]),
        ({"cause": "expired"}, []),
        ({"leavers": True}, ["p1", "p3", "p4"]),
    ]:
        assert ids(staff.list_people(**wanted)) == expected, wanted
        assert ids(staff.list_people("p3", **wanted)) == [i for i in expected if i[:2] == "p3"]


@pytest.mark.parametrize("query", ["", "p"])
@pytest.mark.parametrize("status", ["active", "suspended"])
def test_small_pages_of_a_filtered_list_miss_nobody(server, staff, query, status):
    wanted = {"status": f"PERSON_STATUS_{status.upper()}"}
    request = people_pb2.ListPeopleRequest(
        collection=staff.collection, query=query, filter=wanted, page_size=3
    )
    with raw_stub(server) as (stub, key):
        paged = ids((page := stub.ListPeople(request, metadata=key)).people)
        while page.next_page_token:
            request.page_token = page.next_page_token
            paged += ids((page := stub.ListPeople(request, metadata=key)).people)
    assert paged == ids(staff.list_people(status=status))


def test_the_command_erases_what_it_lists_but_no_ban_and_nothing_in_a_dry_run(staff, cli):
    erase = ("person", "list", "--collection", staff.collection, "--cause", "left", "--erase")
    tried = cli(*erase, "--dry-run", "--json")
    assert {r["person_id"]: r["would_be_erased"] for r in tried.rows} == {"p1": True, "p2": False}
    assert staff.get_collection().people == 40
    done = cli(*erase)
    assert (done.status, "Erased 1 of the 2" in done.err) == (3, True)
    assert ids(staff.list_people(cause="left")) == ["p2"]
    assert staff.delete_people(["p2"], status="banned").person_ids == ["p2"]


def test_someone_who_came_back_since_the_list_stays_and_no_filter_erases_nobody(staff):
    listed = ids(staff.list_people(leavers=True))
    staff.update_person("p4", consent="form-2")
    assert staff.delete_people([*listed, "p0", "nobody"], leavers=True).person_ids == ["p1", "p3"]
    for wanted in ({}, {"status": "active"}):
        with refused(Reason.INVALID_ARGUMENT, saying="filter"):
            staff.delete_people(["p0"], **wanted)


def test_leavers_wait_without_the_setting_and_are_due_with_it(server, staff, cli):
    def counts():
        counted, label = staff.count_people(), {"collection": staff.collection}
        scraped = [metric(server, f"faceward_leavers_{w}", **label) for w in ("waiting", "due")]
        assert scraped == [counted.leavers_waiting, counted.leavers_due]
        return scraped

    assert (counts(), staff.get_person("p1").HasField("purge_time")) == ([3, 0], False)
    setting = ("collection", "update", staff.collection, "--erase-leavers-after")
    assert "will be erased: 3" in cli(*setting, 30).err
    person = staff.get_person("p1")
    left, purged = (time.ToDatetime(UTC) for time in (person.leave_time, person.purge_time))
    assert timedelta(0) <= datetime.now(UTC) - left < timedelta(hours=1)
    assert (counts(), purged - left) == ([0, 3], timedelta(days=30))
    assert staff.count_people().next_purge_time == person.purge_time
    assert (cli(*setting, 0).status, cli(*setting, "off").status, counts()) == (2, 0, [3, 0])


def test_an_enroller_is_not_told_when_people_entered(crowd):
    admin, door, enroller = crowd
    door.identify(vector=vector("p0", 1))
    list(admin.events(collection=admin.collection))  # stores the event
    for client, sees in ((admin, True), (enroller, False)):
        for person in (client.get_person("p0"), next(client.list_people())):
            assert (person.HasField("last_seen_time"), person.recent_matches) == (sees, sees)


def test_a_name_of_spaces_is_refused_and_an_empty_one_clears_it(crowd):
    admin, _, _ = crowd
    for name in ("  ", "\u00a0\u200b"):
        with refused(Reason.INVALID_ARGUMENT, saying="only spaces"):
            admin.update_person("p0", name=name)
    assert admin.update_person("p0", name="").name == ""
