import json
import stat
import uuid
import zipfile
from datetime import UTC, datetime, timedelta

from tests.events.test_events import with_key
from tools.testbed.service import orl

FACES = list(orl().values())


def mode(file):
    return stat.S_IMODE(file.stat().st_mode)


def test_a_person_from_adding_to_erasure(collection, cli, tmp_path):
    client, other, person_id = collection("sface"), collection("sface"), uuid.uuid4().hex
    where = ("--collection", client.collection)
    (tmp_path / "empty.jpg").touch()
    details = ("--name", "Day guest", "--group", "north", "--from", "-1h", "--expiry", "+8h")
    added = cli("person", "add", person_id, FACES[0][0], tmp_path / "empty.jpg", *details, *where)
    assert (added.status, "empty.jpg" in added.err) == (3, True)
    other.enroll(person_id, FACES[0][:2])
    assert client.identify(FACES[0][0]).person_id == person_id

    banned = cli("person", "update", person_id, "--status", "banned", *where)
    assert (banned.status, other.get_person(person_id).barred_reason) == (0, "BANNED")
    (row,) = cli("person", "list", "--search", "gue", "--json", *where).rows
    assert (row["status"], row["groups"], row["photo_count"]) == ("BANNED", ["north"], 1)
    left = datetime.fromisoformat(row["expire_time"]) - datetime.now(UTC)
    assert timedelta(hours=7) < left < timedelta(hours=8)

    cli("person", "show", person_id, "--out", tmp_path / "crops", *where)
    cli("person", "export", person_id, "--out", tmp_path / "all.zip")
    (crop,) = (tmp_path / "crops").iterdir()
    assert (mode(crop), mode(tmp_path / "all.zip")) == (0o600, 0o600)
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        records = {each["collection"]: each for each in json.loads(archive.read("person.json"))}
        assert records.keys() == {client.collection, other.collection}
        (photo,) = records[client.collection]["photos"]
        assert (archive.read(photo["file"]), len(photo["embedding"])) == (crop.read_bytes(), 128)
        assert [event["decision"] for event in json.loads(archive.read("events.json"))] == ["MATCH"]
        assert "status: banned" in archive.read("audit.json").decode()

    assert f"still in {other.collection}" in cli("person", "delete", person_id, *where).out
    (deleted,) = cli("person", "delete", person_id, "--everywhere", "--json").rows
    assert (deleted["erased_from"], list(other.list_people())) == ([other.collection], [])


def test_a_reference_that_does_not_count_as_consent_is_pointed_out(collection, cli):
    where = ("--collection", collection("sface").collection)
    added = cli("person", "add", "a", FACES[0][0], "--consent", "Einwilligung-2291", *where)
    assert "does not count as consent" in added.err
    for reference, is_pointed_out in (("pending-7", True), ("form-2291", False)):
        updated = cli("person", "update", "a", "--consent", reference, *where)
        assert ("does not count as consent" in updated.err) == is_pointed_out


def test_no_door_is_said_to_admit_the_second_id_of_a_banned_face(server, collection, cli):
    admin = collection("sface")
    door, where = (
        with_key(server, admin, "door", liveness=False),
        ("--collection", admin.collection),
    )
    for person_id, photo in (("first", FACES[0][0]), ("second", FACES[0][2]), ("b", FACES[1][0])):
        admin.enroll(person_id, photo, override_guards=True)

    def shown(person_id):
        run = cli("person", "show", person_id, *where)
        return f"{door.name}: yes" in run.out, "first, who is banned" in run.err

    admin.update_person("first", status="banned")
    assert not door.identify(FACES[0][2])
    assert (shown("second"), shown("b")) == ((False, True), (True, False))
    admin.update_person("first", lift_ban=True)
    assert (door.identify(FACES[0][2]).person_id, shown("second")) == ("second", (True, False))
