"""Chooses the few frames of a passage that are worth sending, and when to stop."""

import math

from faceward.watch.faces import FoundFace

LONGEST_SECONDS = 8.0
"""The server lets a visit's frames lapse after ten."""

_GAPS = (0.0, 0.05, 0.25, 0.5)
"""Before each of the first clear frames. Most people are let in on the first two."""

_LATER_GAP = 0.4
_BETTER = 1.1  # how much a later frame must improve on all before it
_PATIENCE_SECONDS = 1.0  # for a first clear frame, and in the end for a better one
_GLIMPSE_SECONDS = 0.5
_MOST_FRAMES = 12


class FrameSelection:
    """Of the frames offered since the last one was sent, the best is the next."""

    def __init__(self, start: float) -> None:
        self._start = self._last_sent = self._last_offer = start
        self._next: FoundFace | None = None
        self._best_quality = 0.0
        self._sent = self._clear_sent = 0

    def offer(self, face: FoundFace) -> FoundFace | None:
        """Returns a frame to send now, if it is time for one."""
        now = self._last_offer = face.frame.time
        if face.quality > 0 and (self._next is None or face.quality >= self._next.quality):
            self._next = face
        if self._next is None or now - self._last_sent < self._gap_before(self._next):
            return None
        chosen, self._next, self._last_sent = self._next, None, now
        self._best_quality = max(self._best_quality, chosen.quality)
        self._sent += 1
        self._clear_sent += chosen.is_clear
        return chosen

    def _gap_before(self, face: FoundFace) -> float:
        if face.is_clear and self._clear_sent < len(_GAPS):
            return _GAPS[self._clear_sent]
        if face.quality < _BETTER * self._best_quality:
            return math.inf
        return _LATER_GAP if face.is_clear else _PATIENCE_SECONDS

    def is_complete(self, now: float) -> bool:
        """Whether more frames would add nothing, so that the server should decide on these."""
        has_enough = self._clear_sent >= len(_GAPS) and now - self._last_sent >= _PATIENCE_SECONDS
        return has_enough or self._sent >= _MOST_FRAMES or now - self._start >= LONGEST_SECONDS

    def last_resort(self) -> FoundFace | None:
        """For someone who has gone without a clear frame, unless they were only glimpsed."""
        has_stayed = self._last_offer - self._start >= _GLIMPSE_SECONDS
        return self._next if has_stayed and not self._sent else None
