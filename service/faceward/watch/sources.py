"""Opens what SOURCE names."""

import os
import ssl
import sys
from pathlib import Path
from urllib.parse import quote

from faceward.errors import invalid
from faceward.settings import read_file
from faceward.watch.camera import Camera
from faceward.watch.credentials import origin, parse_url, secret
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


def open_source(source: str, rotation: int = 0, ca: Path | None = None) -> VideoFile | Camera:
    """A URL, a webcam's device or number, or a file. `ca` vouches for a camera that uses TLS."""
    if not source.strip():
        raise invalid("SOURCE is empty. Name a camera, as in rtsp://HOST/PATH, or a video file.")
    if "://" in source:
        url = parse_url(source, "The camera's URL", ("rtsp", "rtsps", "http", "https"))
        if url.username and not url.password and (password := secret("FACEWARD_CAMERA_PASSWORD")):
            login = f"{url.username}:{quote(os.fsencode(password), safe='')}"
            url = url._replace(netloc=f"{login}@{url.netloc.rpartition('@')[2]}")
        if ca:
            read_file(ca)
        authorities = str(ca or ssl.get_default_verify_paths().cafile or "")
        tls = {"tls_verify": "1"} | ({"ca_file": authorities} if authorities else {})
        return Camera(origin(url), url.geturl(), None, _OPTIONS | tls, rotation)
    if source.startswith(("/dev/video", "/dev/v4l/")):
        return Camera(source, source, _WEBCAM_FORMAT, _WEBCAM_OPTIONS, rotation)
    if source.isdecimal() and not Path(source).exists():
        device = f"/dev/video{source}" if _WEBCAM_FORMAT == "v4l2" else source
        return Camera(device, device, _WEBCAM_FORMAT, _WEBCAM_OPTIONS, rotation)
    return VideoFile(Path(source), rotation)
