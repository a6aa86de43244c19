"""Follows each face from frame to frame, and knows it again when it comes back.

Position alone swaps people who cross, and joins one who leaves to the next who comes. So a track
is a face's embedding, and position and a thumbnail only save working that out for every frame.
"""

from collections.abc import Iterator

import numpy as np

from faceward.arrays import Vector
from faceward.vision.detector import SURE_SCORE
from faceward.watch.faces import FoundFace
from faceward.watch.zone import Zone

LOST_SECONDS = 1.2
"""Unseen for so long, a face has left, and is not just hidden behind someone."""

FORGET_SECONDS = 30.0
POSTER_SECONDS = 10.0
"""No person stays in one spot for so long."""

_FORGET_POSTER_SECONDS = 24 * 3600.0
_POSTER_SWAY = 0.2  # in widths of the face
_MOST_TRACKS = 256
_SAME_ANYWHERE, _SAME_IN_PLACE = 0.5, 0.42  # cosines of embeddings
_SAME_THUMBNAIL = 0.85
_CHECK_SECONDS = 2.0  # for so long a thumbnail may stand in for the embedding
_HIDDEN_SECONDS, _UNCLEAR_SECONDS = 0.7, 3.0
_REACH = 1.5  # in widths of the face, from where it should be by now
_SLACK = 0.25  # so that someone at the zone's edge does not keep leaving and coming back


class Track:
    def __init__(self, face: FoundFace) -> None:
        self.box = self._place = face.box
        self.seen = self.arrived = self.recognised = face.frame.time
        self.taken = face.frame.taken  # of the frame in which it was last seen
        self.is_in_view = True
        self._velocity = 0j
        self._seconds_in_place = 0.0
        self._sum: Vector | float = 0.0
        self.learn(face)

    @property
    def is_poster(self) -> bool:
        return self._seconds_in_place >= POSTER_SECONDS

    def is_lost(self, now: float) -> bool:
        return not self.is_in_view and now - self.seen > LOST_SECONDS

    def is_forgotten(self, now: float) -> bool:
        return now - self.seen > (_FORGET_POSTER_SECONDS if self.is_poster else FORGET_SECONDS)

    def is_near(self, face: FoundFace) -> bool:
        """Whether the face is where this one would be by now."""
        now, box = face.frame.time, face.box
        if self.is_poster and not self.is_in_view:
            return self.box.overlaps(box)
        if self.is_lost(now):
            return False
        expected = self.box.centre + self._velocity * (now - self.seen)
        distance = min(abs(box.centre - expected), abs(box.centre - self.box.centre))
        return distance < _REACH * self.box.width and 0.6 < box.width / self.box.width < 1.7

    def is_unchanged(self, face: FoundFace) -> bool:
        is_recent = self.is_poster or face.frame.time - self._checked < _CHECK_SECONDS
        return is_recent and float(self._thumbnail @ face.thumbnail) >= _SAME_THUMBNAIL

    def likeness(self, face: FoundFace) -> float:
        """At least 0 if it is the same face."""
        is_near = self.is_near(face)
        if face.embedding is None or (self.is_poster and not is_near):
            return -1  # The person on a poster may also come in person.
        cosine = max(face.embedding @ self._mean, face.embedding @ self._latest)
        return float(cosine) - (_SAME_IN_PLACE if is_near else _SAME_ANYWHERE)

    def may_be(self, face: FoundFace) -> bool:
        """Turned or half hidden, a face is like nobody. For a while, its place speaks for it."""
        if self.is_poster or (face.is_clear and not face.is_crowded):
            return False
        patience = _HIDDEN_SECONDS if face.is_clear else _UNCLEAR_SECONDS
        return face.frame.time - self.recognised < patience

    def learn(self, face: FoundFace) -> None:
        assert face.embedding is not None
        self._latest, self._sum = face.embedding, self._sum + face.embedding
        self._mean = self._sum / np.linalg.norm(self._sum)
        self._thumbnail, self._checked = face.thumbnail, face.frame.time

    def move_to(self, face: FoundFace) -> None:
        now, box = face.frame.time, face.box
        if self.is_lost(now):
            self.arrived, self._velocity = now, 0j
        elif now > self.seen:
            self._velocity = (box.centre - self.box.centre) / (now - self.seen)
            self._seconds_in_place += now - self.seen
        # Someone who passes in front of a poster shifts its box.
        sway = abs(box.centre - self._place.centre) / self._place.width
        if sway > _POSTER_SWAY * (3 if self.is_poster or face.is_crowded else 1):
            self._place, self._seconds_in_place = box, 0.0
        self.box, self.seen, self.taken = box, now, face.frame.taken


class Tracker:
    def __init__(self, zone: Zone) -> None:
        self._zone = zone
        self.tracks: list[Track] = []

    def update(self, faces: list[FoundFace], now: float) -> dict[Track, FoundFace]:
        """Takes all faces of a frame, and returns those in the zone that it is sure of."""
        kept = [track for track in self.tracks if not track.is_forgotten(now)]
        self.tracks = sorted(kept, key=lambda track: -track.seen)[:_MOST_TRACKS]
        faces = [face for face in faces if self._is_worth_following(face)]
        sure = dict(self._unchanged(faces))
        sure |= self._recognised([face for face in faces if face not in sure.values()], sure)
        for track in sure:
            track.recognised = now
        followed = dict(sure)
        for face in faces:
            if face in followed.values():
                continue
            near = (each for each in self.tracks if each not in followed and each.is_near(face))
            before = min(near, key=lambda t: abs(t.box.centre - face.box.centre), default=None)
            if before and before.may_be(face):
                followed[before] = face
            elif self._can_begin_a_track(face):
                self.tracks.append(track := Track(face))
                sure[track] = followed[track] = face
        for track in self.tracks:
            if track in followed:
                track.move_to(followed[track])
            track.is_in_view = track in followed
        return {t: face for t, face in sure.items() if self._zone.holds(face.box, face.frame)}

    def _is_worth_following(self, face: FoundFace) -> bool:
        if face.box.score < SURE_SCORE or not self._zone.holds(face.box, face.frame, _SLACK):
            return False
        return self._zone.holds(face.box, face.frame) or any(t.is_near(face) for t in self.tracks)

    def _can_begin_a_track(self, face: FoundFace) -> bool:
        if face.close_up is None or not self._zone.holds(face.close_up.box, face.frame):
            return False
        return face.is_clear or (face.is_whole and not face.is_crowded)

    def _unchanged(self, faces: list[FoundFace]) -> Iterator[tuple[Track, FoundFace]]:
        """Pairs that look the same in the same place, and have no rival."""
        pairs = [
            (track, face)
            for face in faces
            for track in self.tracks
            if track.is_near(face) and track.is_unchanged(face)
        ]
        for track, face in pairs:
            if sum(t is track or f is face for t, f in pairs) == 1:
                yield track, face

    def _recognised(
        self, faces: list[FoundFace], taken: dict[Track, FoundFace]
    ) -> dict[Track, FoundFace]:
        """Pairs by their embeddings, the most alike first."""
        tracks = [track for track in self.tracks if track not in taken]
        pairs = [(track.likeness(face), track, face) for face in faces for track in tracks]
        chosen: dict[Track, FoundFace] = {}
        for likeness, track, face in sorted(pairs, key=lambda pair: -pair[0]):
            if likeness >= 0 and track not in chosen and face not in chosen.values():
                chosen[track] = face
                track.learn(face)
        return chosen
