"""What a door is shown, and the evidence that a background in it is its camera's own."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from faceward.vision.view.background import View
from faceward.vision.view.comparison import Fit
from faceward.vision.view.small_frame import COLUMNS, ROWS, Area, SmallFrame

STILL_CELLS = 0.85
"""The share of a fixed camera's background that stays the same from one second to the next."""


class Sighting(NamedTuple):
    """A scene, or with a face in its frame a visit."""

    frame: SmallFrame
    time: float  # since the epoch
    seconds: float | None = None  # since the last scene, if the camera's clock says so
    # Of a visit:
    is_known: bool = True  # whether the face is that of someone who may enter
    may_be_live: bool = True  # the networks do not plainly reject it
    passed_networks: bool = True  # at the lowest threshold that a door can have
    passed_threshold: bool = True  # this door's own
    outscored_screens: bool = True  # by the networks, nearly all of them
    passed_clearly: bool = True  # the whole check

    @property
    def is_let_in(self) -> bool:
        """By a door without a view."""
        return self.is_known and self.passed_networks and self.passed_threshold


@dataclass(frozen=True, slots=True)
class Candidate:
    """A background that has been seen, and may become a view."""

    view: View
    since: float
    seconds: float = 0  # of scenes
    visits: float = 0  # less a half for each that showed another
    still_visits: int = 0  # in a row, in which it did not shift
    first_face: Area | None = None
    # How far the face has moved against it. A photo in the hand moves as a whole.
    way: float = 0  # in widths of the face
    is_vouched_for: bool = False  # by someone whom a door without a view would let in


def keeps_still(fit: Fit) -> bool:
    """No hand holds a screen so still for long."""
    return fit.shift == (0, 0) and fit.cells >= 0.7 and fit.edges >= 0.6


def after_another_visit(candidates: Iterable[Candidate]) -> list[Candidate]:
    kept = (each for each in candidates if each.visits > 0.5)
    return [replace(each, visits=each.visits - 0.5, still_visits=0) for each in kept]


def after_visit(
    candidate: Candidate, visit: Sighting, fit: Fit | None, is_lenient: bool
) -> Candidate:
    """A door's first visits need less evidence, since it is weaker until they give it a view."""
    face = visit.frame.face
    assert face
    first, way, is_still = candidate.first_face or face, 0.0, False
    if fit:
        moved = complex(fit.shift[1] / COLUMNS, fit.shift[0] / ROWS)
        way = abs(face.centre - moved - first.centre) / first.width
        # A photo that is tilted or brought nearer moves its face too, but its background changes.
        way -= 0 if is_lenient else 1 - fit.cells
        is_still = keeps_still(fit) and (is_lenient or fit.cells >= STILL_CELLS)
    return replace(
        candidate,
        visits=candidate.visits + 1,
        still_visits=candidate.still_visits + 1 if is_still else 1,
        first_face=first,
        way=max(candidate.way, way),
        is_vouched_for=candidate.is_vouched_for or visit.is_let_in,
    )
