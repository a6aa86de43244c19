"""Files and cameras as sources of frames."""

import contextlib
from fractions import Fraction

import av
import pytest
from PIL import Image

from faceward.cli import main
from faceward.watch import metrics, sources
from faceward.watch.door_settings import DoorSettings
from faceward.watch.frame import CameraFrame
from faceward.watch.health import Health
from faceward.watch.zone import MotionDetector, Zone
from tests.support import refused
from tools.testbed import clips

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


@pytest.mark.parametrize(
    ("size", "declared", "given"),
    [((80, 96), 2, None), ((80, 96), 1, 2), ((160, 48), Fraction(1, 2), None), (SIZE, 2, 1)],
)
def test_pixels_are_made_square(tmp_path, size, declared, given):
    file = clips.write_clip(tmp_path / "a.ts", [clips.wall(size)], size, pixel_shape=declared)
    [frame] = open_source(str(file), pixel_shape=given).frames()
    assert frame.size == frame.pixels.shape[1::-1] == SIZE


def test_a_picture_with_any_tag_for_its_colours_can_be_read():
    for tag in range(18):  # 8 is YCgCo
        picture = av.VideoFrame.from_image(Image.new("RGB", SIZE, "grey")).reformat(
            format="yuv420p"
        )
        picture.colorspace = tag
        assert CameraFrame(picture, 0).shrunk(16, 16) == pytest.approx(128, abs=4)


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
