"""When each packet of a connection came, and what that proves about the age of its frames."""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice, takewhile
from statistics import median
from typing import NamedTuple

from faceward.watch.cameras.clock import StreamClock

_REMEMBERED_PACKETS = 1024  # more than a relay keeps
_RECENT_PACKETS = 256
_SAME_TIME = 0.25  # within which two connections that keep up bring one packet
_JITTER, _LEVEL = 0.1, 0.05
_SURE_DELAY = 0.15
_TOGETHER_SECONDS = 0.3
_STEADY_SECONDS = 1.0
_BURST_SECONDS, _LONGEST_BURST_SECONDS = 0.5, 3.0
_PROOF_SECONDS = 3.0  # over which stamps that were doubted must hold


class Verdict(Enum):
    """Of a connection, beside a fresh one."""

    KEEPS_UP = auto()
    LACKS_NOTHING = auto()  # which proves nothing, as when a scene without noise repeats itself
    LACKS_PACKETS = auto()  # It is behind, or each connection gets other bytes.


@dataclass
class CameraTraits:
    """What a camera's connections learn for the next ones."""

    last_key_frame: int | None = None  # its checksum
    replays: bool = False  # A relay may begin each connection with the last key frame, however old.
    stamps_in_doubt: bool = False


class _Mark(NamedTuple):
    checksum: int
    position: float
    arrival: float
    earliest: float


