"""One decision from the frames of one visit to a door."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from faceward.errors import Reason
from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Decision, Liveness, Scores, Verdict
from faceward.scoring.values import Probe

VISIT_FRAMES = 16
LAPSE_SECONDS = 10.0
"""A frame that is older than this can no longer match."""

# A visit is live before its end once its frames' liveness margins add up to this.
_CLEARLY_LIVE = 3.0


@dataclass(frozen=True, slots=True)
class _JudgedProbe:
    number: int
    time: float
    probe: Probe
    verdict: Verdict
    margin: float | None  # of its liveness score over the door's threshold, if it was checked

    @property
    def output(self) -> float:
        return self.verdict.scores.output if self.verdict.scores else -math.inf


class Visit:
    """Fuses the frames of one face, so that all of them together are one try.

    Identity follows Simes's rule. Of n frames, any m that name the same person are enough if each
    passes at m / n of the stranger rate: one very good frame, or many fair ones. That holds the
    rate whether the frames are independent or all the same. Vectors are never mixed, so two faces
    cannot add up to a third.

    The visit is live if its frames are on average, and only a frame that is live itself can
    match. The verdict says whose face it was even so; the caller must heed `liveness`.

    A visit ends early only if the door may be told why. The visit of a picture, or of someone who
    may not enter, runs to its end as a stranger's does.
    """

    def __init__(
        self,
        gallery: Gallery,
        may_enter: Callable[[str], bool] = lambda _: True,
        clock: Callable[[], float] = time.monotonic,
        *,
        claimed: str | None = None,
        share_of_rate: float = 1,
        may_end_early: bool = True,
    ) -> None:
        """With a `claimed` ID, the frames are verified as that person's, at the 1:1 rate."""
        self._claimed = claimed
        self._may_end_early = may_end_early
        self._share_of_rate = share_of_rate
        self._gallery = gallery
        self._may_enter = may_enter
        self._clock = clock
        self._other_beyond = gallery.guards.other_beyond
        self._frames: list[_JudgedProbe] = []
        self._has_allowed_face = False
        self._verdict: Verdict | None = None
        self.deciding_frame = 0  # counted from the first that was added

    @property
    def liveness(self) -> Liveness:
        if not (margins := self._margins):
            return Liveness.NOT_CHECKED
        # The median keeps one lucky frame from outweighing many that fail.
        live = sum(margins) >= 0 and statistics.median(margins) >= 0
        return Liveness.LIVE if live else Liveness.NOT_LIVE

    @property
    def _margins(self) -> list[float]:
        return [frame.margin for frame in self._frames if frame.margin is not None]

    def add(self, probe: Probe, margin: float | None = None) -> Verdict | None:
        """The verdict once the visit is decided. Later frames do not change it.

        `margin` is the frame's liveness score less the door's threshold, if it was checked.
        """
        if self._verdict is not None:
            return self._verdict
        verdict = self._judge(probe)
        frame = _JudgedProbe(len(self._frames), self._clock(), probe, verdict, margin)
        another_face = self._is_another_face(frame)
        self._frames.append(frame)
        if another_face:
            return self._decide(*self._several_people())
        if len(self._frames) == VISIT_FRAMES:
            return self.close()
        self._has_allowed_face |= self._is_allowed(verdict)
        if self._may_end_early and self._is_clearly_live() and self._has_allowed_face:
            frame, verdict = self._fused(VISIT_FRAMES)
            if self._is_allowed(verdict):
                return self._decide(*self._confirmed(frame, verdict))
        return None

    def close(self) -> Verdict:
        """Decides on the frames so far."""
        if self._verdict is not None:
            return self._verdict
        if not self._frames:
            return Verdict(Decision.NO_MATCH, detail="The visit had no usable frame.")
        return self._decide(*self._confirmed(*self._fused(len(self._frames))))

    def _judge(self, probe: Probe) -> Verdict:
        if self._claimed is None:
            return self._gallery.identify(probe)
        return self._gallery.verify(self._claimed, probe)

    def _threshold(self, share_of_frames: float) -> float:
        gallery, share = self._gallery, share_of_frames * self._share_of_rate
        if self._claimed is None:
            return gallery.threshold_at(share * gallery.rates.stranger)
        return gallery.verify_threshold_at(share * gallery.rates.verify)

    def _decide(self, frame: _JudgedProbe, verdict: Verdict) -> Verdict:
        self.deciding_frame, self._verdict = frame.number, verdict
        return verdict

    def _is_clearly_live(self) -> bool:
        margins = self._margins
        return not margins or (sum(margins) >= _CLEARLY_LIVE and self.liveness is Liveness.LIVE)

    def _is_allowed(self, verdict: Verdict) -> bool:
        """Whether it recognises someone who may enter. It takes as long for a stranger."""
        may_enter = self._may_enter(verdict.scores.candidate if verdict.scores else "")
        return may_enter and verdict.decision is not Decision.NO_MATCH

    def _fused(self, tries: int) -> tuple[_JudgedProbe, Verdict]:
        """The verdict if the visit had this many frames in all, and the frame that it rests on."""
        for frame in self._frames:
            # Further frames would be further tries at passing for the other one.
            if frame.verdict.decision is Decision.AMBIGUOUS:
                return frame, frame.verdict
        oldest, is_live = self._clock() - LAPSE_SECONDS, self.liveness is Liveness.LIVE
        frames = [
            frame
            for frame in self._frames
            if frame.time >= oldest and not (is_live and (frame.margin or 0) < 0)
        ]
        if not frames:
            detail = f"The visit's frames are more than {LAPSE_SECONDS:g} seconds old."
            return self._frames[-1], Verdict(Decision.NO_MATCH, detail=detail)
        frames.sort(key=lambda frame: -frame.output)
        best = frames[0]
        # All of them, whoever it is, so that the time taken tells nothing.
        bars = [self._threshold((i + 1) / tries) for i in range(len(frames))]
        if best.verdict.decision is not Decision.MATCH or best.verdict.scores is None:
            return best, best.verdict
        own = (frame for frame in frames if frame.verdict.person_id == best.verdict.person_id)
        for frame, bar in zip(own, bars, strict=False):
            if frame.output >= bar:
                return best, Verdict(Decision.MATCH, replace(best.verdict.scores, threshold=bar))
        scores = replace(best.verdict.scores, threshold=bars[0])
        return best, Verdict(Decision.NO_MATCH, scores, detail="Too few frames were good enough.")

    def _confirmed(self, frame: _JudgedProbe, verdict: Verdict) -> tuple[_JudgedProbe, Verdict]:
        """The last checks of a match. Every verdict pays for the search, so that all take alike."""
        now = self._judge(frame.probe)
        would_open = self.liveness is not Liveness.NOT_LIVE and self._is_allowed(verdict)
        if verdict.decision is not Decision.MATCH:
            return frame, verdict
        if now.person_id != verdict.person_id:  # deleted or changed since that frame
            return frame, Verdict(Decision.NO_MATCH, detail="The gallery has changed.")
        others = map(self._searched, self._frames)
        if would_open and any(_is_someone_else(other, frame) for other in others):
            return self._several_people()
        return frame, verdict

    def _searched(self, frame: _JudgedProbe) -> _JudgedProbe:
        """Where no distance tells two faces apart, a frame that failed Verify is searched for.

        That can only refuse the visit.
        """
        if self._claimed is None or frame.verdict.person_id or math.isfinite(self._other_beyond):
            return frame
        return replace(frame, verdict=self._gallery.identify(frame.probe))

    def _is_another_face(self, new: _JudgedProbe) -> bool:
        """Whether it is as far from most earlier frames as only two people's photos are."""
        distances = [_distance(new, earlier) for earlier in self._frames]
        return bool(distances) and statistics.median(distances) > self._other_beyond

    def _several_people(self) -> tuple[_JudgedProbe, Verdict]:
        """With the scores of the person who was recognised, if anyone was, and the other face."""
        scores: Scores | None = None
        frame = self._frames[-1]
        if matches := [each for each in self._frames if each.verdict.person_id]:
            match = max(matches, key=lambda each: each.output)
            scores = match.verdict.scores
            frame = max(self._frames, key=lambda each: _distance(each, match))
        detail = "The visit's frames show more than one face: one person at a time."
        return frame, Verdict(Decision.UNUSABLE, scores, Reason.SEVERAL_PEOPLE, detail)


def _distance(one: _JudgedProbe, other: _JudgedProbe) -> float:
    offset = one.probe.vector - other.probe.vector
    return math.sqrt(np.dot(offset, offset))


def _is_someone_else(frame: _JudgedProbe, match: _JudgedProbe) -> bool:
    """Whether a frame matches another person, or looks more like one than like the match.

    This needs no fixed distance, so it also holds in the spaces that have none.
    """
    scores = frame.verdict.scores
    if scores is None or scores.candidate == match.verdict.person_id:
        return False
    return bool(frame.verdict.person_id) or scores.distance < _distance(frame, match)
