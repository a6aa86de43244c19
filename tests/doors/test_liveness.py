"""Liveness through door keys, on real pictures."""

import math
import shutil

import pytest
from PIL import Image

from faceward import Applicant, Decision, Liveness, Reason
from faceward.inference.store import SFACE, YUNET
from faceward.v1 import recognition_pb2, views_pb2
from tests.doors.pictures import LIVE, PRINT, SCREEN, jpeg, needs_liveness, press_photos, upright
from tests.doors.stage import room
from tests.support import refused
from tools.testbed.data import MODELS
from tools.testbed.service import Run, eventually, metric, orl

ASKS = {
    "identify": lambda door, photo: door.identify(photo),
    "verify": lambda door, photo: door.verify("shown", photo),
    "visit": lambda door, photo: door.identify_visit([photo] * 20),
}


@pytest.fixture
def admin(collection):
    """Knows the live sample's person as `live`, and the person in the print as `shown`."""
    client = collection("sface")
    client.enroll("live", LIVE)
    client.enroll("shown", PRINT, override_guards=True)
    return client


def around_the_face(admin, file, times):
    box = admin.identify(file).box
    x, y = box.x + box.width / 2, box.y + box.height / 2
    across, down = box.width * times / 2, box.height * times / 2
    return upright(file).crop((x - across, y - down, x + across, y + down))


@needs_liveness
@pytest.mark.parametrize("ask", ASKS.values(), ids=ASKS)
def test_a_print_is_refused_and_only_the_event_says_whose_it_was(admin, door_to, server, ask):
    door = door_to(admin)
    result = ask(door, PRINT)
    assert (result.decision, result.reason) == (Decision.UNUSABLE, "NOT_LIVE")
    assert (result.liveness, result.person_id, result.scores) == (Liveness.NOT_LIVE, None, None)
    (event,) = admin.events(door=door.name)
    assert (event.reason, event.candidate, event.person_id) == ("NOT_LIVE", "shown", "")
    assert event.liveness == recognition_pb2.LIVENESS_NOT_LIVE
    assert metric(server, "faceward_liveness_checks_total", key=door.name, liveness="NOT_LIVE") == 1
    admin.delete_person("shown")
    assert ask(door, PRINT) == result


@needs_liveness
def test_a_live_person_is_let_in_and_a_screen_is_not(admin, door_to):
    door = door_to(admin)
    for result in (door.identify(LIVE), door.verify("live", LIVE), door.identify_visit([LIVE] * 3)):
        assert (result.person_id, result.liveness) == ("live", Liveness.LIVE)
    assert door.identify(SCREEN).reason == "NOT_LIVE"


@needs_liveness
def test_an_admin_and_a_key_with_the_check_off_are_not_checked(admin, door_to):
    door = door_to(admin, liveness=False)
    for result in (admin.identify(PRINT), door.identify(PRINT)):
        assert (result.person_id, result.liveness) == ("shown", Liveness.NOT_CHECKED)
    admin.update_key(door.name, liveness=True)
    assert door.identify(PRINT).reason == "NOT_LIVE"


def test_a_collection_of_bare_crops_is_not_checked(collection, door_to):
    admin, people = collection("pca", detector=False), orl()
    list(admin.enroll_many(Applicant(person, files[:4]) for person, files in people.items()))
    admin.wait_until_settled()
    result = door_to(admin).identify(people["s10"][0])
    assert (result.person_id, result.liveness) == ("s10", Liveness.NOT_CHECKED)


