"""Seeing and setting a door's view."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from faceward.app import audit
from faceward.app.admin.closing import doors_of
from faceward.app.recognition.calibrations import DoorCalibrations
from faceward.arrays import Pixels
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason, invalid
from faceward.replica.replica import Replica
from faceward.spaces.space import load_extractor
from faceward.text import checks
from faceward.vision.liveness_check import small_frame
from faceward.vision.view.background import View
from faceward.vision.view.door_views import FEWEST_CELLS, DoorViews
from faceward.vision.view.small_frame import SmallFrame
from faceward_storage.errors import StorageError


def get(replica: Replica, calibrations: DoorCalibrations, caller: Caller, name: str) -> Pixels:
    """The view that the door saw last."""
    _require_door(replica, caller, name)
    with contextlib.suppress(StorageError):  # On a full disk, this shows what is in force here.
        calibrations.sync(everything=True)
    if not (views := calibrations.of(name).views.views):
        message = f"The door {name} has no view: it is still learning, or its camera moves."
        raise FacewardError(Reason.VIEW_NOT_KNOWN, message)
    return views[0].picture()


def put(
    replica: Replica, calibrations: DoorCalibrations, caller: Caller, name: str, picture: bytes
) -> Pixels:
    _require_door(replica, caller, name)
    capture = replica.models.load(load_extractor).capture(picture, enrolling=False)
    if capture.faceless:
        frame = SmallFrame.of(capture.faceless)
    else:
        assert capture.scene
        frame = small_frame(capture.scene)
    if frame.is_blank:
        raise invalid("This picture is of one colour. Take one that shows the door's background.")
    if frame.background().sum() < FEWEST_CELLS:
        raise invalid("People hide nearly all of this picture. Take one of the empty scene.")
    _change(replica, calibrations, caller, name, "set_door_view", lambda old: old.given(frame))
    return View.of(frame).picture()


def declare_moving(
    replica: Replica, calibrations: DoorCalibrations, caller: Caller, name: str
) -> None:
    _require_door(replica, caller, name)
    _change(replica, calibrations, caller, name, "set_door_moving", lambda _: DoorViews(moves=True))


def _change(
    replica: Replica,
    calibrations: DoorCalibrations,
    caller: Caller,
    name: str,
    action: str,
    change: Callable[[DoorViews], DoorViews],
) -> None:
    calibrations.sync(everything=True)
    with calibrations.replacing(name), replica.write() as write:
        _require_door(replica, caller, name)
        calibrations.rewrite(write, name, lambda door: replace(door, views=change(door.views)))
        audit.record(write, caller, action, outcome=name)


def _require_door(replica: Replica, caller: Caller, name: str) -> None:
    caller.require(Permission.MANAGE_KEYS)
    if checks.name(name, "key") not in doors_of(replica, caller):
        raise FacewardError(Reason.KEY_NOT_FOUND, f"No working door key is named {name}.")
