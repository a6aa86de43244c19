"""What doors show of their background, and the event when that changes as a whole."""

import contextlib
import logging
import time
from collections.abc import Sequence
from functools import partial

from faceward.app.audit import AuditTrail
from faceward.app.events.event import Event
from faceward.app.recognition.calibrations import DoorCalibrations
from faceward.app.recognition.frames import is_checked, read_small
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason
from faceward.gallery.values import Decision
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.vision.view.candidates import Sighting
from faceward.vision.view.door_views import SCENE_SECONDS
from faceward.vision.view.small_frame import Area

log = logging.getLogger(__name__)

_SETTLED_SECONDS, _UNCHECKED_SECONDS = 5.0, 30.0  # between reports


class Scenes:
    def __init__(self, replica: Replica, calibrations: DoorCalibrations, trail: AuditTrail) -> None:
        self._replica = replica
        self._calibrations = calibrations
        self._trail = trail

    def report(
        self, caller: Caller, collection: str, picture: bytes, faces: Sequence[Area], seconds: float
    ) -> float:
        """Returns the seconds after which the next report is wanted."""
        caller.require(Permission.DECIDE)
        loaded = self._replica.collection(caller, collection)
        if not is_checked(caller, loaded):
            return _UNCHECKED_SECONDS
        self.add(caller, loaded, Sighting(read_small(picture, faces), time.time(), seconds))
        is_settled = self._calibrations.catch_up(caller.name).views.is_settled
        return _SETTLED_SECONDS if is_settled else SCENE_SECONDS

    def add(self, door: Caller, loaded: LoadedCollection, sighting: Sighting) -> None:
        self._calibrations.add_sighting(door.name, sighting, partial(self._changed, door, loaded))

    def _changed(self, door: Caller, loaded: LoadedCollection) -> None:
        log.warning("a door's camera no longer shows its view", extra={"key": door.name})
        event = Event("check_view", Decision.UNUSABLE, reason=Reason.VIEW_CHANGED)
        with contextlib.suppress(FacewardError):  # With a full backlog the door is shut anyway.
            self._trail.decision(door, loaded, event)
