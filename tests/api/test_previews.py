"""What the console asks before a choice: the misses of each rate, the doors, and a thumbnail."""

import base64
import io
import json

import pytest
from PIL import Image

from faceward import Applicant
from faceward.v1 import previews_pb2
from tests.vision.pictures import heic
from tools.testbed.service import orl
from tools.testbed.web import RPC, web_client


def misses_at_the_door(client, tries, rate):
    client.update_collection(stranger_rate=rate)
    client.wait_until_settled()
    return sum(client.identify(photo).person_id != person_id for person_id, photo in tries)


@pytest.mark.full
@pytest.mark.one_database
def test_the_misses_expected_from_photos_are_near_those_that_doors_then_have(collection, cli):
    people = dict(list(orl().items())[:12])
    client, halved = collection("sface"), collection("sface")
    assert not client.estimate_misses().basis
    list(client.enroll_many(Applicant(i, photos[:2]) for i, photos in people.items()))
    found = client.estimate_misses()
    assert (found.basis, found.tries, found.people) == (previews_pb2.MISS_BASIS_PHOTOS, 24, 12)
    expected = [each.misses for each in found.rates]
    assert expected == sorted(expected) and expected[0] < expected[-1]

    list(halved.enroll_many(Applicant(i, photos[:1]) for i, photos in people.items()))
    tries = [(i, photos[1]) for i, photos in people.items()]
    for each in found.rates:
        assert abs(misses_at_the_door(halved, tries, each.stranger_rate) - each.misses / 2) <= 2
    assert json.loads(cli("collection", "misses", client.collection, "--json").out)["tries"] == 24


@pytest.mark.full
def test_with_enough_kept_faces_the_misses_are_those_of_the_visits(collection):
    people, client = dict(list(orl().items())[:13]), collection("sface")
    list(client.enroll_many(Applicant(i, photos[:1]) for i, photos in people.items()))
    client.update_collection(keep_faces_days=1, stranger_rate=1e-5)
    client.wait_until_settled()
    for photos in people.values():
        for photo in photos[1:]:
            client.identify(photo)
    events = client.events(collection=client.collection)
    visits = [event for event in events if event.person_id or event.reason == "NEAR_MISS"]
    found = client.estimate_misses()
    assert (found.basis, found.tries) == (previews_pb2.MISS_BASIS_VISITS, len(visits))
    assert found.rates[-1].misses == sum(not event.person_id for event in visits) > 0


def test_a_preview_names_the_doors_that_would_admit_a_newcomer_and_their_groups(collection):
    client = collection()
    name = f"lab-{client.collection}"
    settings = {"groups": ["guests, day"], "mode": "badge-and-face"}
    client.create_key(name, "door", collections=[client.collection], **settings)

    def answer(*groups, **more):
        [door] = [d for d in client.preview_admission(groups, **more).doors if d.door == name]
        return door.admits, door.reason, door.lacks_badge

    assert answer("guests") == (False, "NOT_IN_GROUP", True)
    assert answer("guests, day", has_badge=True) == (True, "", False)
    assert "guests, day" in client.preview_admission().door_groups


@pytest.mark.parametrize("people", [0, 1, 3])
def test_a_collection_with_too_few_tries_gets_the_rates_and_no_estimate(collection, people):
    client = collection("vector", dimension=8)
    for n in range(people):
        client.enroll(f"p{n}", vectors=[[i == n or (i == 7) / k for i in range(8)] for k in (4, 5)])
    found = client.estimate_misses()
    assert not found.basis and len(found.rates) == 4


def tiff(picture):
    file = io.BytesIO()
    picture.save(file, "TIFF")
    return file.getvalue()


@pytest.mark.parametrize("saved_as", [tiff, heic])
@pytest.mark.one_database
def test_a_format_that_browsers_cannot_show_gets_a_thumbnail(server, collection, saved_as):
    file = saved_as(Image.new("RGB", (1024, 512), "red"))
    asked = {"collection": collection("sface").collection, "includeThumbnail": True}
    with web_client(server) as web:
        photo = base64.b64encode(file).decode()
        reply = web.post(RPC + "Quality", json=asked | {"photo": photo}).json()
    shown = Image.open(io.BytesIO(base64.b64decode(reply["thumbnail"])))
    assert (shown.format, shown.size) == ("PNG", (256, 128))
    assert shown.getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=3)
