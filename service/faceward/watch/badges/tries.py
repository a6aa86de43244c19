"""Which face is verified against which badge read. Nothing is sent until there is a read.

A read is tried with one face at a time, so it can open only once.
"""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from faceward.watch.badges.reads import WINDOW_SECONDS, BadgeRead
from faceward.watch.faces import FoundFace
from faceward.watch.passage import AWAY_SECONDS, FAILURE_PAUSE_SECONDS, MOST_TRIES
from faceward.watch.selection import FrameSelection
from faceward.watch.tracker import Track
from faceward.watch.visit import Claim, VisitStream

log = logging.getLogger(__name__)

MOST_FACES = 3
"""That one read is tried with. The server shares the 1:1 rate out among them."""

_KEPT_SECONDS = WINDOW_SECONDS + 1  # since a read takes a moment to come
_KEPT_EVERY_SECONDS = 0.5  # A kept face holds its whole frame in memory.
_EARLIER_FRAMES = 4
_TURN_SECONDS = 2.0  # after which a read moves on to another face
_MOST_READS = 16


class NewVisit(Protocol):
    def __call__(self, *, claim: Claim) -> VisitStream: ...


@dataclass(eq=False)
class _Person:
    """A followed face, with its best frames of the last seconds."""

    track: Track
    frames: list[FoundFace] = field(default_factory=list)
    refusals: Counter[str] = field(default_factory=Counter)  # by badge
    admitted_with: str = ""  # a badge, until they have been away
    next_try: float = -math.inf
    last_seen: float = -math.inf

    def update(self, face: FoundFace | None, now: float) -> None:
        if self.track.seen - self.last_seen >= AWAY_SECONDS:
            self.admitted_with = ""
        self.last_seen = self.track.seen
        self.frames = [each for each in self.frames if now - each.frame.time <= _KEPT_SECONDS]
        if face and face.quality > 0:
            if not self.frames or _slot(self.frames[-1]) != _slot(face):
                self.frames.append(face)
            elif face.quality >= self.frames[-1].quality:
                self.frames[-1] = face

    def frames_for(self, read: BadgeRead, now: float) -> list[FoundFace]:
        """The best ones that go with the read, in the order of their time."""
        refusals = self.refusals.total() if self.track.is_poster else self.refusals[read.badge]
        if refusals >= MOST_TRIES or now < self.next_try:
            return []
        # Whoever was let in may have gone through, and the next person's face may be yet to come.
        offsets = {"": -WINDOW_SECONDS, read.badge: 0}
        since = read.time + offsets.get(self.admitted_with, _TURN_SECONDS)
        frames = [each for each in self.frames if each.frame.taken >= since]
        best = sorted(frames, key=lambda each: each.quality)[-_EARLIER_FRAMES:]
        return sorted(best, key=lambda each: each.frame.time)

    def rank(self, now: float) -> tuple[bool, bool, bool, float]:
        """The highest is the likeliest to hold the badge. A wide face is near."""
        track = self.track
        return not self.admitted_with, not track.is_poster, not track.is_lost(now), track.box.width


def _slot(face: FoundFace) -> float:
    return face.frame.time // _KEPT_EVERY_SECONDS


@dataclass(eq=False)
class _OpenRead:
    read: BadgeRead
    refused: set[_Person] = field(default_factory=set)

    def has_lapsed(self, now: float) -> bool:
        return now - self.read.time > WINDOW_SECONDS


