"""The loop from frames to visits, which looks for faces no more often than it must."""

import math
import time
from collections.abc import Callable, Iterable
from functools import partial

from faceward.watch.badges.reads import BadgeRead
from faceward.watch.badges.tries import BadgeTries
from faceward.watch.door_client import DoorClient
from faceward.watch.faces import FaceFinder, FoundFace
from faceward.watch.frame import CameraFrame
from faceward.watch.ignored import IgnoredFaces
from faceward.watch.metrics import DoorMetrics
from faceward.watch.passage import Passages
from faceward.watch.reporter import Reporter
from faceward.watch.selection import LONGEST_SECONDS
from faceward.watch.tracker import Track, Tracker
from faceward.watch.view import SceneReporter
from faceward.watch.visit import VisitStream
from faceward.watch.zone import MotionDetector, Zone, is_unlit

# Seconds between two searches for faces. Each is a little short, since frames come in steps.
_AT_ARRIVAL, _WITH_MOTION, _WHEN_STILL = 0.05, 0.19, 0.99
_WHOLE_SEARCH_SECONDS = 3.0
_FINE_SEARCH_SECONDS = 1.5  # for faces that are too small, which are only counted
_FROZEN_SECONDS = 120.0


class Watcher:
    """What it sends depends on the frames and their times alone, not on how fast they come."""

    def __init__(
        self,
        finder: FaceFinder,
        zone: Zone,
        client: DoorClient,
        reporter: Reporter,
        metrics: DoorMetrics,
        take_reads: Callable[[], Iterable[BadgeRead]] | None = None,
    ) -> None:
        """With `take_reads`, a face is only tried together with one of the reads that it gives."""
        self._zone = zone
        self._metrics = metrics
        self._finder = finder
        self._new_visit = partial(VisitStream, client, reporter, is_paced=reporter.is_file)
        self._badges = (
            BadgeTries(take_reads, self._new_visit, reporter.door) if take_reads else None
        )
        self._scenes = SceneReporter(client, is_paced=reporter.is_file)
        self._motion = MotionDetector(zone, metrics)
        self._ignored = IgnoredFaces(zone, reporter.door, metrics)
        self._before: CameraFrame | None = None
        self._was_late = False  # whether the last search found faces in a frame that may be late
        self._tracker = Tracker(zone)
        self._passages: dict[Track, Passages] = {}
        self._face_edges: list[float] = []  # at the last search, in shares of the frame's width
        self._checked = self._searched = self._searched_whole = self._next_fine_search = -math.inf

    @property
    def is_frozen(self) -> bool:
        """Whether the frames have been exactly the same for so long that they count as old."""
        return self._checked - self._motion.last_change > _FROZEN_SECONDS

    def run(
        self, frames: Iterable[CameraFrame | None], on_someone: Callable[[], object] = bool
    ) -> None:
        """Until the frames end. None stands for a silence of a camera, on the monotonic clock.

        `on_someone` is called whenever a face in the zone may need a decision.
        """
        for frame in frames:
            if frame is None:
                if (now := time.monotonic()) - self._checked > 2 * _WHEN_STILL:
                    self._follow([], now)
            elif self._is_worth_searching(frame):
                faces = [] if self.is_frozen else self._search(frame)
                present = [face for face in faces if self._zone.holds(face.box, frame)]
                if has_someone := not all(map(self._is_settled, present)):
                    on_someone()
                if not frame.may_be_late:
                    self._follow(faces, frame.time)
                elif not has_someone:
                    self._follow(present, frame.time, may_send=False)
        self._ignored.finish()
        if self._badges:
            self._badges.finish()
        for passages in self._passages.values():
            passages.finish()

    def _is_settled(self, face: FoundFace) -> bool:
        return any(
            passages.is_settled(face.frame.time)
            and track.is_near(face)
            and (track.is_unchanged(face) or track.likeness(face) >= 0)
            for track, passages in self._passages.items()
        )

    def _is_worth_searching(self, frame: CameraFrame) -> bool:
        now, before, self._before = frame.time, self._before, frame
        present = (track for track in self._tracker.tracks if not track.is_lost(self._searched))
        last_arrival = max((track.arrived for track in present), default=-math.inf)
        if now - self._checked < (_AT_ARRIVAL if last_arrival == self._checked else _WITH_MOTION):
            return False
        if before and is_unlit(frame, before):
            self._before = None  # The next frame is taken as it is.
            return False
        self._checked = now
        self._metrics.last_frame.set_to_current_time()
        has_moved = self._motion.has_moved(frame)
        may_be_trying = now - last_arrival < LONGEST_SECONDS
        if self._badges:
            may_be_trying |= self._badges.has_reads()
        is_put_off = self._was_late and not frame.may_be_late
        return has_moved or may_be_trying or is_put_off or now - self._searched >= _WHEN_STILL

    def _search(self, frame: CameraFrame) -> list[FoundFace]:
        """Where something moves or a face was, and now and then everywhere."""
        is_first, self._searched = self._searched == -math.inf, frame.time
        moving = self._motion.settle()
        places = moving + self._face_edges
        if not places or frame.time - self._searched_whole >= _WHOLE_SEARCH_SECONDS:
            self._searched_whole, places = frame.time, [0, 1]
        faces = self._finder.find(frame, self._zone.min_face, min(places), max(places))
        boxes = [face.box for face in faces]
        self._scenes.offer(frame, boxes)
        if moving and not boxes and not is_first and frame.time >= self._next_fine_search:
            self._next_fine_search = frame.time + _FINE_SEARCH_SECONDS
            boxes = self._finder.find_smaller(frame, self._zone.min_face)
        self._ignored.update(boxes, frame)
        self._was_late = frame.may_be_late and bool(faces)
        self._face_edges = [
            (face.box.centre.real + side * face.box.width) / frame.size[0]
            for face in faces
            for side in (-1, 1)
        ]
        return faces

    def _follow(self, faces: list[FoundFace], now: float, *, may_send: bool = True) -> None:
        found = self._tracker.update(faces, now)
        if self._badges:
            self._badges.update(self._tracker.tracks, found, now)
            return
        self._passages = {
            track: self._passages.get(track) or Passages(track, self._new_visit)
            for track in self._tracker.tracks
        }
        for track, passages in self._passages.items():
            passages.update(found.get(track) if may_send else None, now)
