"""What a door has learnt, to and from the bytes that are stored encrypted."""

import base64
import json
from dataclasses import fields
from typing import Any

import numpy as np

from faceward.arrays import Pixels
from faceward.vision.liveness_calibration import DoorCalibration, Try
from faceward.vision.liveness_check import DoorLiveness
from faceward.vision.view.background import View
from faceward.vision.view.candidates import Candidate
from faceward.vision.view.door_views import DoorViews
from faceward.vision.view.small_frame import COLUMNS, ROWS, Area


def pack(liveness: DoorLiveness) -> bytes:
    return json.dumps(liveness, default=_plain).encode()


def unpack(packed: bytes) -> DoorLiveness:
    stored = json.loads(packed)
    if "views" not in stored:  # Format 2 kept the tries, and no threshold.
        calibration = DoorCalibration()
        for person, score, _ in stored["live"]:
            calibration = calibration.after(Try(person, score, passed=True))
        return DoorLiveness(by_day=calibration)
    night = stored["own_night"] and _calibration(stored["own_night"])
    has_passed = stored.get("has_passed_before_view", False)
    return DoorLiveness(_views(stored["views"]), _calibration(stored["by_day"]), night, has_passed)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return base64.b64encode(value.tobytes()).decode()
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _levels(text: str, *shape: int) -> Pixels:
    return np.frombuffer(base64.b64decode(text), np.uint8).reshape(shape).copy()


def _calibration(stored: dict[str, Any]) -> DoorCalibration:
    live, spells = (tuple(Try(*each) for each in stored[name]) for name in ("live", "spells"))
    return DoorCalibration(stored["threshold"], live, spells)


def _view(stored: dict[str, Any]) -> View:
    stored["cells"] = _levels(stored["cells"], 3, ROWS, COLUMNS)
    stored["seconds"] = _levels(stored["seconds"], ROWS, COLUMNS)
    return View(**stored)


def _candidate(stored: dict[str, Any]) -> Candidate:
    stored["view"] = _view(stored["view"])
    stored["first_face"] = stored["first_face"] and Area(*stored["first_face"])
    return Candidate(**stored)


def _views(stored: dict[str, Any]) -> DoorViews:
    stored["views"] = tuple(map(_view, stored["views"]))
    stored["candidates"] = tuple(map(_candidate, stored["candidates"]))
    for name in ("last_glance", "elsewhere"):
        stored[name] = tuple(stored[name])
    return DoorViews(**stored)
