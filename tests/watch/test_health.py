"""A door is online only while it can decide and tell its lock. Its doors run in this process."""

import contextlib
import json
import os
import signal
import socket
import threading
import uuid
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from faceward import FacewardError
from faceward.errors import Reason
from faceward.process.line_writer import LineWriter
from faceward.settings import Settings
from faceward.watch import door as door_module
from faceward.watch import heartbeat
from faceward.watch.door import Door
from faceward.watch.door_client import DoorClient
from faceward.watch.door_settings import DoorSettings
from faceward.watch.health import Health
from faceward.watch.metrics import DoorMetrics
from faceward.watch.publish import webhook
from faceward.watch.publish.outbox import Feed
from faceward.watch.publish.outputs import open_outputs
from faceward.watch.site import SiteWatcher
from tests.watch.parts import Scene, http_server, webhook_receiver
from tests.watch.running import SIZE, finder, showing
from tools.testbed import clips
from tools.testbed.service import eventually

MATCH = {"decision": "MATCH", "person_id": "007"}


class Pipe:
    def __init__(self):
        self.reading, self.writing = os.pipe()
        os.set_blocking(self.reading, False)
        self._read = b""

    def fill(self):
        os.set_blocking(self.writing, False)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(self.writing, b" " * 512)
        os.set_blocking(self.writing, True)

    def rows(self):
        """Reads all that waits."""
        with contextlib.suppress(BlockingIOError):
            while True:
                self._read += os.read(self.reading, 65536)
        return [json.loads(line) for line in self._read.split(b"\n")[:-1]]


@pytest.fixture
def door(site, tmp_path, monkeypatch):
    """Starts a site's door. `until` waits for the problem that the server shows for it."""
    monkeypatch.setattr(heartbeat, "_PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(door_module, "_SET_UP_SECONDS", 0.05)
    monkeypatch.setattr("faceward.watch.passage.FAILURE_PAUSE_SECONDS", 0)
    name, scene, pipe = f"d{uuid.uuid4().hex[:8]}", Scene(clips.wall(SIZE)), Pipe()
    stop, writer = threading.Event(), LineWriter(pipe.writing)
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, pipe.writing)
        stack.callback(os.close, pipe.reading)
        stack.callback(writer.close)
        admin = stack.enter_context(site.client())
        camera = stack.enter_context(http_server(scene.mjpeg_handler()))
        stack.callback(scene.is_over.set)

        def until(words=""):
            def holds():
                [seen] = (each.watcher for each in admin.list_doors() if each.name == name)
                return words in seen.problem if words else seen.online

            eventually(holds, 60)

        def start(**given):
            key = admin.create_key(name, "door", liveness=False).secret
            settings = {"name": name, "source": f"http://{camera}/", "max_delay": 30} | given
            process = Settings(home=tmp_path, target=site.target, api_key=key)
            running = Door(DoorSettings(**settings), process)
            thread = threading.Thread(target=running.run, args=(finder, writer, stop), daemon=True)
            thread.start()
            stack.callback(thread.join, 60)
            stack.callback(stop.set)
            parts = {"scene": scene, "pipe": pipe, "admin": admin, "stop": stop}
            return SimpleNamespace(name=name, until=until, **parts)

        yield start


def test_a_door_is_offline_while_its_visits_fail(site, door, monkeypatch):
    def failing(*_):
        raise FacewardError(Reason.UNAVAILABLE, "Busy.")

    front = door()
    front.until()
    with monkeypatch.context() as patch:
        patch.setattr(DoorClient, "visit", failing)
        front.scene.picture = showing(site, site.people[0])
        front.until("visits: they fail (UNAVAILABLE)")
    front.until()
    assert eventually(front.pipe.rows)[0]["person_id"] == site.people[0]


def test_a_door_is_offline_while_the_server_answers_too_late(monkeypatch):
    now, waits, health = [0], [0, 3], Health()
    monkeypatch.setattr(heartbeat, "time", SimpleNamespace(monotonic=lambda: sum(now)))
    client = SimpleNamespace(
        door_name=str,
        has_badge_reads=False,
        report_watcher=lambda *_, **__: now.append(waits.pop()) or "",
    )
    beat = heartbeat.Heartbeat(client, "front", 2, health, DoorMetrics())
    beat.wait_for_server(threading.Event(), is_patient=True)
    assert "later than --max-delay" in health.problem
    health.report("visits", "their answers come too late")
    beat.wait_for_server(threading.Event(), is_patient=True)
    assert not health.problem


def test_a_failure_that_only_a_visit_could_test_does_not_count_for_ever():
    health = Health()
    health.report("visits", "they fail", seconds=0)
    health.report("camera", "it sends nothing")
    health.expire()
    assert health.problem == "camera: it sends nothing"


def test_a_door_is_offline_while_its_collection_is_missing(door):
    door(collection="gone").until("gone")


def test_a_full_pipe_turns_a_door_offline_if_it_is_the_only_output(door):
    front = door()
    front.until()
    front.pipe.fill()
    front.until("output: nobody reads it")
    assert front.pipe.rows() == []
    front.until()


