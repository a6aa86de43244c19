"""`faceward watch --site`, with doors that work beside doors that do not."""

import contextlib
import json
import socket
from datetime import UTC, datetime

import pytest
from PIL import Image

from tests.watch.parts import Mosquitto, Scene, Subscriber, http_server, webhook_receiver
from tests.watch.running import SIZE, Watching, run, showing
from tools.testbed import clips
from tools.testbed.service import Run, eventually, metric


def write_site(site, folder, top, doors):
    """Each door gets a key of its name, unless its table names one."""
    lines = [top]
    with site.client() as admin:
        for name, table in doors.items():
            (folder / f"{name}.key").write_text(
                admin.create_key(name, "door", liveness=False).secret
            )
            settings = {"api_key_file": f"{name}.key"} | table
            lines += [f"[doors.{name}]", *(f"{k} = {json.dumps(v)}" for k, v in settings.items())]
    (folder / "site.toml").write_text("\n".join(lines))
    return folder / "site.toml"


def listed(site):
    rows = Run("door", "list", "--json", home=site.home, target=site.target).rows
    return {row["name"]: row["watcher"] for row in rows}


@pytest.mark.full
def test_each_door_has_its_own_decisions_and_health(site, tmp_path):
    north, south = Scene(clips.wall(SIZE)), Scene(clips.wall(SIZE))
    with contextlib.ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(tmp_path))
        lock = stack.enter_context(Subscriber(broker))
        hanging = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        first, second = (
            stack.enter_context(http_server(s.mjpeg_handler())) for s in (north, south)
        )
        stack.callback(north.is_over.set)
        stack.callback(south.is_over.set)
        doors = {
            "hung": {"source": f"rtsp://127.0.0.1:{hanging.getsockname()[1]}/"},
            "north": {"source": f"http://{first}/"},
            "south": {"source": f"http://{second}/"},
            "mixed-up": {"source": f"http://{first}/", "api_key_file": "north.key"},
        }
        file = write_site(site, tmp_path, f'mqtt = "{broker.url}"\nmax_delay = 30', doors)
        watcher = stack.enter_context(Watching(site, tmp_path, "--site", file))

        def status(door, part=""):
            return lock.last(f"faceward/doors/{door}/status{part}") or ""

        def told(door):
            return [row["person_id"] for row in lock.rows(f"faceward/doors/{door}/decision")]

        watcher.until(lambda: status("north") == status("south") == "online")
        north.picture, south.picture = (showing(site, each) for each in site.people[:2])
        watcher.until(lambda: told("north") and told("south"))
        assert [told(door) for door in doors] == [[], site.people[:1], site.people[1:2], []]
        watcher.until(
            lambda: status("hung") and "was given the key of north" in status("mixed-up", "/reason")
        )
        assert status("hung") == status("mixed-up") == "offline"

        south.is_over.set()
        watcher.until(lambda: "camera" in status("south", "/reason"))
        assert (status("north"), status("south")) == ("online", "offline")
        assert metric(watcher, "faceward_watch_online") == 1
        watcher.until(lambda: (now := listed(site))["north"]["online"] > now["south"]["online"])
        seen = listed(site)
        assert seen["south"]["camera_seen_time"] < seen["north"]["camera_seen_time"]
        assert (seen["hung"]["camera_seen_time"], seen["mixed-up"]) == (None, None)

        watcher.process.terminate()
        assert watcher.process.wait(60) == 0
        eventually(lambda: status("north") == "offline")
        eventually(lambda: "stopped" in listed(site)["north"]["problem"])


@pytest.mark.full
def test_a_full_disk_stops_no_door_and_the_events_say_which_match_got_lost(site, tmp_path):
    began, scene = datetime.now(UTC), Scene(showing(site, site.people[0]))
    for name in ("watch.out", "watch.err"):
        (tmp_path / name).symlink_to("/dev/full")
    with (
        http_server(scene.mjpeg_handler()) as camera,
        webhook_receiver(500) as (url, requests),
        Watching(site, tmp_path, f"http://{camera}/", "--webhook", url, "--max-delay", "30"),
        site.client() as admin,
    ):
        eventually(lambda: len(requests) == 1, 60)
        scene.picture = showing(site, site.people[1])
        eventually(lambda: len(requests) == 2)
        eventually(lambda: len(list(admin.events(since=began))) == 3)
        lost = json.loads(requests[0].body)["data"]["visit"]
        [event] = admin.events(since=began, reason="NOT_DELIVERED")
        assert (event.door, event.visit_id, event.person_id) == ("front", lost, "")
        scene.is_over.set()


def test_a_snapshot_shows_which_faces_count_and_needs_no_key(site, tmp_path):
    places = {"outside_zone": (90, 90), "too_small": (290, 45), None: (410, 90)}
    walks = [
        clips.Walk(site.figure(person), [(0, x, 140, width), (1, x, 140, width)])
        for person, (x, width) in zip(site.people, places.values(), strict=False)
    ]
    clip = clips.write_clip(tmp_path / "a.mp4", clips.pictures(walks, 0.2, SIZE), SIZE)
    flags = ("--zone", "0.5,0,1,1", "--snapshot", tmp_path / "a.png")
    [row] = run(site, clip, *flags, api_key="none").rows
    faces = sorted(row["faces"], key=lambda face: face["box"]["x"])
    assert [face["ignored"] for face in faces] == list(places)
    picture = Image.open(tmp_path / "a.png")
    corners = [picture.getpixel((face["box"]["x"], face["box"]["y"])) for face in faces]
    assert corners == [(255, 0, 0), (255, 0, 0), (0, 255, 0)]
    assert picture.getpixel((SIZE[0] // 2, SIZE[1] // 2)) == (255, 255, 0)
