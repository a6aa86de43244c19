"""One decision from the frames of one visit to a door."""

from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Decision, Probe, Verdict

VISIT_FRAMES = 8


class Visit:
    """Shares the collection's stranger rate out among a bounded number of frames."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._frames = 0
        self._latest = Verdict(Decision.NO_MATCH, detail="The visit had no usable frame.")
        self._decided = False

    def add(self, probe: Probe) -> Verdict | None:
        """The verdict once the visit is decided. Later frames do not change it."""
        if not self._decided:
            self._frames += 1
            rate = self._gallery.rates.stranger / VISIT_FRAMES
            self._latest = self._gallery.identify_at(probe, rate)
            self._decided = self._latest.decision is Decision.MATCH or self._frames == VISIT_FRAMES
        return self._latest if self._decided else None

    def close(self) -> Verdict:
        self._decided = True
        return self._latest
