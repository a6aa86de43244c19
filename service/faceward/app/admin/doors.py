"""Seeing and resetting the doors' liveness calibrations."""

import contextlib
from typing import NamedTuple

from faceward.app import audit
from faceward.app.admin.closing import doors_of
from faceward.app.paging import Page
from faceward.app.recognition.calibrations import DoorCalibrations, DoorState
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason
from faceward.replica.replica import Replica
from faceward.text import checks
from faceward_storage.callers import doors
from faceward_storage.callers.api_keys import KeyRecord
from faceward_storage.errors import StorageError


class Door(NamedTuple):
    key: KeyRecord
    state: DoorState


def page(
    replica: Replica, calibrations: DoorCalibrations, caller: Caller, page: Page
) -> tuple[list[Door], str]:
    caller.require(Permission.CLOSE_DOORS)
    with contextlib.suppress(StorageError):  # On a full disk, this shows what is in force here.
        calibrations.sync(everything=True)
    keys, token = page.of(doors_of(replica, caller).values(), lambda key: key.name)
    return [Door(key, calibrations.state(key.name)) for key in keys], token


def reset(replica: Replica, calibrations: DoorCalibrations, caller: Caller, name: str) -> Door:
    caller.require(Permission.MANAGE_KEYS)
    with calibrations.replacing(checks.name(name, "key")), replica.write() as write:
        if (key := doors_of(replica, caller).get(name)) is None:
            raise FacewardError(Reason.KEY_NOT_FOUND, f"No working door key is named {name}.")
        doors.forget(write, name)
        audit.record(write, caller, "reset_door", outcome=name)
    return Door(key, calibrations.state(name))
