"""What FFmpeg must be told to open a camera."""

import os
import ssl
import sys
from dataclasses import dataclass, field
from urllib.parse import quote, unquote_to_bytes, urlsplit

from faceward.errors import FacewardError, Reason
from faceward.settings import read_file
from faceward.watch.credentials import origin, secret
from faceward.watch.door_settings import DoorSettings

_WEBCAM_FORMAT = "avfoundation" if sys.platform == "darwin" else "v4l2"
_WEBCAM_OPTIONS = {"framerate": "30"}  # Linux takes the nearest rate, and macOS must be told one.
_OPTIONS = {
    "rtsp_transport": "tcp+udp",
    "rtsp_flags": "prefer_tcp",  # UDP loses packets, and so smears faces
    "buffer_size": "4000000",  # for UDP, which must hold a whole key frame
    "allowed_media_types": "video",
    "analyzeduration": "200000",  # in microseconds; frames grow old while FFmpeg studies them
    "fpsprobesize": "0",
    "http_proxy": "",
}
_LONGEST_RTSP_LOGIN = 127  # FFmpeg cuts off the rest.
_PLAIN_SYMBOLS = "!\"$&'()*,:;<=>@\\^`{|}"  # that FFmpeg reads in a password without an escape


@dataclass
class CameraAddress:
    name: str  # safe to show
    url: str = field(repr=False)
    format: str | None
    options: dict[str, str]


def address_of(settings: DoorSettings) -> CameraAddress:
    source = settings.source
    if "://" not in source:
        is_numbered = source.isdecimal() and _WEBCAM_FORMAT == "v4l2"
        device = f"/dev/video{source}" if is_numbered else source
        return CameraAddress(device, device, _WEBCAM_FORMAT, _WEBCAM_OPTIONS)
    url = urlsplit(source)
    name = origin(url)
    if url.username:
        password = unquote_to_bytes(url.password or "") or os.fsencode(
            secret(settings.camera_password_file, "FACEWARD_CAMERA_PASSWORD") or ""
        )
        login = f"{url.username}:{quote(password, _PLAIN_SYMBOLS)}"
        if url.scheme.startswith("rtsp") and len(login) > _LONGEST_RTSP_LOGIN:
            raise FacewardError(
                Reason.INVALID_SETTING,
                f"The user and password of {name} are too long. Together they may have "
                f"{_LONGEST_RTSP_LOGIN - 1} characters, and each of %/?#+[] counts as three.",
            )
        url = url._replace(netloc=f"{login}@{url.netloc.rpartition('@')[2]}")
    if settings.camera_ca:
        read_file(settings.camera_ca)
    given = {
        "tls_verify": "1",
        "ca_file": str(settings.camera_ca or ssl.get_default_verify_paths().cafile or ""),
        "verifyhost": settings.camera_name,
    }
    options = _OPTIONS | {option: value for option, value in given.items() if value}
    return CameraAddress(name, url.geturl(), None, options)