@needs_liveness
def test_a_live_face_lends_nothing_to_a_print_beside_it_or_after_it(admin, door_to):
    door, held, live = door_to(admin), upright(PRINT), upright(LIVE).reduce(2)
    both = Image.new("RGB", (held.width + 2 * live.width, held.height), "grey")
    both.paste(held, (live.width, 0))
    both.paste(live, (0, live.height // 2))
    admin.delete_person("live")
    assert admin.identify(jpeg(both)).person_id == "shown"
    assert door.identify(jpeg(both)).reason == "NOT_LIVE"
    assert door.identify_visit([LIVE] * 10 + [PRINT]).decision is not Decision.MATCH


@needs_liveness
def test_a_frame_too_tight_or_too_small_gets_advice_and_a_loose_crop_is_judged(admin, door_to):
    door, width = door_to(admin), admin.identify(LIVE).box.width
    tight = jpeg(around_the_face(admin, LIVE, 1.05))
    small = jpeg(upright(LIVE).reduce(round(width / 30)))
    for photo, reason, advice in (
        (tight, "FACE_TOO_CLOSE", "step back"),
        (small, "FACE_TOO_SMALL", "move closer"),
    ):
        assert admin.identify(photo).person_id == "live"
        result = door.identify(photo)
        assert (result.reason, result.liveness) == (reason, Liveness.NOT_CHECKED)
        assert advice in result.detail
    loose = around_the_face(admin, LIVE, 1.45).resize((256, 256))
    assert door.identify(jpeg(loose)).person_id == "live"


def test_without_the_liveness_models_a_checked_door_stays_shut_and_is_told_why(serve, tmp_path):
    (models := tmp_path / "models").mkdir()
    for file in (YUNET, SFACE):
        shutil.copy(MODELS / file.name, models)
    server, photos = serve(models=models), orl()["s10"]
    admin = server.client()
    admin.enroll("s10", photos[:3])
    door = server.client(api_key=admin.create_key("front", "door").secret)
    with refused(Reason.MODELS_UNAVAILABLE, saying="faceward model fetch"):
        door.identify(photos[4])
    assert admin.identify(photos[4])
    admin.update_key("front", liveness=False)
    assert door.identify(photos[4])


@needs_liveness
def test_replicas_share_a_calibration_that_survives_a_restart_until_a_reset(serve, new_store):
    store = new_store() | {"models": MODELS, "staleness_seconds": 60}
    servers = serve(**store), serve(**store)
    admins, people = [server.client() for server in servers], press_photos(24, 1)
    list(admins[0].enroll_many(Applicant(person, files) for person, files in people.items()))
    secret = admins[1].create_key("front", "door").secret  # a write, after which it is current
    eventually(lambda: list(admins[0].list_doors()))
    doors = [server.client(api_key=secret) for server in servers]

    let_in = [0, 0]
    for turn, files in enumerate(people.values()):
        let_in[turn % 2] += bool(doors[turn % 2].identify(files[0]))

    def agreed():
        (one,), (other,) = (admin.list_doors() for admin in admins)
        return one == other and one

    agreed()  # A list first stores the visits that are waiting on its replica.
    calibrated = eventually(agreed)
    assert calibrated.people > max(let_in), "one replica's visits are missing"
    assert calibrated.threshold > calibrated.floor
    servers[1].stop()
    servers[1].start()
    assert list(servers[1].client().list_doors()) == [calibrated]

    command = {"home": store["home"], "target": servers[1].target}
    (shown,) = Run("door", "list", "--json", **command).rows
    assert (shown["name"], shown["threshold"]) == ("front", calibrated.threshold)
    assert Run("door", "reset", "front", **command).status == 0
    assert [(door.threshold, door.people) for door in admins[0].list_doors()] == [(0, 0)]
    assert next(admins[0].audit()).action == "reset_door"
    with refused(Reason.KEY_NOT_FOUND):
        admins[0].reset_door("admin")


def test_the_command_sets_and_saves_a_view_and_the_list_shows_it(
    collection, door_to, cli, tmp_path
):
    door = door_to(collection("sface"))
    name, file, out = door.name, tmp_path / "hall.png", tmp_path / "view.png"
    room(0).save(file)
    assert "no view" in cli("door", "view", name).err
    (shown,) = cli("door", "view", name, file, "--out", out, "--json").rows
    assert (shown["view"], Image.open(out).size) == ("KNOWN", (80, 60))
    assert {row["name"]: row["view"] for row in cli("door", "list", "--json").rows}[name] == "KNOWN"
    assert door.report_scene(file, seconds=1) > 1
    for bad in ({"seconds": math.nan}, {"faces": [views_pb2.Area(right=math.inf, bottom=1)]}):
        with refused(Reason.INVALID_ARGUMENT):
            door.report_scene(file, **bad)
    assert "by itself" in cli("door", "view", name, file, "--moving").err
    assert cli("door", "view", name, "--moving", "--json").rows[0]["view"] == "MOVING"
