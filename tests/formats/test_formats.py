from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import insert, update

from faceward.app.admin.store import database_url
from faceward.entry.permissions import digest
from faceward.settings import Settings
from faceward.v1.people_pb2 import PERSON_STATUS_BANNED
from faceward.vision.decode import decode
from faceward_storage import schema, tables
from faceward_storage.backup import back_up, copy_rows, restore
from faceward_storage.engines.engine import Engine, sqlite_url
from tests.formats.sample import DRAWN_PEOPLE, EXPIRY, HOURS, START, picture, write_master_key
from tests.storage.rows import everything
from tools.testbed.service import vector

RELEASED = ("1", "2", "3")
ADMIN_SECRET = "fw_sample"
AUDIT_DAYS = 36_500  # so that a sample's entries never age out


@pytest.mark.parametrize("number", RELEASED)
def test_what_a_released_format_stored_opens_whole(serve, new_store, tmp_path, number):
    settings = new_store() | {"master_key_file": write_master_key(tmp_path / "master.key")}
    backup = Path(__file__).with_name(f"format-{number}.sqlite")
    restore(backup, database_url(Settings.load(**settings)), settings["master_key_file"])
    server = serve(**settings, audit_days=AUDIT_DAYS)
    if number != "1":
        check_what_format_2_added(server)
    if number == "3":
        check_what_format_3_added(server)
    check_the_sample(server)


def test_a_format_1_database_is_migrated_in_place(serve, new_store, tmp_path):
    settings = new_store() | {"master_key_file": write_master_key(tmp_path / "master.key")}
    stored = Settings.load(**settings)
    set_up_format_1(stored)
    before = tmp_path / "before-the-upgrade"
    back_up(database_url(stored), before)

    server = serve(**settings, audit_days=AUDIT_DAYS)

    (server.home / "admin.key").write_text(ADMIN_SECRET)
    check_the_sample(server)
    with server.client("vectors") as client:
        [event] = client.events(person_id="p1")
        assert (event.door, event.person_id) == ("door", "p1")
    assert {row.purge_time for row in everything(stored)["people"]} == {None, EXPIRY}
    with closing(Engine(sqlite_url(before))) as engine, engine.snapshot() as connection:
        assert schema.version(connection) == "1"  # so that the release before can restore it


def set_up_format_1(settings):
    """The sample's rows in format 1's own tables, with a known admin key and one decision."""
    with (
        closing(Engine(sqlite_url(Path(__file__).with_name("format-1.sqlite")))) as sample,
        closing(Engine(database_url(settings))) as engine,
        sample.snapshot() as source,
    ):
        engine.create_file()
        with engine.transaction() as connection:
            copy_rows(source, connection)
            connection.execute(update(tables.api_keys).values(digest=digest(ADMIN_SECRET)))
            names = {"key": "door", "collection": "vectors", "person_id": "p1"}
            decision = {"time": datetime.now(UTC), "action": "identify", "outcome": "MATCH"}
            connection.execute(insert(tables.audit).values(**names, **decision))


def check_what_format_2_added(server):
    with server.client("vectors") as client:
        [key] = client.reinstate_keys()
        assert (key.name, key.groups, key.liveness) == ("north-door", ["north"], False)
        person = client.get_person("p5")
        assert (person.groups, person.start_time.ToDatetime(UTC)) == (["north"], START)
        assert person.HasField("last_seen_time")
        assert client.get_person("p4").status == PERSON_STATUS_BANNED
        [refused] = client.events(person_id="p4")
        assert (refused.door, refused.candidate, refused.reason) == ("north-door", "p4", "BANNED")
        [kept] = client.events(collection="pictures")
        assert np.array_equal(decode(client.get_event(kept.event_id).face), decode(picture(0, 1)))


def check_what_format_3_added(server):
    """Then it lets p8 back in, who is searched in every sample."""
    with server.client("vectors") as client:
        assert client.get_person("p6").badges == ["0042"]
        reasons = [client.get_person(i).barred_reason for i in ("p6", "p8", "p9")]
        assert reasons == ["SUSPENDED", "SUSPENDED", "BANNED"]
        assert client.update_person("p9", lift_ban=True).barred_reason == "SUSPENDED"
        [key] = (each for each in client.list_keys() if each.name == "north-door")
        assert (key.hours, key.time_zone) == ([HOURS], "Europe/Berlin")
        assert [door.closed for door in client.list_doors()] == [True]
        assert client.update_person("p8", consent="form-2").barred_reason == ""


def check_the_sample(server):
    with server.client("vectors") as client:
        collection, person = client.get_collection(), client.get_person("p0")
        assert (collection.people, collection.points, collection.stranger_rate) == (20, 23, 0.01)
        assert (person.name, person.consent, person.photo_count) == ("名前", "form-1", 2)
        assert person.expire_time.ToDatetime(UTC) == EXPIRY
        found = [client.identify(vector=vector(i, 5)).person_id for i in ("p0", "p7", "stranger")]
        assert found == ["p0", "p7", None]
        assert [entry.action for entry in client.audit(person_id="p3")] == ["enroll"]
    with server.client("pictures") as client:
        for n in range(DRAWN_PEOPLE):
            scores = client.identify(picture(n, 1)).scores
            assert (scores.candidate, round(scores.distance, 3)) == (f"d{n}", 0)
            crop = client.get_person(f"d{n}", crops=True).photos[1].crop
            assert np.array_equal(decode(crop), decode(picture(n, 1)))
