"""`faceward watch` as a user runs it, with real programs that fail in mid-stream."""

import contextlib
import json
import signal
import subprocess
import sys
import threading
from datetime import datetime
from urllib.parse import quote

import pytest
from PIL import Image

from faceward.cli import main
from tests.watch.parts import (
    PASSWORD,
    MediaMtx,
    Mosquitto,
    Scene,
    Subscriber,
    http_server,
    webhook_receiver,
)
from tests.watch.running import PATIENCE, SIZE, Watching, run, showing
from tools.testbed import clips
from tools.testbed.service import eventually, metric

DECISIONS, STATUS = "faceward/doors/front/decision", "faceward/doors/front/status"


@pytest.fixture
def scene():
    made = Scene(clips.wall(SIZE))
    yield made
    made.is_over.set()


@pytest.fixture
def rtsp(tmp_path, scene):
    with MediaMtx(tmp_path) as server:
        threading.Thread(target=scene.publish, args=[server.url], daemon=True).start()
        yield server


@pytest.mark.full
def test_a_file_is_timed_by_its_own_clock_and_published_to_its_end(site, tmp_path):
    person, stranger = site.people[0], site.strangers[0]
    walks = [
        clips.Walk(site.figure(each), [(start, 100, 140, 90), (start + 2, 380, 140, 110)])
        for start, each in ((1, person), (6, stranger))
    ]
    on_its_side = (p.transpose(Image.Transpose.ROTATE_90) for p in clips.pictures(walks, 7, SIZE))
    clip = clips.write_clip(tmp_path / "a door: 1.mkv", on_its_side, SIZE[::-1])
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as lock,
        webhook_receiver() as (url, requests),
    ):
        flags = ("--rotate", 90, "--mqtt", broker.url, "--webhook", url, "--max-delay", 60)
        done = run(site, clip, *flags, home=tmp_path)
        eventually(lambda: lock.last(STATUS) == "offline")
    assert done.status == 0, done.err
    first, second = done.rows
    assert (first["decision"], first["person_id"], first["reason"]) == ("MATCH", person, None)
    assert (second["decision"], second["person_id"]) == ("NO_MATCH", None)
    between = datetime.fromisoformat(second["time"]) - datetime.fromisoformat(first["time"])
    assert 5 < between.total_seconds() < 6
    assert lock.rows(DECISIONS) == [json.loads(each.body)["data"] for each in requests] == done.rows


@pytest.mark.full
def test_it_outlives_the_camera_and_the_broker_and_leaves_a_will(site, tmp_path, rtsp, scene):
    first, second, third = site.people[:3]
    url = rtsp.url.replace("//", "//door@")
    with Mosquitto(tmp_path) as broker, contextlib.ExitStack() as stack:
        flags = ("--mqtt", broker.url, "--max-delay", "30")
        watcher = Watching(site, tmp_path, url, *flags, camera_password=PASSWORD)
        stack.enter_context(watcher)
        scene.picture = showing(site, first)
        watcher.until(lambda: watcher.people == [first])
        assert metric(watcher, "faceward_watch_decisions_total", decision="MATCH") == 1
        assert rtsp.log.read_text().count("listener opened") == 1

        rtsp.kill()
        broker.kill()
        watcher.until(lambda: metric(watcher, "faceward_watch_camera_up") == 0)
        scene.picture = showing(site, second)
        rtsp.start()
        watcher.until_logged("message dropped")
        lock = stack.enter_context(Subscriber(broker.start()))
        watcher.until(lambda: lock.last(STATUS) == "online")
        scene.picture = showing(site, third)
        watcher.until(lambda: lock.rows(DECISIONS))
        assert [row["person_id"] for row in lock.rows(DECISIONS)] == [third]
        watcher.until(lambda: watcher.people == [first, second, third])

        watcher.process.kill()
        eventually(lambda: lock.last(STATUS) == "offline")
    assert "sesame" not in watcher.log


