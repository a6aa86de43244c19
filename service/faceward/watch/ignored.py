"""Counts the faces that get no try, so that "it never recognises me" has an answer."""

import logging
import math
from dataclasses import dataclass

from faceward.vision.detector import SURE_SCORE
from faceward.vision.yunet import Detection
from faceward.watch.frame import CameraFrame
from faceward.watch.metrics import DoorMetrics
from faceward.watch.zone import Zone

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 3.0  # for a face that is on its way to the door
_GONE_SECONDS = 2.5
_REACH = 3.0  # in widths of the face, between two searches
_LOG_SECONDS = 10.0  # between two lines of one reason, so that a busy street fills no log


@dataclass(eq=False)
class _Face:
    box: Detection
    arrived: float
    seen: float = 0
    reason: str | None = None
    is_settled: bool = False  # It was counted, or has come into the zone.


class IgnoredFaces:
    """Each face counts once: when it has left or waited, without having been in the zone."""

    def __init__(self, zone: Zone, door: str, metrics: DoorMetrics) -> None:
        self._zone, self._door, self._metrics = zone, door, metrics
        self._faces: list[_Face] = []
        self._logged: dict[str, float] = {}

    def update(self, boxes: list[Detection], frame: CameraFrame) -> None:
        now, unseen = frame.time, list(self._faces)
        for box in (box for box in boxes if box.score >= SURE_SCORE):
            face = min(unseen, key=lambda each: abs(each.box.centre - box.centre), default=None)
            if face and abs(face.box.centre - box.centre) < _REACH * box.width:
                unseen.remove(face)
            else:
                self._faces.append(face := _Face(box, now))
            face.box, face.seen, face.reason = box, now, self._zone.refusal(box, frame)
            face.is_settled |= face.reason is None
        for face in self._faces:
            if now - face.arrived >= _PATIENCE_SECONDS or now - face.seen >= _GONE_SECONDS:
                self._count(face)
        self._faces = [face for face in self._faces if now - face.seen < _GONE_SECONDS]

    def finish(self) -> None:
        for face in self._faces:
            self._count(face)

    def _count(self, face: _Face) -> None:
        if face.is_settled or face.reason is None:
            return
        face.is_settled = True
        self._metrics.ignored_faces[face.reason].inc()
        if face.seen - self._logged.get(face.reason, -math.inf) >= _LOG_SECONDS:
            self._logged[face.reason] = face.seen
            about = {"door": self._door, "reason": face.reason, "width": round(face.box.width)}
            log.info("face ignored", extra=about)
