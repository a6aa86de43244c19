"""Opens what SOURCE names."""

import os
import ssl
import sys
from pathlib import Path
from urllib.parse import quote, urlsplit

from faceward.settings import read_file
from faceward.watch.camera import Camera
from faceward.watch.credentials import origin, secret
from faceward.watch.door_settings import DoorSettings
from faceward.watch.health import Health
from faceward.watch.metrics import DoorMetrics
from faceward.watch.video_file import VideoFile

_WEBCAM_FORMAT = "avfoundation" if sys.platform == "darwin" else "v4l2"
_WEBCAM_OPTIONS = {"framerate": "30"}  # Linux takes the nearest rate, and macOS must be told one.
_OPTIONS = {
    "rtsp_transport": "tcp",  # UDP loses packets, and so smears faces
    "allowed_media_types": "video",
    "analyzeduration": "200000",  # in microseconds; frames grow old while FFmpeg studies them
    "fpsprobesize": "0",
    "http_proxy": "",
}


def is_file(source: str) -> bool:
    is_number = source.isdecimal() and not Path(source).exists()
    return not (is_number or "://" in source or source.startswith(("/dev/video", "/dev/v4l/")))


def open_source(settings: DoorSettings, metrics: DoorMetrics, health: Health) -> VideoFile | Camera:
    source, rest = settings.source, (settings.rotate, metrics, health)
    if is_file(source):
        return VideoFile(Path(source), settings.rotate, metrics)
    if "://" in source:
        url = urlsplit(source)
        if (
            url.username
            and not url.password
            and (password := secret(settings.camera_password_file, "FACEWARD_CAMERA_PASSWORD"))
        ):
            login = f"{url.username}:{quote(os.fsencode(password), safe='')}"
            url = url._replace(netloc=f"{login}@{url.netloc.rpartition('@')[2]}")
        if ca := settings.camera_ca:
            read_file(ca)
        authorities = str(ca or ssl.get_default_verify_paths().cafile or "")
        tls = {"tls_verify": "1"} | ({"ca_file": authorities} if authorities else {})
        return Camera(origin(url), url.geturl(), None, _OPTIONS | tls, *rest)
    device = f"/dev/video{source}" if source.isdecimal() and _WEBCAM_FORMAT == "v4l2" else source
    return Camera(device, device, _WEBCAM_FORMAT, _WEBCAM_OPTIONS, *rest)
