import json
import stat
import uuid
import zipfile
from datetime import UTC, datetime, timedelta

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
    other.enroll(person_id, FACES[0][1])
    assert client.identify(FACES[0][0]).person_id == person_id

    banned = cli("person", "update", person_id, "--status", "banned", *where)
    assert other.collection in banned.err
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
    for reference, is_pointed_out in (("pending 7", True), ("form-2291", False)):
        updated = cli("person", "update", "a", "--consent", reference, *where)
        assert ("does not count as consent" in updated.err) == is_pointed_out