class _Try:
    def __init__(self, opened: _OpenRead, person: _Person, now: float, new_visit: NewVisit) -> None:
        self.open_read, self.person, self.began = opened, person, now
        self.visit: VisitStream | None = None
        self.has_ended = False
        self._new_visit = new_visit
        earlier = person.frames_for(opened.read, now)
        self._selection = FrameSelection(earlier[0].frame.time)
        for face in earlier:
            self._send(self._selection.offer(face))

    def update(self, face: FoundFace | None, now: float, *, must_yield: bool) -> None:
        if self.has_ended:
            return
        has_lapsed = self.open_read.has_lapsed(now)
        if face and now > self.began and not has_lapsed:
            self._send(self._selection.offer(face))
        is_done = self.person.track.is_lost(now) or self._selection.is_complete(now)
        if is_done or has_lapsed or (must_yield and now - self.began >= _TURN_SECONDS):
            self.end()

    def end(self) -> None:
        if not self.has_ended:
            self.has_ended = True
            self._send(self._selection.last_resort())
            if self.visit:
                self.visit.end(self.person.track.taken, self.person.track.box)

    def _send(self, face: FoundFace | None) -> None:
        if face:
            opened = self.open_read
            claim = Claim(opened.read.badge, len(opened.refused) + 1, self.began)
            self.visit = self.visit or self._new_visit(claim=claim)
            self.visit.add(face)


class BadgeTries:
    """Takes the place of `Passages` at a door that needs a badge."""

    def __init__(
        self, take_reads: Callable[[], Iterable[BadgeRead]], new_visit: NewVisit, door: str
    ) -> None:
        self._take_reads = take_reads
        self._new_visit = new_visit
        self._door = door
        self._people: dict[Track, _Person] = {}
        self._reads: dict[str, _OpenRead] = {}  # the latest of each badge
        self._tries: dict[str, _Try] = {}  # by badge
        self._opened: dict[str, float] = {}  # when each badge last did

    def has_reads(self) -> bool:
        """Also takes in the new ones."""
        for read in self._take_reads():
            # A reader repeats a badge that is held against it.
            is_repeat = read.time - self._opened.get(read.badge, -math.inf) < AWAY_SECONDS
            if not is_repeat and (read.badge in self._reads or len(self._reads) < _MOST_READS):
                self._reads[read.badge] = _OpenRead(read)
        return bool(self._reads or self._tries)

    def update(self, tracks: Iterable[Track], found: Mapping[Track, FoundFace], now: float) -> None:
        self._people = {track: self._people.get(track) or _Person(track) for track in tracks}
        for track, person in self._people.items():
            person.update(found.get(track), now)
        if not self.has_reads():
            return
        self._advance(found, now)
        for badge, opened in list(self._reads.items()):
            if badge in self._tries:
                continue
            if opened.has_lapsed(now) or len(opened.refused) >= MOST_FACES:
                del self._reads[badge]
                if not opened.refused:
                    log.warning("no face was verified for a badge read", extra={"door": self._door})
            elif waiting := self._waiting_for(opened, now):
                person = max(waiting, key=lambda each: each.rank(now))
                self._tries[badge] = _Try(opened, person, now, self._new_visit)
        self._advance({}, now)

    def finish(self) -> None:
        """Waits for the answers to the tries that are under way."""
        for each in self._tries.values():
            each.end()
            if each.visit:
                each.visit.result()

    def _waiting_for(self, opened: _OpenRead, now: float) -> list[_Person]:
        passed_over = opened.refused | {each.person for each in self._tries.values()}
        people = (each for each in self._people.values() if each not in passed_over)
        return [each for each in people if each.frames_for(opened.read, now)]

    def _advance(self, found: Mapping[Track, FoundFace], now: float) -> None:
        for badge, each in list(self._tries.items()):
            if not (each.visit and each.visit.is_over):
                must_yield = bool(self._waiting_for(each.open_read, now))
                each.update(found.get(each.person.track), now, must_yield=must_yield)
            if each.visit.is_over if each.visit else each.has_ended:
                self._note_outcome(badge, self._tries.pop(badge), now)

    def _note_outcome(self, badge: str, ended: _Try, now: float) -> None:
        person, result = ended.person, ended.visit.result() if ended.visit else None
        if result is None:
            person.next_try = now + FAILURE_PAUSE_SECONDS
        elif result:
            del self._reads[badge]
            self._opened[badge] = now
            person.admitted_with = badge
            person.refusals.clear()
        else:
            ended.open_read.refused.add(person)
            person.refusals[badge] += 1
