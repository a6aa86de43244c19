"""Files and cameras as sources of frames."""

import contextlib

import av
import pytest

from faceward.cli import main
from faceward.watch import metrics, sources
from faceward.watch.camera import CameraClock
from faceward.watch.door_settings import DoorSettings
from faceward.watch.frame import CameraFrame
from faceward.watch.health import Health
from faceward.watch.zone import MotionDetector, Zone
from tests.support import refused
from tests.watch.parts import Scene, http_server, self_signed_certificate
from tools.testbed import clips
from tools.testbed.service import eventually

SIZE = (160, 96)


def clip(file, seconds=2):
    return clips.write_clip(file, clips.pictures([], seconds, SIZE), SIZE)


def open_source(source, **settings):
    door = DoorSettings(source=source, **settings)
    return sources.open_source(door, metrics.DoorMetrics(), Health())


def times(file):
    return [frame.time for frame in open_source(str(file)).frames()]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
def test_a_file_gives_every_frame_timed_from_the_first(tmp_path, suffix):
    expected = [number / clips.RATE for number in range(30)]
    assert times(clip(tmp_path / f"a.{suffix}")) == pytest.approx(expected, abs=0.002)


def test_time_runs_on_where_two_recordings_were_joined(tmp_path):
    file = clip(tmp_path / "a.ts")
    file.write_bytes(2 * file.read_bytes())
    assert times(file)[-1] == pytest.approx(59 / clips.RATE, abs=0.1)


def test_a_recording_that_was_cut_off_gives_the_frames_that_it_has(tmp_path):
    file = clip(tmp_path / "a.mkv")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    assert 10 < len(times(file)) < 30


@pytest.mark.parametrize("content", [None, b"", b"not a video"])
def test_a_file_that_is_no_video_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with refused("UNREADABLE_FILE", saying="a.mp4 cannot be read as a video"):
        times(tmp_path / "a.mp4")


@pytest.mark.parametrize(
    "source",
    [
        "",
        "admin:sesame@127.0.0.1/door",
        "rtsp:/admin:sesame@127.0.0.1/door",
        "rtsp://admin:open/sesame@127.0.0.1/door",
        "rtsp://admin:12#sesame@127.0.0.1/door",
        "rtsp://admin:a@sesame/b@127.0.0.1/door",
        "rtsp://admin:sesame@[127.0.0.1/door",
        "rtsp://admin:sesame",
        "rstp://admin:sesame@127.0.0.1/door",
    ],
)
def test_a_mistyped_url_is_refused_without_its_password(source, capsys):
    with contextlib.suppress(SystemExit):
        main(["watch", source])
    message = capsys.readouterr().err
    assert "rtsp://" in message
    assert "sesame" not in message


def test_a_webcam_is_named_by_its_device_or_its_number():
    assert open_source("/dev/video7").format == open_source("7").format
    assert av.ContainerFormat(open_source("7").format).is_input


def test_a_camera_with_tls_must_have_a_trusted_certificate(tmp_path, caplog):
    scene, tls = Scene(clips.wall(SIZE)), self_signed_certificate(tmp_path)
    with http_server(scene.mjpeg_handler(), tls) as address:
        with contextlib.closing(open_source(f"https://{address}/").frames()) as frames:
            eventually(lambda: next(frames) or "camera unavailable" in caplog.text)
            assert next(frames) is None
        with contextlib.closing(
            open_source(f"https://{address}/", camera_ca=tls[0]).frames()
        ) as frames:
            assert eventually(lambda: next(frames)).size == SIZE
        scene.is_over.set()


def test_a_frame_is_as_old_as_its_wait_in_the_network():
    clock = CameraClock()
    assert clock.taken(10.0, arrival=500.0) == 500.0
    assert clock.taken(10.1, arrival=503.0) == pytest.approx(500.1, abs=0.05)
    assert clock.taken(13.1, arrival=503.1) == pytest.approx(503.1)


def test_a_camera_clock_that_runs_slow_does_not_make_frames_old():
    clock = CameraClock()
    taken = [clock.taken(second * 0.999, arrival=second) for second in range(5000)]
    assert taken[-1] == pytest.approx(4999)


def test_a_frozen_picture_stops_the_time_of_the_last_change():
    def last_change(picture):
        series.last_change.set(0)
        motion.has_moved(
            CameraFrame(av.VideoFrame.from_image(picture).reformat(format="yuv420p"), 0)
        )
        return metrics.REGISTRY.get_sample_value(
            "faceward_watch_last_change_timestamp_seconds", {"door": "frozen"}
        )

    series = metrics.DoorMetrics("frozen")
    motion, wall = MotionDetector(Zone(60), series), clips.wall(SIZE)
    assert last_change(wall) > 0
    assert last_change(wall) == 0
    assert last_change(wall.point(lambda level: level + 2)) > 0
