"""Opens what SOURCE names."""

from pathlib import Path

from faceward.watch.cameras.camera import Camera
from faceward.watch.door_settings import DoorSettings
from faceward.watch.health import Health
from faceward.watch.metrics import DoorMetrics
from faceward.watch.video_file import VideoFile


def is_file(source: str) -> bool:
    is_number = source.isdecimal() and not Path(source).exists()
    return not (is_number or "://" in source or source.startswith(("/dev/video", "/dev/v4l/")))


def open_source(settings: DoorSettings, metrics: DoorMetrics, health: Health) -> VideoFile | Camera:
    if is_file(settings.source):
        return VideoFile(Path(settings.source), settings.rotate, metrics, settings.pixel_shape)
    health.report("camera", "it has sent no picture yet")
    return Camera(settings, metrics, health)