@pytest.mark.full
def test_it_never_acts_on_frames_that_waited_while_it_was_held_up(site, tmp_path, rtsp, scene):
    missed, present = site.people[:2]
    url = rtsp.url.replace("//", f"//door:{quote(PASSWORD, safe='')}@")
    with Watching(site, tmp_path, url, "--max-delay", "30") as watcher:
        watcher.until_logged("camera connected")
        watcher.process.send_signal(signal.SIGSTOP)
        for picture, seconds in ((showing(site, missed), 1.5), (clips.wall(SIZE), 2)):
            scene.picture = picture
            scene.is_over.wait(seconds)
        watcher.process.send_signal(signal.SIGCONT)
        scene.picture = showing(site, present)
        assert watcher.until(lambda: watcher.people) == [present]
        assert metric(watcher, "faceward_watch_dropped_frames_total") > 0
        watcher.process.terminate()
        assert watcher.process.wait(PATIENCE) == 0


@pytest.mark.full
def test_it_outlives_a_frozen_and_a_killed_server(site, tmp_path, scene):
    gone, waiting = site.people[:2]
    with (
        http_server(scene.mjpeg_handler()) as camera,
        Watching(site, tmp_path, f"http://{camera}/video") as watcher,
    ):
        watcher.until_logged("camera connected")
        site.process.send_signal(signal.SIGSTOP)
        try:
            scene.picture = showing(site, gone)
            watcher.until_logged("visit failed")
            scene.picture = showing(site, waiting)
            site.kill()
            watcher.until(lambda: metric(watcher, "faceward_watch_failed_visits_total") >= 4)
            watcher.until(lambda: metric(watcher, "faceward_watch_server_up") == 0)
            assert metric(watcher, "faceward_watch_online") == 0
        finally:
            site.kill()
            site.start()
        assert watcher.until(lambda: watcher.people) == [waiting]
        watcher.until(lambda: metric(watcher, "faceward_watch_online") == 1)


@pytest.mark.full
def test_a_wrong_password_is_named_but_not_shown(site, tmp_path, rtsp):
    url = rtsp.url.replace("//", "//door:wrong-sesame@") + "?token=sesame"
    with Watching(site, tmp_path, url) as watcher:
        watcher.until_logged("401")
    assert "sesame" not in watcher.log


@pytest.mark.full
def test_the_process_ends_with_its_output_flushed_and_without_a_teardown(tmp_path):
    program = (
        "import atexit, faceward.cli; atexit.register(print, 'teardown'); print('kept', end=''); "
        "faceward.cli.main()"
    )
    words = [sys.executable, "-c", program, "watch", "missing.mp4", "--home", tmp_path]
    done = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path, timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (1, "kept"), done.stderr
    assert "faceward: " in done.stderr


@pytest.mark.parametrize("command", ["serve", "watch 0", "status"])
def test_commands_end_the_process_whatever_their_status(monkeypatch, command):
    ended = []
    monkeypatch.setattr("faceward.cli._run", lambda _: 3)
    monkeypatch.setattr("faceward.cli.end_process", ended.append)
    monkeypatch.setattr(sys, "argv", ["faceward", *command.split()])
    assert (main(command.split()), ended) == (3, [])
    main()
    assert ended == [3]


def test_an_admin_key_is_refused_since_it_skips_liveness(site):
    done = run(site, "/dev/video99", api_key=None, home=site.home)
    assert done.status == 1
    assert "not a door key" in done.err


def test_it_logs_the_cpu_path_and_threads_given(site, tmp_path):
    with Watching(site, tmp_path, "/dev/video99", "--cpu", "portable", threads=7) as watcher:
        eventually(lambda: "\n" in watcher.log, PATIENCE)
        line = json.loads(watcher.log.splitlines()[0])
    assert (line["cpu"], line["cores"]) == ("portable", 7)


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        (["--zone", "0,0,640,480"], "shares of the picture"),
        (["--zone", "0.5,0,0.2,1"], "LEFT,TOP,RIGHT,BOTTOM"),
        (["--min-face", "5"], "at least 24"),
        (["--max-delay", "nan"], "seconds above 0"),
    ],
)
def test_a_wrong_flag_says_what_to_write(capsys, flags, saying):
    with pytest.raises(SystemExit):
        main(["watch", "clip.mp4", *flags])
    assert saying in capsys.readouterr().err


def test_without_the_extra_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "av", None)
    assert main(["watch", "clip.mp4"]) == 1
    assert "pip install 'faceward[watch]'" in capsys.readouterr().err
