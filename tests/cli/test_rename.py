"""A rehire and swapped photos, from the refusal to the command that it names."""

import base64

import pytest

from faceward import FacewardError
from tests.events.test_events import with_key
from tools.testbed.service import orl
from tools.testbed.web import RPC, web_client

ADA, BEN = (orl()[name] for name in ("s10", "s11"))


def import_list(cli, client, folder, **photos):
    rows = "".join(f"{person_id},{path}\n" for person_id, path in photos.items())
    (folder / "staff.csv").write_text(f"id,photo\n{rows}")
    return cli("enroll", folder / "staff.csv", "--collection", client.collection)


def test_a_rehire_is_renamed_with_their_events_and_kept_faces(server, collection, cli, tmp_path):
    client = collection("sface")
    client.update_collection(keep_faces_days=1)
    door = with_key(server, client, "door", liveness=False)
    import_list(cli, client, tmp_path, old=ADA[0])
    client.enroll("new", BEN[0])
    assert [door.identify(own[1]).person_id for own in (BEN, ADA)] == ["new", "old"]
    client.delete_person("new")
    refusal = import_list(cli, client, tmp_path, new=ADA[0])
    assert "person rename" in refusal.out + refusal.err

    renamed = cli("person", "rename", "old", "new", "--json", "--collection", client.collection)

    assert [(row["person_id"], row["renamed_in"]) for row in renamed.rows] == [
        ("new", [client.collection])
    ]
    [event] = client.events(collection=client.collection, person_id="new")
    assert client.get_event(event.event_id).face
    assert client.get_person("new").recent_matches > 0
    assert import_list(cli, client, tmp_path, new=ADA[0]).status == 0
    assert (client.get_person("new").photo_count, door.identify(ADA[1]).person_id) == (1, "new")


def test_swapped_photos_are_replaced(collection, cli, tmp_path):
    client = collection("sface")
    import_list(cli, client, tmp_path, ada=BEN[0], ben=ADA[0])
    refusal = import_list(cli, client, tmp_path, ada=ADA[0], ben=BEN[0])
    assert "--replace" in refusal.out + refusal.err

    replace = ("--replace", "--collection", client.collection)
    assert "ben still has this picture" in cli("person", "add", "ada", ADA[0], *replace).err
    assert cli("person", "add", "ben", BEN[0], *replace).status == 0

    assert [client.identify(own[1]).person_id for own in (ADA, BEN)] == ["ada", "ben"]
    assert import_list(cli, client, tmp_path, ada=ADA[0], ben=BEN[0]).status == 0


def test_a_refusal_says_whose_face_it_is_and_which_photo_is_odd(server, collection):
    client = collection("sface")
    client.enroll("Åda", ADA[0])
    photos = client.enroll("new", [orl()["s1"][0], *BEN[:2], ADA[1]], dry_run=True).photos
    assert [(photo.reason, photo.other_person_id) for photo in photos] == [
        ("NOT_THIS_PERSON", ""),
        *[("", "")] * 2,
        ("ALREADY_ENROLLED", "Åda"),
    ]
    client.update_person("Åda", status="banned")
    with pytest.raises(FacewardError) as refusal:
        client.enroll("new", ADA[1])
    assert (refusal.value.reason, refusal.value.other_person_id) == ("BANNED", "Åda")
    photo = base64.b64encode(ADA[1].read_bytes()).decode()
    request = {"collection": client.collection, "person_id": "new", "photos": [photo]}
    with web_client(server) as web:
        assert web.post(f"{RPC}Enroll", json=request).json()["other_person_id"] == "Åda"
