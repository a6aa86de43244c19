"""How long a stream's frames may have waited on their way, in the camera or in the network."""

import math

_DRIFT = 0.01  # how much slower than ours a camera's clock may run unnoticed
_LEAST_STEP = 0.001  # Stamps that are closer are stuck.
_MOST_STEP_BACK = 1.0  # as between frames that are sent out of order
_MOST_STEP_AHEAD = 2.0  # beyond the time that has passed
_MEASURING_ERROR = 0.1
_MOST_EARLY = 0.3  # that a frame may come before a measured pace lets it be taken
_LONGEST_TRUST = 60.0


class StreamClock:
    """Keeps the earliest time at which the stream's latest frame can have been taken.

    A connection's first frame is new, and each later one is newer by the step in its stamp. Where
    stamps fall behind our clock, either frames are queueing or the stamps run slow. Nothing in the
    stream tells which, so this assumes the queue until `confirm` says otherwise. Without stamps it
    counts frames, and until then assumes that all were taken at once.
    """

    def __init__(self) -> None:
        self.position = 0.0  # the sum of the steps
        self.earliest = self.arrival = math.inf
        self.trusted_until = math.inf  # A measured pace may change, as when night falls.
        self._pace = 0.0  # our seconds for each of the stream's
        self._has_stamps = False
        self._stamp: float | None = None
        self._usual_step = 0.04
        self._confirmed: tuple[float, float] | None = None  # a position, and when it was taken

    @property
    def delay(self) -> float:
        """The longest that the latest frame can have waited."""
        return self.arrival - self.earliest if self._confirmed else 0.0

    @property
    def knows_pace(self) -> bool:
        return self._pace > 0

    def add(self, stamp: float | None, arrival: float) -> None:
        if self._confirmed:
            passed = arrival - self.arrival
            step = self._step(stamp, passed)
            self.position += step
            self.earliest += self._pace * step + _DRIFT * passed
            if self._pace > self._least_pace and self._by_pace() > arrival + _MOST_EARLY:
                # The camera has sped up, and the old pace would hide a queue.
                self._pace, self.trusted_until = self._least_pace, arrival
                self.earliest = self._by_pace()
        else:
            self._confirmed = self.position, arrival
        self.earliest = min(self.earliest, arrival)
        self._stamp, self.arrival = stamp, arrival

    def confirm(self, position: float, taken: float) -> None:
        """Takes the news that the frame at this position was taken no earlier than that."""
        assert self._confirmed
        steps, seconds = position - self._confirmed[0], taken - self._confirmed[1]
        if steps > 0:
            least = self._least_pace
            self._pace = max(least, (seconds - _MEASURING_ERROR) / steps)
            trust = min(4 * seconds, _LONGEST_TRUST) if self._pace > least else math.inf
            self.trusted_until = self.arrival + trust
        self._confirmed = position, taken
        self.earliest = min(self._by_pace(), self.arrival)

    @property
    def _least_pace(self) -> float:
        return 1.0 if self._has_stamps else 0.0

    def _by_pace(self) -> float:
        """When the latest frame was taken, if the pace has held since the last confirmation."""
        assert self._confirmed
        position, taken = self._confirmed
        return taken + self._pace * (self.position - position)

    def _step(self, stamp: float | None, passed: float) -> float:
        """Stamps that stick, start again or jump say nothing, and the usual step stands in."""
        if stamp is not None and self._stamp is not None:
            step = stamp - self._stamp
            if abs(step) >= _LEAST_STEP and -_MOST_STEP_BACK < step < passed + _MOST_STEP_AHEAD:
                if not self._has_stamps:
                    self._has_stamps, self._pace = True, 1.0
                self._usual_step += (min(step, 4 * self._usual_step) - self._usual_step) / 16
                return step
        return self._usual_step
