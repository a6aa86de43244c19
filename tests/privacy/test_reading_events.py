"""Finding events by name, exporting them, and the record of who did."""

import contextlib
import csv
import io
import zipfile
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from faceward import FacewardError, Reason
from faceward.app.admin.store import open_database
from faceward.settings import Settings
from faceward_storage.audit_trail import audit
from tests.app.test_event_retention import event as stored_event
from tests.events.test_events import with_key
from tests.support import refused
from tools.testbed.service import Run, vector
from tools.testbed.web import web_client


@pytest.fixture
def visited(server, crowd):
    admin, door, _ = crowd
    admin.update_person("p1", name="Søren O'Brien")
    admin.update_person("p2", name="Soren Banned", status="banned")
    for person in ("p1", "p2", "p3", "stranger"):
        door.identify(vector=vector(person, 1))
    return admin, with_key(server, admin, "officer")


def named(events):
    return [event.person_id or event.candidate for event in events]


def test_events_are_found_by_name_and_by_refusal(visited):
    _, officer = visited
    for wanted, expected in [
        ({"name": "soren"}, ["p2", "p1"]),
        ({"name": "obrien"}, ["p1"]),
        ({"name": "nobody"}, []),
        ({"refused": True}, ["", "p2"]),
        ({"name": "soren", "refused": True}, ["p2"]),
        ({"name": "soren", "person_id": "p1"}, ["p1"]),
    ]:
        assert named(officer.events(**wanted)) == expected, wanted
    assert (
        next(officer.events(follow=True, cursor="0", name="banned", refused=True)).candidate == "p2"
    )
    with refused(Reason.INVALID_ARGUMENT, saying="only spaces"):
        list(officer.events(name="  "))


def test_reading_a_persons_movements_and_each_export_are_audited_without_a_name(visited):
    admin, officer = visited
    list(officer.events(name="obrien"))
    list(officer.events(person_id="p3", refused=True))
    for _ in range(2):
        list(officer.download_events())
    list(admin.audit(collection=admin.collection, person_id="p2"))
    entries = list(admin.audit(collection=admin.collection))[:5]
    assert [(e.key, e.action, e.person_id, e.outcome) for e in reversed(entries)] == [
        (officer.name, "read_events", "p1", "by name, 1 found"),
        (officer.name, "read_events", "p3", "refused"),
        *[(officer.name, "export_events", "", "all")] * 2,
        ("admin", "read_audit", "", "about p2"),
    ]
    newest = next(admin.audit(collection=admin.collection))
    assert (newest.action, newest.outcome) == ("read_audit", "all")


def test_reading_when_people_last_entered_is_audited_but_not_for_each_page(server, visited):
    admin, officer = visited
    enroller = with_key(server, admin, "enroller")
    list(admin.events(collection=admin.collection))  # stores the events
    for client in (officer, enroller) * 5:
        client.get_person("p1")
        client.get_person("p0")  # who has never entered
        list(client.list_people())
    entries = [e for e in admin.audit(collection=admin.collection) if e.outcome == "last seen"]
    assert {(e.key, e.action, e.person_id) for e in entries} == {
        (officer.name, "read_events", person_id) for person_id in ("p1", "")
    }
    assert len(entries) <= 4  # A new minute may begin meanwhile.


def test_reading_events_one_by_one_or_as_tries_is_audited_too(server, faces):
    admin, door, photos = faces
    officer = with_key(server, admin, "officer")
    door.verify("p0", photos[5][0])
    [[event]] = officer.tries()
    officer.get_event(event.event_id)
    entries = [e for e in admin.audit(collection=admin.collection) if e.key == officer.name]
    assert [(e.action, e.person_id, e.outcome) for e in entries] == [
        ("read_events", "p0", f"event {event.event_id}"),
        ("read_events", "", "tries"),
    ]


def test_the_command_and_the_browser_get_the_same_csv_with_offsets(
    server, visited, cli, monkeypatch
):
    admin, _ = visited
    monkeypatch.setenv("TZ", "Asia/Kolkata")
    printed = cli("events", "--collection", admin.collection, "--refused", "--csv").out
    query = {"collection": admin.collection, "refused": "true", "time_zone": "Asia/Kolkata"}
    with web_client(server, server.admin_key) as web:
        reply = web.get("/v1/events.csv", params=query)
        assert web.get("/v1/events.csv", params={"time_zone": "Mars"}).status_code == 400
    assert reply.text == printed
    assert 'filename="events-20' in reply.headers["content-disposition"]
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert [(row["candidate"], row["time"][-6:]) for row in rows] == [
        ("", "+05:30"),
        ("p2", "+05:30"),
    ]
    assert abs(datetime.fromisoformat(rows[0]["time"]) - datetime.now(UTC)) < timedelta(hours=1)
    for wanted, lines in (({"limit": 3}, 4), ({"name": "nobody"}, 1)):
        pieces = admin.download_events(collection=admin.collection, time_zone="-03:00", **wanted)
        assert b"".join(pieces).count(b"\n") == lines


def test_the_command_and_the_browser_get_the_same_zip(server, visited, cli, tmp_path):
    admin, _ = visited
    cli("person", "export", "p1", "--collection", admin.collection, "--out", tmp_path / "p1.zip")
    with web_client(server, server.admin_key) as web:
        query = {"person_id": "p1", "collection": admin.collection}
        reply = web.get("/v1/person.zip", params=query)
        assert web.get("/v1/person.zip", params={"person_id": "never"}).status_code == 404
    saved, sent = zipfile.ZipFile(tmp_path / "p1.zip"), zipfile.ZipFile(io.BytesIO(reply.content))
    assert saved.namelist() == sent.namelist()
    for name in ("person.json", "events.json"):  # The first export is in the second's audit.json.
        assert saved.read(name) == sent.read(name)
    assert "Søren" in sent.read("events.json").decode()


def test_a_download_that_breaks_halfway_never_passes_for_the_whole(serve, new_store):
    settings, now = new_store(), datetime.now(UTC)
    server = serve(http="127.0.0.1:0", **settings)
    unreadable = stored_event(now - timedelta(hours=1))._replace(liveness="UNHEARD_OF")
    database = open_database(Settings.load(**settings), create=False)
    with contextlib.closing(database), database.note() as session:
        audit.add(session.connection, [unreadable, *[stored_event(now)] * 1000])
    pieces = server.client().download_events()
    assert next(pieces).count(b"\n") == 1001
    with pytest.raises(FacewardError):
        next(pieces)
    assert Run("events", "--csv", home=server.home, target=server.target).status == 1
    with web_client(server, server.admin_key) as web, pytest.raises(httpx.TransportError):
        web.get("/v1/events.csv")
