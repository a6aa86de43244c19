"""A door's settings. Each is a flag, a key of the site file and a field here, under one name.

This module imports nothing heavy, because every command builds its flags from it.
"""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from faceward.settings import path
from faceward.watch import credentials
from faceward.watch.osdp.cards import CardFormat

LEAST_MIN_FACE = 24
_LONGEST_DELAY = 600
_BAUD_RATES = ("9600", "19200", "38400", "57600", "115200", "230400")  # those of OSDP
_DEFAULT_CARD = CardFormat(26)


def text(value: str) -> str:
    """Refuses bytes that are not text, which no message could carry."""
    value.encode()
    return value.strip()


def _zone(value: str) -> tuple[float, ...]:
    with contextlib.suppress(ValueError):
        left, top, right, bottom = (
            float(each.removesuffix("%")) / (100 if each.endswith("%") else 1)
            for each in map(str.strip, value.split(","))
        )
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return left, top, right, bottom
    raise ValueError(
        "write LEFT,TOP,RIGHT,BOTTOM as shares of the picture from 0 to 1, such as 0.25,0,0.75,1"
    )


def _min_face(value: str) -> int:
    if not value.isdecimal() or int(value) < LEAST_MIN_FACE:
        raise ValueError(f"write a number of pixels, at least {LEAST_MIN_FACE}")
    return int(value)


def _degrees(value: str) -> int:
    if value not in ("0", "90", "180", "270"):
        raise ValueError("write 0, 90, 180 or 270")
    return int(value)


def _seconds(value: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(value) <= _LONGEST_DELAY:
            return float(value)
    raise ValueError(f"write a number of seconds above 0, and at most {_LONGEST_DELAY}")


def _ratio(value: str) -> float:
    width, _, height = value.replace("/", ":").partition(":")
    with contextlib.suppress(ValueError, ZeroDivisionError):
        if 1 / 4 <= (ratio := float(width) / float(height or 1)) <= 4:
            return ratio
    raise ValueError("write a pixel's width to its height, from 1:4 to 4:1, such as 2:1")


def _discovery(value: str) -> str:
    return "" if value.lower() in ("off", "false", "") else credentials.topic(value)


def _badge_topic(value: str) -> str:
    credentials.topic(value)  # Its result has no slash at either end, and is another topic.
    return text(value)


def _up_to(highest: int) -> Callable[[str], int]:
    def parse(value: str) -> int:
        if not value.isdecimal() or int(value) > highest:
            raise ValueError(f"write a number from 0 to {highest}")
        return int(value)

    return parse


def _baud(value: str) -> int:
    if value not in _BAUD_RATES:
        raise ValueError(f"write one of {', '.join(_BAUD_RATES)}")
    return int(value)


def _security(value: str) -> str:
    word = {"true": "on", "false": "off"}.get(value.lower(), value.lower())
    if word not in ("on", "pair", "off"):
        raise ValueError("write on, pair or off")
    return word


def setting(default: object, parse: Callable[[str], object], form: str, about: str) -> Any:
    """`parse` takes a flag's text, and raises a ValueError that says what to write instead.

    `form` stands for the value in --help.
    """
    metadata = {"parse": parse, "form": form, "about": about}
    return field(default=default, metadata=metadata, repr=False)


@dataclass(frozen=True, kw_only=True)
class PublishSettings:
    """Where messages go. `faceward events --follow` has these too."""

    mqtt: str = setting(
        "", credentials.broker_url, "URL", "mqtt[s]://[USER@]HOST[:PORT][/PREFIX] of a broker"
    )
    mqtt_password_file: Path | None = setting(
        None, path, "FILE", "holds the password; else FACEWARD_MQTT_PASSWORD does"
    )
    webhook: str = setting("", credentials.webhook_url, "URL", "gets a signed POST of each message")
    webhook_secret_file: Path | None = setting(
        None,
        path,
        "FILE",
        "holds the secret that signs; else FACEWARD_WEBHOOK_SECRET or webhook.secret in home does",
    )
    publish_ca: Path | None = setting(
        None,
        path,
        "FILE",
        "the authority of the broker's or webhook's certificate (PEM); else the system's",
    )
    publish_cert: Path | None = setting(
        None,
        path,
        "FILE",
        "a client certificate and its key in one file (PEM), if they ask for one",
    )

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        """From parsed values by name. Other names, and values that are None, are passed over."""
        names = cls.__dataclass_fields__
        return cls(**{k: v for k, v in given.items() if k in names and v is not None})


@dataclass(frozen=True, kw_only=True)
class DoorSettings(PublishSettings):
    name: str = ""  # of its table in the site file, which must be its key's
    source: str = setting(
        "",
        credentials.source,
        "SOURCE",
        "rtsp://[USER@]HOST/PATH, an MJPEG stream's http:// URL, /dev/video0 or a video file",
    )
    api_key_file: Path | None = setting(
        None, path, "FILE", "holds the door's key; else FACEWARD_API_KEY does"
    )
    collection: str = setting("", text, "NAME", "whom the door admits, if its key has several")
    zone: tuple[float, ...] = setting(
        (0, 0, 1, 1),
        _zone,
        "LEFT,TOP,RIGHT,BOTTOM",
        "where a face's centre must be, in shares of the picture, such as 0.25,0,0.75,1",
    )
    min_face: int = setting(60, _min_face, "PIXELS", "how wide a face must be")
    max_delay: float = setting(2.0, _seconds, "SECONDS", "a MATCH is dropped once it is older")
    rotate: int = setting(0, _degrees, "DEGREES", "90, 180 or 270 clockwise, to set it upright")
    pixel_shape: float | None = setting(
        None, _ratio, "RATIO", "2:1 for half-width video that does not declare it"
    )
    camera_password_file: Path | None = setting(
        None, path, "FILE", "holds the password; else FACEWARD_CAMERA_PASSWORD does"
    )
    camera_ca: Path | None = setting(
        None,
        path,
        "FILE",
        "the camera's certificate or its authority (PEM); else the system's authorities",
    )
    camera_name: str = setting(
        "", text, "NAME", "the name in the camera's certificate, if it is not the URL's host"
    )
    discovery: str = setting(
        "homeassistant", _discovery, "PREFIX", "of Home Assistant's discovery topics, or off"
    )
    badge_topic: str = setting(
        "", _badge_topic, "TOPIC", "of the door's badge reads; a face then opens only with one"
    )
    osdp: str = setting("", text, "PORT", "the serial port of a controller's bus, to send badges")
    osdp_address: int = setting(0, _up_to(126), "NUMBER", "the door's address on it; else 0")
    osdp_baud: int = setting(9600, _baud, "RATE", "the speed of the bus")
    osdp_format: CardFormat = setting(
        _DEFAULT_CARD, CardFormat.parse, "26|34|raw:BITS", "of the cards that the controller knows"
    )
    osdp_facility: int = setting(
        0, _up_to(65535), "CODE", "for badges that are not written FACILITY:CARD; else 0"
    )
    osdp_secure: str = setting(
        "on", _security, "on|pair|off", "the secure channel; with pair the controller sets its key"
    )
    osdp_key_file: Path | None = setting(
        None, path, "FILE", "holds that key, in hexadecimal; else FACEWARD_OSDP_KEY does"
    )
