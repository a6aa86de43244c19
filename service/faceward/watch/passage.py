"""When a followed face gets a try, which is one visit to the server."""

import math
from collections.abc import Callable

from faceward.watch.faces import FoundFace
from faceward.watch.selection import FrameSelection
from faceward.watch.tracker import POSTER_SECONDS, Track
from faceward.watch.visit import VisitStream

MOST_TRIES = 3
"""Refusals in a row. The count starts again only when the tracker has forgotten the face."""

AWAY_SECONDS = 3.0
"""Someone who was gone for so long, and comes back, is passing again."""

LINGER_SECONDS = POSTER_SECONDS + 2
"""Someone who is refused and stays gets the next try so long after the last one began."""

FAILURE_PAUSE_SECONDS = 1.0


class Passages:
    """Those of one face."""

    def __init__(self, track: Track, new_visit: Callable[[], VisitStream]) -> None:
        self._track = track
        self._new_visit = new_visit
        self._selection: FrameSelection | None = None  # during a try
        self._visit: VisitStream | None = (
            None  # from a try's first frame until its outcome is noted
        )
        self._began = self._next_try = -math.inf
        self._last_seen = track.seen
        self._refusals = 0

    @property
    def is_trying(self) -> bool:
        return bool(self._selection or self._visit)

    def is_settled(self, now: float) -> bool:
        """Whether it has had its decision, and needs no new frames for another try."""
        return not self.is_trying and not self._may_try(now)

    def update(self, face: FoundFace | None, now: float) -> None:
        """`face` is None if the track has no face to offer in this frame."""
        if self._visit and self._visit.is_over:
            self._note_outcome(self._visit, now)
        if self._track.seen - self._last_seen >= AWAY_SECONDS and not self._track.is_poster:
            self._next_try = now
        self._last_seen = self._track.seen
        if face and not self.is_trying and self._may_try(now):
            self._selection, self._began = FrameSelection(now), now
        if self._selection:
            self._send(self._selection.offer(face) if face else None)
            if self._track.is_lost(now) or self._selection.is_complete(now):
                self._end_try()

    def finish(self) -> None:
        """Waits for the answer to the try that is under way, if there is one."""
        self._end_try()
        if self._visit:
            self._visit.result()

    def _end_try(self) -> None:
        if self._selection:
            self._send(self._selection.last_resort())
            self._selection = None
            if self._visit:
                self._visit.end(self._track.taken, self._track.box)

    def _may_try(self, now: float) -> bool:
        is_refused_poster = self._refusals > 0 and self._track.is_poster
        return now >= self._next_try and self._refusals < MOST_TRIES and not is_refused_poster

    def _send(self, face: FoundFace | None) -> None:
        if face:
            self._visit = self._visit or self._new_visit()
            self._visit.add(face)

    def _note_outcome(self, visit: VisitStream, now: float) -> None:
        self._selection = self._visit = None
        result = visit.result()
        if result is None:
            self._next_try = now + FAILURE_PAUSE_SECONDS
        elif result:
            self._next_try, self._refusals = math.inf, 0
        else:
            self._next_try, self._refusals = self._began + LINGER_SECONDS, self._refusals + 1
