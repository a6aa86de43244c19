"""Which reads and faces open a door that needs both."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from faceward.watch.badges.reads import BadgeRead
from faceward.watch.door_client import DoorClient
from faceward.watch.metrics import DoorMetrics
from faceward.watch.reporter import Reporter
from faceward.watch.watcher import Watcher
from faceward.watch.zone import Zone
from tests.watch.controller import KEY, Cable, Controller
from tests.watch.parts import Mosquitto, Scene, Subscriber, http_server
from tests.watch.running import Watching, filmed, finder, run, showing
from tools.testbed import clips
from tools.testbed.service import eventually

RATE = 5


@pytest.fixture(scope="module")
def key(site):
    """The first three people hold the badges 100, 101 and X-1."""
    with site.client() as admin:
        for person, badge in zip(site.people, ("100", "101", "X-1"), strict=False):
            admin.update_person(person, badges=[badge])
        return admin.create_key("lab", "door", liveness=False, mode="badge-and-face").secret


@pytest.fixture(scope="module")
def door(site, key):
    def watch(stays, reads):
        """`stays` are rows of a person's number, x, and from when until when. Gives the badges
        that opened, and how many refusals there were."""
        people = [*site.people[:3], *site.strangers]
        walks = [
            clips.Walk(site.figure(people[who]), [(start, x, 150, 90), (end, x + 12, 150, 96)])
            for who, x, start, end in stays
        ]
        seconds = max([row[-1] for row in stays] + [when for when, _ in reads]) + 2
        due, rows = [], []

        def frames():
            waiting = list(reads)
            for frame in filmed(walks, seconds, (640, 300), RATE):
                while waiting and waiting[0][0] <= frame.time:
                    when, badge = waiting.pop(0)
                    due.append(BadgeRead(badge, when))
                yield frame

        def take():
            return [due.pop(0) for _ in due[:]]

        reporter = Reporter("lab", lambda row, _: rows.append(row), None, DoorMetrics())
        with DoorClient(site.target, api_key=key) as client:
            Watcher(finder(), Zone(60), client, reporter, DoorMetrics(), take).run(frames())
        opened = [row["badge"] for row in rows if row["decision"] == "MATCH"]
        return opened, len(rows) - len(opened)

    return watch


CASES = {
    "the read comes first": ([(0, 300, 3, 5)], [(0, "100")], ["100"], 0),
    "the face has gone before the read": ([(0, 300, 0, 1.5)], [(5, "100")], ["100"], 0),
    "no read": ([(0, 300, 0, 2)], [], [], 0),
    "the read is too early": ([(0, 300, 5.5, 7)], [(0, "100")], [], 0),
    "the read is too late": ([(0, 300, 0, 1)], [(6.5, "100")], [], 0),
    "another's badge": ([(1, 300, 0, 4)], [(0.5, "100")], [], 1),
    "an unknown badge": ([(0, 300, 0, 2)], [(0.5, "999")], [], 1),
    "one read, two passages": ([(0, 300, 0, 1), (0, 300, 4.2, 5)], [(0.4, "100")], ["100"], 0),
    "a read that repeats": ([(0, 300, 0, 3)], [(t / 2, "100") for t in range(5)], ["100"], 0),
    "a second read": ([(0, 300, 0, 6)], [(0.5, "100"), (5, "100")], ["100", "100"], 0),
    "a badge handed back": ([(0, 300, 0, 3.5)], [(0.4, "100"), (4.5, "100")], ["100"], 0),
    "someone behind": ([(0, 150, 0, 3), (1, 450, 1.5, 3)], [(0.5, "100")], ["100"], 0),
    "the next in line": (
        [(0, 150, 0, 2.5), (1, 450, 3, 5)],
        [(0.4, "100"), (2, "101")],
        ["100", "101"],
        0,
    ),
    "a stranger comes first": ([(3, 150, 0, 5), (0, 450, 1, 5)], [(0.2, "100")], ["100"], 1),
}


@pytest.mark.parametrize("case", CASES)
def test_a_read_opens_once_and_only_with_its_holders_face(door, case):
    stays, reads, opened, refusals = CASES[case]
    assert door(stays, reads) == (opened, refusals)


@pytest.mark.parametrize("badges", [("100", "101"), ("101", "100")])
def test_two_people_with_two_reads_are_both_let_in(door, badges):
    opened, _ = door([(0, 150, 0, 5), (1, 450, 0, 5)], [(1, badge) for badge in badges])
    assert sorted(opened) == ["100", "101"]


def test_a_read_is_tried_with_three_faces_at_most_which_share_its_rate(door, monkeypatch):
    visit, attempts = DoorClient.visit, []
    monkeypatch.setattr(
        DoorClient, "visit", lambda *given: attempts.append(given[-1]) or visit(*given)
    )
    crowd = [(3 + n, 85 + 150 * n, 0, 5) for n in range(4)]
    assert door(crowd, [(2, "100")]) == ([], 3)
    assert attempts == [1, 2, 3]


def test_a_key_that_needs_badges_does_not_start_without_them(site, key):
    ran = run(site, "http://127.0.0.1:1/", api_key=key)
    assert ran.status != 0
    assert "--badge-topic" in ran.err


@pytest.mark.full
def test_a_match_without_a_badge_shows_among_the_servers_events(site, tmp_path):
    walk = clips.Walk(site.figure(site.people[5]), [(0, 200, 140, 90), (1, 240, 140, 100)])
    clip = clips.write_clip(
        tmp_path / "door.mkv", clips.pictures([walk], 1, (480, 280)), (480, 280)
    )
    began = datetime.now(UTC)
    with Cable() as cable:
        [row] = run(site, clip, "--osdp", cable.port, osdp_key=KEY.hex()).rows
    with site.client() as admin:
        [event] = eventually(lambda: list(admin.events(since=began, reason="NO_BADGE")))
    assert event.visit_id == row["visit"]


@pytest.mark.full
def test_a_read_and_a_face_reach_the_lock_and_the_controller(site, key, tmp_path):
    scene, began = Scene(showing(site, site.people[0])), datetime.now(UTC)
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as lock,
        http_server(scene.mjpeg_handler()) as camera,
        Cable() as cable,
        site.client() as admin,
    ):
        lock.publish("readers/lab", "100", retain=True)
        flags = f"--mqtt {broker.url} --badge-topic readers/lab --osdp {cable.port} --max-delay 30"
        given = {"api_key": key, "osdp_key": KEY.hex()}
        with Watching(site, tmp_path, f"http://{camera}/", *flags.split(), **given) as watcher:
            watcher.until_logged("controller unavailable")
            with Controller(cable) as controller:
                watcher.until(lambda: lock.last("faceward/doors/lab/status") == "online")
                old = datetime.now(UTC) - timedelta(minutes=1)
                lock.publish("readers/lab", json.dumps({"badge": 100, "time": old.isoformat()}))
                watcher.until_logged("badge read ignored", 2)
                assert watcher.people == []

                lock.publish("readers/lab", json.dumps({"badge": 100, "time": time.time()}))
                watcher.until(lambda: controller.cards[0])
                scene.picture = showing(site, site.people[2])
                lock.publish("readers/lab", "X-1")
                watcher.until(lambda: list(admin.events(since=began, reason="BADGE_DOES_NOT_FIT")))
        scene.is_over.set()
        matches = list(admin.events(since=began, decision="MATCH"))
    assert controller.cards[0] == ["0" + f"{100:024b}" + "0"]
    rows = lock.rows("faceward/doors/lab/decision")
    assert [row["badge"] for row in rows if row["decision"] == "MATCH"] == ["100", "X-1"]
    assert len(matches) == 2
    assert all(json.loads(line) for line in watcher.log.splitlines())