def test_a_match_does_not_wait_for_room_in_a_pipe(site, door, monkeypatch):
    monkeypatch.setattr(
        door_module, "Feed", lambda name, _, *more, **rest: Feed(name, 0.1, *more, **rest)
    )
    began, front = datetime.now(UTC), door()
    front.pipe.fill()
    front.scene.picture = showing(site, site.people[0])
    [event] = eventually(
        lambda: list(front.admin.events(since=began, door=front.name, reason="NOT_DELIVERED")), 60
    )
    front.pipe.rows()
    front.until()
    assert event.visit_id not in [row["visit"] for row in front.pipe.rows()]


def test_a_match_that_waits_for_room_at_a_stop_gets_its_event(site, door):
    began, front = datetime.now(UTC), door(max_delay=30)

    def events(**wanted):
        return list(front.admin.events(since=began, door=front.name, **wanted))

    front.pipe.fill()
    front.scene.picture = showing(site, site.people[0])
    [match] = eventually(events, 60)
    front.stop.set()
    [event] = eventually(lambda: events(reason="NOT_DELIVERED"), 20)
    assert (event.visit_id, event.candidate) == (match.visit_id, site.people[0])


def test_a_match_that_is_still_being_sent_at_a_stop_gets_its_event(site, door, monkeypatch):
    is_sending, has_ended = threading.Event(), threading.Event()

    def send(*_):
        is_sending.set()
        has_ended.wait(60)

    monkeypatch.setattr(webhook.WebhookSender, "send", send)
    monkeypatch.setattr("faceward.watch.publish.outbox._CLOSE_SECONDS", 0.2)
    with webhook_receiver() as (url, _):
        began, front = datetime.now(UTC), door(webhook=url)
        front.scene.picture = showing(site, site.people[0])
        assert is_sending.wait(60)
        front.stop.set()
        [event] = eventually(
            lambda: list(front.admin.events(since=began, door=front.name, reason="NOT_DELIVERED")),
            60,
        )
        has_ended.set()
    front.until("it was stopped")
    assert event.visit_id == front.pipe.rows()[0]["visit"]


def test_a_full_pipe_holds_up_no_other_output(site, door):
    with webhook_receiver() as (url, requests):
        front = door(webhook=url)
        front.pipe.fill()
        for count, person in enumerate(site.people[:2], start=1):
            front.scene.picture = showing(site, person)
            eventually(lambda count=count: len(requests) == count, 60)
        front.until()
    eventually(lambda: [row["person_id"] for row in front.pipe.rows()] == site.people[:2])


def test_a_sites_door_keeps_trying_to_set_up_its_output(door, tmp_path, caplog):
    file = tmp_path / "whsec_pasted"
    with webhook_receiver() as (url, _):
        front = door(webhook=url, webhook_secret_file=file)
        front.until("setting up webhook")
        front.until("webhook_secret_file")
        file.write_text("whsec_" + "A" * 44)
        front.until()
    assert "whsec_pasted" not in caplog.text


def test_a_webhook_that_refuses_a_decision_is_a_problem_until_it_takes_one(tmp_path):
    feed = Feed("front", 30, tmp_path)
    with (
        webhook_receiver(500) as (url, _),
        open_outputs(DoorSettings(webhook=url), feed) as publish,
    ):
        publish(MATCH)
        eventually(lambda: "status 500" in feed.health.problem)
        publish(MATCH)
        eventually(lambda: not feed.health.problem)


def test_a_webhook_is_not_blamed_for_a_match_that_left_it_no_time(tmp_path):
    dropped = []
    feed = Feed("front", 30, tmp_path, on_drop=lambda *given: dropped.append(given))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        with open_outputs(DoorSettings(webhook=url), feed) as publish:
            publish(MATCH, 29.8)
            eventually(lambda: dropped)
            assert not feed.health.problem


def test_a_webhook_that_is_down_is_noticed_before_anyone_comes(tmp_path, monkeypatch):
    monkeypatch.setattr(webhook, "_PAUSE_AFTER_FAILURE_SECONDS", 0.02)
    feed = Feed("front", 30, tmp_path)
    with socket.socket() as receiver:
        receiver.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{receiver.getsockname()[1]}/"
        with open_outputs(DoorSettings(webhook=url), feed):
            eventually(lambda: "gave no answer" in feed.health.problem)
            receiver.listen()
            eventually(lambda: not feed.health.problem)


def test_a_sigterm_inside_a_finalizer_stops_the_watcher(tmp_path, monkeypatch):
    class Finalized:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)  # which runs the handler before it returns

    stopped = []
    monkeypatch.setattr(Door, "run", lambda *given: stopped.append(given[-1].wait(30)))
    monkeypatch.setattr("faceward.watch.site.return_free_memory", Finalized)
    doors = [DoorSettings(source="rtsp://127.0.0.1/")]
    with contextlib.ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGINT):
            stack.callback(signal.signal, number, signal.getsignal(number))
        SiteWatcher(doors, Settings(home=tmp_path, api_key="unused")).run()
    assert stopped == [True]