class Timeline:
    """Sets a connection's clock, once something shows that it is past any old frames.

    A first JPEG is new. Video may begin with a relay's stored frames, or with a key frame that
    was long on its way. Its frames count once they come at the pace of their stamps, or together
    with a second connection's. Without stored frames they are also no older than the connection.
    """

    def __init__(self, traits: CameraTraits, began: float) -> None:
        self.began = began
        self.first_arrival: float | None = None
        self.has_key_frame = False
        self.clock = StreamClock(doubts_stamps=traits.stamps_in_doubt)
        self._traits = traits
        self._key_frame_before = traits.last_key_frame
        self._may_replay = self._is_exact = False
        self._marks: deque[_Mark] = deque(maxlen=_REMEMBERED_PACKETS)  # the latest first

    def add_jpeg(self, checksum: int, arrival: float) -> None:
        self.clock.add(None, arrival)
        if self.first_arrival is None:
            self.first_arrival, self.has_key_frame = arrival, True
            self.clock.set(0, arrival)
        self._mark(checksum)

    def add(self, checksum: int, stamp: float | None, arrival: float, *, is_key: bool) -> None:
        self.clock.add(stamp, arrival)
        if self.first_arrival is None:
            self.first_arrival = arrival
            self._begin(checksum, is_key=is_key)
        if is_key:
            self.has_key_frame, self._traits.last_key_frame = True, checksum
        self._mark(checksum)
        if not self._is_exact:
            self._settle(self.first_arrival)

    def compare(self, fresh: "Timeline", now: float) -> Verdict:
        """Also corrects the clock by what the fresh connection shows."""
        counts = Counter(mark.checksum for mark in islice(self._marks, _RECENT_PACKETS))
        own = {mark.checksum: mark for mark in reversed(self._marks)}
        # A packet that comes again and again proves nothing.
        single = {checksum: own[checksum] for checksum, count in counts.items() if count == 1}
        proof = fresh._sure_packet(single) or fresh._shared_packet(single)
        if proof and self.clock.confirm(*proof):
            self._is_exact = True
            if self.first_arrival is not None and proof[1] - self.first_arrival >= _PROOF_SECONDS:
                self._doubt_stamps(False)
            return Verdict.KEEPS_UP
        soonest = {mark.checksum: mark.arrival for mark in self._marks}
        lacking = [
            mark.arrival
            for mark in fresh._since(now - _STEADY_SECONDS)
            if min(now, soonest.get(mark.checksum, math.inf)) > mark.arrival + _SAME_TIME
        ]
        if not lacking:
            return Verdict.LACKS_NOTHING
        if self.clock.has_stamps and self.clock.earliest > min(lacking) + _JITTER:
            self._doubt_stamps(True)  # By them, that packet should have come here by now.
            fresh._doubt_stamps(True)
        return Verdict.LACKS_PACKETS

    def _begin(self, checksum: int, *, is_key: bool) -> None:
        traits = self._traits
        traits.replays = is_key and (traits.replays or checksum == self._key_frame_before)
        self._may_replay = traits.replays or (is_key and self._key_frame_before is None)
        self.clock.trust_for(_PROOF_SECONDS if traits.stamps_in_doubt else 0)

    def _mark(self, checksum: int) -> None:
        clock = self.clock
        self._marks.appendleft(_Mark(checksum, clock.position, clock.arrival, clock.earliest))

    def _since(self, time: float) -> list[_Mark]:
        """From the last packet before that time, if there is one."""
        count = sum(1 for _ in takewhile(lambda mark: mark.arrival > time, self._marks))
        return list(islice(self._marks, count + 1))

    def _lags(self, seconds: float) -> list[float]:
        """How far the packets of the last seconds were behind their stamps, the latest first."""
        return [mark.arrival - mark.position for mark in self._since(self.clock.arrival - seconds)]

    def _settle(self, first_arrival: float) -> None:
        clock = self.clock
        age, lags = clock.arrival - first_arrival, self._lags(_STEADY_SECONDS)
        if age >= _STEADY_SECONDS and clock.has_stamps and _is_level(lags, min):
            # No queue is draining. What the frames have lost since the first one still counts.
            self._is_exact = True
            self._set_start(first_arrival)
        elif not clock.is_set and not self._may_replay:
            lags = self._lags(_BURST_SECONDS)
            has_drained = age >= _BURST_SECONDS and lags[0] >= max(lags) - _JITTER
            if has_drained or age >= _LONGEST_BURST_SECONDS:
                self._set_start(self.began)

    def _set_start(self, first_taken: float) -> None:
        """Frames that have gained on our clock show that those before them were older."""
        gain = self.clock.position - (self.clock.arrival - first_taken)
        self.clock.set(max(0.0, gain), first_taken)

    def _sure_packet(self, others: dict[int, _Mark]) -> tuple[float, float] | None:
        """The others' position of a packet that is known to be new here, and when it was taken."""
        for mark in self._since(self.clock.arrival - _STEADY_SECONDS):
            other = others.get(mark.checksum)
            is_sure = mark.arrival - mark.earliest <= _SURE_DELAY
            if is_sure and other and other.arrival <= mark.arrival + _SAME_TIME:
                return other.position, min(other.arrival, mark.earliest)
        return None

    def _shared_packet(self, others: dict[int, _Mark]) -> tuple[float, float] | None:
        """The same, if packets have been coming on both at once. Two queues would differ."""
        seconds = _STEADY_SECONDS if self._traits.replays else _TOGETHER_SECONDS
        recent = self._since(self.clock.arrival - seconds - _SAME_TIME)
        pairs = [(mark, others[mark.checksum]) for mark in recent if mark.checksum in others]
        gaps = []
        for mark, other in pairs:
            gaps.append(other.arrival - mark.arrival)
            if pairs[0][0].arrival - mark.arrival >= seconds:
                if max(map(abs, gaps)) <= _SAME_TIME and _is_level(gaps, median):
                    return pairs[0][1].position, min(each.arrival for each in pairs[0])
                break
        return None

    def _doubt_stamps(self, is_doubted: bool) -> None:
        self._traits.stamps_in_doubt = is_doubted
        self.clock.doubt_stamps(is_doubted)


def _is_level(values: list[float], typical: Callable[[list[float]], float]) -> bool:
    """Whether the first, middle and last third agree. Single values differ by a link's jitter."""
    size = max(1, len(values) // 3)
    thirds = values[:size], values[size:-size] or values, values[-size:]
    levels = [typical(third) for third in thirds]
    return max(levels) - min(levels) <= _LEVEL
