"""The loop from frames to visits, which looks for faces no more often than it must."""

import logging
import math
import time
from collections.abc import Callable, Iterable

from faceward.errors import FacewardError, Reason
from faceward.v1 import admin_pb2
from faceward.watch import metrics
from faceward.watch.faces import Face, FaceFinder
from faceward.watch.frame import Frame
from faceward.watch.passage import Passages
from faceward.watch.selection import LONGEST_SECONDS
from faceward.watch.tracker import Track, Tracker
from faceward.watch.visit import DoorClient, Visit
from faceward.watch.zone import MotionDetector, Zone

log = logging.getLogger(__name__)

# Seconds between two searches for faces. Each is a little short, since frames come in steps.
_AT_ARRIVAL, _WITH_MOTION, _WHEN_STILL = 0.05, 0.19, 0.99
_ARRIVAL_SECONDS = 0.05
_LASTING_FAULTS = (Reason.UNAUTHENTICATED, Reason.PERMISSION_DENIED, Reason.INVALID_SETTING)


def door_name(client: DoorClient, *, wait: bool) -> str:
    """The name of the client's key. With `wait`, it tries until the server answers."""
    is_first_failure = True
    while True:
        try:
            key = client.get_own_key()
            break
        except FacewardError as error:
            if not wait or error.reason in _LASTING_FAULTS:
                raise
            if is_first_failure:
                log.error("waiting for the server: %s", error, extra={"reason": error.reason})
            is_first_failure = False
            time.sleep(1)
    if key.role != admin_pb2.ROLE_DOOR:
        raise FacewardError(
            Reason.PERMISSION_DENIED,
            f"The key {key.name} is not a door key, and only those are checked for liveness. Make "
            "one with `faceward key create NAME --role door`, and set FACEWARD_API_KEY to it.",
        )
    metrics.SERVER_UP.set(1)
    return key.name


class Watcher:
    """What it sends depends on the frames and their times alone, not on how fast they come."""

    def __init__(self, finder: FaceFinder, zone: Zone, new_visit: Callable[[], Visit]) -> None:
        self._finder = finder
        self._new_visit = new_visit
        self._motion = MotionDetector(zone)
        self._tracker = Tracker(zone)
        self._passages: dict[Track, Passages] = {}
        self._checked = self._searched = -math.inf

    def run(self, frames: Iterable[Frame | None]) -> None:
        """Until the frames end. None stands for a silence of a camera, on the monotonic clock."""
        for frame in frames:
            if frame is None:
                if (now := time.monotonic()) - self._checked > 2 * _WHEN_STILL:
                    self._follow([], now)
            elif self._is_worth_searching(frame):
                self._searched = frame.time
                self._motion.settle()
                self._follow(self._finder.find(frame), frame.time)
        for passages in self._passages.values():
            passages.finish()

    def _is_worth_searching(self, frame: Frame) -> bool:
        now = frame.time
        stays = [now - t.arrived for t in self._tracker.tracks if not t.is_lost(self._searched)]
        shortest_stay = min(stays, default=math.inf)
        has_arrival = self._searched - (now - shortest_stay) < _ARRIVAL_SECONDS
        if now - self._checked < (_AT_ARRIVAL if has_arrival else _WITH_MOTION):
            return False
        self._checked = now
        metrics.LAST_FRAME.set_to_current_time()
        has_moved = self._motion.has_moved(frame)
        return has_moved or shortest_stay < LONGEST_SECONDS or now - self._searched >= _WHEN_STILL

    def _follow(self, faces: list[Face], now: float) -> None:
        found = self._tracker.update(faces, now)
        self._passages = {
            track: self._passages.get(track) or Passages(track, self._new_visit)
            for track in self._tracker.tracks
        }
        for track, passages in self._passages.items():
            passages.update(found.get(track), now)
