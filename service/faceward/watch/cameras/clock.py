"""How long a stream's frames may have waited on their way, in the camera or in the network."""

import math

_DRIFT = 0.01  # how much slower than ours a camera's clock may run unnoticed
_LEAST_STEP = 0.001  # Stamps that are closer are stuck.
_MOST_STEP_BACK = 1.0  # as between frames that are sent out of order
_MOST_STEP_AHEAD = 0.25  # beyond the time that has passed
_MEASURING_ERROR = 0.1
_MOST_EARLY = 0.3  # that a frame may come before the pace lets it be taken
_LEAST_MEASURED_SECONDS = 1.0
_LONGEST_TRUST = 60.0
_DOUBTED_SHARE = 0.5


class StreamClock:
    """Keeps the earliest time at which the stream's latest frame can have been taken.

    That is unknown until it is told of one frame. Each later one is newer by the step in its
    stamp. Where stamps fall behind our clock, or there are none, either frames are queueing or
    the camera is slow. Nothing in the stream tells which, so `delay` assumes the queue.

    `likely_delay` assumes that the camera keeps the pace that was last measured. It says when a
    check is due, and no decision rests on it: the camera may have sped up behind a full link.
    """

    def __init__(self, *, doubts_stamps: bool = False) -> None:
        self.position = 0.0  # the sum of the steps
        self.arrival = self.earliest = self._likely = -math.inf
        self.trusted_until = math.inf
        self.has_stamps = False
        self._doubts_stamps = doubts_stamps
        self._pace = 0.0  # our seconds for each of the stream's
        self._stamp: float | None = None
        self._usual_step = 0.04
        self._known: tuple[float, float] | None = None  # a position, and when it was taken

    @property
    def is_set(self) -> bool:
        return self._known is not None

    @property
    def knows_pace(self) -> bool:
        return self._pace > 0

    @property
    def sure_pace(self) -> float:
        share = _DOUBTED_SHARE if self._doubts_stamps else 1.0
        return min(self._pace, share) if self.has_stamps else 0.0

    @property
    def delay(self) -> float:
        """The longest that the latest frame can have waited."""
        return self.arrival - self.earliest if self._known else math.inf

    @property
    def likely_delay(self) -> float:
        return self.arrival - self._likely if self._known else math.inf

    def add(self, stamp: float | None, arrival: float) -> None:
        is_first, passed = self.arrival == -math.inf, arrival - self.arrival
        step = 0.0 if is_first else self._step(stamp, passed)
        self.position += step
        self._stamp, self.arrival = stamp, arrival
        if self._known:
            self.earliest = min(self.earliest + self.sure_pace * step + _DRIFT * passed, arrival)
            self._likely = min(self._likely + self._pace * step + _DRIFT * passed, arrival)
            self._notice_early_frames(*self._known)

    def set(self, position: float, taken: float) -> None:
        """Takes the news that the frame at this position was taken no earlier than that."""
        self._known, steps = (position, taken), self.position - position
        self.earliest = min(taken + self.sure_pace * steps, self.arrival)
        self._likely = min(taken + self._pace * steps, self.arrival)

    def confirm(self, position: float, taken: float) -> bool:
        """The same, where `taken` is exact enough to show the pace. Returns whether it is news."""
        seconds = 0.0
        if self._known:
            steps, seconds = position - self._known[0], taken - self._known[1]
            if steps <= 0:
                return False
            least = 1.0 if self.has_stamps else 0.0
            if self.has_stamps and seconds < steps - 2 * _MEASURING_ERROR:
                self._pace = max(seconds / steps, _DRIFT)
            else:
                self._pace = max(least, (seconds - _MEASURING_ERROR) / steps)
        self.set(position, taken)
        self.trust_for(4 * seconds)
        return True

    def trust_for(self, seconds: float) -> None:
        self.trusted_until = self.arrival + min(
            max(seconds, _LEAST_MEASURED_SECONDS), _LONGEST_TRUST
        )

    def doubt_stamps(self, is_doubted: bool) -> None:
        """Stamps that may run ahead count for only a share of what they say."""
        self._doubts_stamps = is_doubted
        if self._known:
            self.set(*self._known)

    def _notice_early_frames(self, position: float, taken: float) -> None:
        """The camera has sped up or its stamps run ahead, and the old pace would hide a queue."""
        steps, seconds = self.position - position, self.arrival - taken
        can_tell = seconds >= _LEAST_MEASURED_SECONDS or self._pace > (1 if self.has_stamps else 0)
        if can_tell and seconds > 0 and self._pace * steps > seconds + _MOST_EARLY:
            self._pace = min(1.0, seconds / steps) if self.has_stamps else 0.0
            self.trusted_until = self.arrival
            self.set(position, taken)

    def _step(self, stamp: float | None, passed: float) -> float:
        """Stamps that stick, start again or jump say nothing, and the usual step stands in."""
        usual = self._usual_step
        if stamp is None or self._stamp is None:
            return usual
        step = stamp - self._stamp
        if abs(step) < _LEAST_STEP or step <= -_MOST_STEP_BACK:
            return usual
        if not self.has_stamps:
            self.has_stamps, self._pace = True, 1.0
        self._usual_step += (min(step, 4 * abs(usual)) - usual) / 16
        return step if step < max(passed + _MOST_STEP_AHEAD, 2 * usual) else usual
