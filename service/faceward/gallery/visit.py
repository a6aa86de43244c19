"""One decision from the frames of one visit to a door."""

from dataclasses import replace

from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Decision, Scores, Verdict
from faceward.scoring.values import Probe

VISIT_FRAMES = 16


class Visit:
    """Fuses frames by Simes's rule, so that all of them together are one try.

    Of n frames, any m that name the same person are enough if each passes at m / n of the stranger
    rate: one very good frame, or many fair ones. That holds the rate whether the frames are
    independent or all the same. Vectors are never mixed, so two faces cannot add up to a third.
    """

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._frames = 0
        self._matches: dict[str, list[tuple[Scores, Probe]]] = {}
        self._refusal = Verdict(Decision.NO_MATCH, detail="The visit had no usable frame.")
        self._verdict: Verdict | None = None

    def add(self, probe: Probe) -> Verdict | None:
        """The verdict once the visit is decided. Later frames do not change it."""
        if self._verdict is not None:
            return self._verdict
        self._frames += 1
        verdict = self._gallery.identify(probe)
        if verdict.decision is Decision.AMBIGUOUS:
            # Further frames would be further tries at passing for the other one.
            self._verdict = verdict
            return verdict
        if verdict.decision is Decision.MATCH and verdict.scores:
            self._matches.setdefault(verdict.scores.candidate, []).append((verdict.scores, probe))
            self._refusal = Verdict(Decision.NO_MATCH, detail="Too few frames were good enough.")
        else:
            self._refusal = verdict
        self._verdict = self._match(VISIT_FRAMES)
        return self.close() if self._frames == VISIT_FRAMES else self._verdict

    def close(self) -> Verdict:
        """Decides on the frames so far."""
        self._verdict = self._verdict or self._match(self._frames) or self._refusal
        return self._verdict

    def _match(self, frames: int) -> Verdict | None:
        for person_id, matches in self._matches.items():
            matches.sort(key=lambda match: -match[0].output)
            for count, (scores, probe) in enumerate(matches, start=1):
                threshold = self._gallery.threshold_at(
                    self._gallery.rates.stranger * count / frames
                )
                if scores.output < threshold:
                    continue
                # The person may have been deleted or changed since that frame.
                if self._gallery.identify(probe).person_id == person_id:
                    return Verdict(Decision.MATCH, replace(scores, threshold=threshold))
                self._refusal = Verdict(Decision.NO_MATCH, detail="The gallery has changed.")
        return None
