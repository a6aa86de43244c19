"""Refuses settings that are right one by one, and cannot work together."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from faceward.errors import FacewardError, Reason
from faceward.watch.door_settings import DoorSettings
from faceward.watch.sources import is_file


def check_wiring(doors: Sequence[DoorSettings]) -> None:
    for number, door in enumerate(doors):
        if mistake := _mistake_in(door):
            place = f"The door {door.name}: " * bool(door.name)
            raise FacewardError(Reason.INVALID_SETTING, f"{place}{mistake}.")
        for other in doors[:number]:
            if mistake := _mistake_between(other, door):
                message = f"The doors {other.name} and {door.name} {mistake}."
                raise FacewardError(Reason.INVALID_SETTING, message)


def _mistake_in(door: DoorSettings) -> str:
    card = door.osdp_format
    if door.osdp_facility > card.highest_facility:
        most = (
            "no facility code" if card.is_raw else f"facility codes up to {card.highest_facility}"
        )
        return f"--osdp-format {card} has {most}"
    if door.osdp_key_file and door.osdp_secure != "on":
        return f"--osdp-secure {door.osdp_secure} does not use an --osdp-key-file"
    if door.badge_topic and not door.mqtt:
        return "--badge-topic needs --mqtt, to name its broker"
    if door.badge_topic and is_file(door.source):
        return "--badge-topic needs a camera, since a recording does not show who is there now"
    return ""


def _mistake_between(one: DoorSettings, other: DoorSettings) -> str:
    if one.badge_topic and _badge_source(one) == _badge_source(other):
        return "have one badge_topic, so one read could open both"
    if one.osdp and other.osdp and Path(one.osdp).resolve() == Path(other.osdp).resolve():
        if one.osdp_address == other.osdp_address:
            return "are on one OSDP bus, so each needs its own osdp_address"
        if (one.osdp, one.osdp_baud) != (other.osdp, other.osdp_baud):
            return "are on one OSDP bus, so write the same osdp and osdp_baud for both"
    return ""


def _badge_source(door: DoorSettings) -> Hashable:
    broker = urlsplit(door.mqtt)
    return broker.hostname, door.badge_topic
