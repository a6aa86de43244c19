"""What a door knows of its background, and what it takes to change that."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple, Self

from faceward.vision.view.background import LASTING_SECONDS, View
from faceward.vision.view.candidates import (
    Candidate,
    Sighting,
    after_another_visit,
    after_visit,
    keeps_still,
)
from faceward.vision.view.comparison import Comparer, Fit
from faceward.vision.view.small_frame import SmallFrame, look_alike

SCENE_SECONDS = 0.9
"""Between two scenes that are worth comparing."""

FEWEST_CELLS = 400
"""Of background, for a frame to say anything of the view."""

FIRST_SECONDS = 1.8
"""Of a still and empty scene, which give a door its first view."""

FIRST_VISITS, LATER_VISITS = 4, 5
"""Before one background, which give a door that is shown no scenes its first view, or another."""

STILL_VISITS = 9
"""In a row, which give a first view although the face has hardly moved."""

MOVING_VISITS = 10
"""After so many without a view, the camera is taken to move."""

TRIAL_SECONDS = 600
"""Until a view has been seen for so long it may be dropped. A later one makes nothing easier."""

VISITED_SECONDS = 30 * 60
"""Over which visits alone must show another background, since nothing is seen between them."""

LAPSE_SECONDS = 5 * 24 * 3600
"""A door that has had visits for so long, and seen neither its view nor another, has none."""

_CHANGED_SECONDS, _CHANGED_VISITS = 10, 3
_LONGEST_REST = 24 * 3600  # in seconds, of a camera that moves
_LONGEST_STEP = 30  # in seconds, that one sighting stands for
_MOST_VIEWS, _MOST_CANDIDATES = 6, 3
_OTHER_LIGHT = 0.7  # a gain beyond which a background is kept once more
_ALL_CELLS = 0.9  # as many as agree with a view when nothing has changed
_FAR_FACE = 1 / 16  # of the frame's width
_FACE_MOVED = 0.15  # in widths of the face


class ViewState(Enum):
    LEARNING = auto()
    KNOWN = auto()
    CHANGED = auto()
    MOVING = auto()


class Match(NamedTuple):
    view: View
    fit: Fit


@dataclass(frozen=True, slots=True)
class DoorViews:
    """One view for each light that the door has met, and most recently seen first.

    A first view comes quickly. After that, any other background may be an attacker's, and must
    stay for minutes in which the door sees no view of its own.
    """

    views: tuple[View, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    last_time: float = 0
    last_glance: tuple[int, ...] = ()  # at the last visit of a door without a view
    # Since a view was last seen:
    missed_since: float | None = None
    missed_seconds: float = 0
    missed_visits: int = 0
    let_in: int = 0  # of those visits, while the door has had no view
    elsewhere: tuple[float, ...] = ()  # the times of a few in a row that looked plainly live
    moves: bool = False  # An operator has said so.

    @property
    def state(self) -> ViewState:
        if self.is_new:
            is_moving = self.moves or self.missed_visits >= MOVING_VISITS
            return ViewState.MOVING if is_moving else ViewState.LEARNING
        if self.missed_seconds >= _CHANGED_SECONDS or self.missed_visits >= _CHANGED_VISITS:
            return ViewState.CHANGED
        return ViewState.KNOWN

    @property
    def is_new(self) -> bool:
        return not self.views

    @property
    def is_provisional(self) -> bool:
        return bool(self.views) and all(view.is_provisional for view in self.views)

    @property
    def awaits_view(self) -> bool:
        """Whether it has none, and nothing says yet that its camera moves."""
        return self.is_new and not self.moves and self.missed_seconds < LASTING_SECONDS

    @property
    def is_settled(self) -> bool:
        return self.moves or not (self.is_new or self.missed_seconds or self.missed_visits)

    def given(self, frame: SmallFrame) -> Self:
        """With this view in place of those that it has with colour, or of those without."""
        kept = (v for v in self.views if v.is_grey != frame.is_grey and not v.trial_seconds)
        return type(self)((View.of(frame).settled(), *kept)[:_MOST_VIEWS], last_time=self.last_time)

    def match(self, comparer: Comparer) -> Match | None:
        """The view that the frame is most like. None if the door has none."""
        has_colour = not all(view.is_grey for view in self.views)
        matches = []
        for view in self.views:
            if comparer.is_grey or not (view.is_grey and has_colour):
                matches.append(match := Match(view, view.fit(comparer)))
                if _rank(match, comparer) > 0.6:
                    return match
        return max(matches, key=lambda match: _rank(match, comparer), default=None)

    def after(self, sighting: Sighting) -> Self:
        if self.moves or (self.is_new and sighting.frame.is_blank):
            return self
        door = self if sighting.passed_networks else replace(self, elsewhere=())
        if not sighting.may_be_live:
            return door
        if not (self.is_new and sighting.frame.face):
            return door._after(sighting)
        glance = sighting.frame.glance()
        if glance == self.last_glance:  # One file that is sent again says nothing of a camera.
            return self
        door = replace(self, last_glance=glance, let_in=self.let_in + sighting.is_let_in)
        if self.state is ViewState.MOVING and not look_alike(glance, self.last_glance):
            # This spares a moving camera's calls the comparisons.
            return replace(door, candidates=tuple(after_another_visit(self.candidates)))
        return door._after(sighting)

    def _after(self, sighting: Sighting) -> Self:
        frame = sighting.frame
        if frame.background().sum() < FEWEST_CELLS:
            return self
        elapsed = sighting.time - self.last_time if sighting.seconds is None else sighting.seconds
        seconds, comparer = min(max(elapsed, 0), _LONGEST_STEP), Comparer(frame)
        door, match = replace(self, last_time=sighting.time), self.match(comparer)
        if match and (match.fit.margin if frame.face else match.fit.far_margin) >= 0:
            return door._having_seen(match, sighting, seconds)
        if not match or match.fit.far_margin < 0:
            door = door._having_missed(sighting, seconds)
        door = door._with_candidate(sighting, comparer, seconds)
        if frame.face and door._has_begun_to_move(sighting.time):
            return replace(door, views=(), missed_visits=MOVING_VISITS, elsewhere=())
        return door

    def _having_seen(self, match: Match, sighting: Sighting, seconds: float) -> Self:
        (view, fit), frame = match, sighting.frame
        # What was on trial when an older view came back was only held in front of the camera.
        rest = [v for v in self.views if v is not view and (v.is_trusted or not view.is_trusted)]
        trial = max(view.trial_seconds - seconds, 0)
        is_provisional = bool(view.is_provisional and trial and frame.face)
        view = replace(view, trial_seconds=trial, is_provisional=is_provisional)
        if sighting.passed_clearly and _is_in_other_light(match, frame.is_grey):
            view, rest = view.relit(frame, fit), [view, *rest]
        elif sighting.passed_clearly and (seconds >= SCENE_SECONDS or _adds_to(match, frame)):
            view = view.after(frame, fit, seconds)
        # Darkness says nothing against a background that is seen only while a lamp is on.
        candidates = self.candidates if view.is_dark else ()
        return type(self)((view, *rest)[:_MOST_VIEWS], candidates, self.last_time)

    def _having_missed(self, sighting: Sighting, seconds: float) -> Self:
        since = sighting.time if self.missed_since is None else self.missed_since
        if not sighting.frame.face:
            return replace(self, missed_seconds=self.missed_seconds + seconds)
        door = replace(self, missed_since=since, missed_visits=self.missed_visits + 1)
        if self.is_provisional and sighting.is_let_in and sighting.outscored_screens:
            return replace(door, elsewhere=(*self.elsewhere[: LATER_VISITS - 1], sighting.time))
        return door

    def _has_begun_to_move(self, now: float) -> bool:
        """A good screen looks like a phone that has moved, so a view goes slowly."""
        if self.is_new or self.missed_since is None:
            return False
        if self.missed_visits >= MOVING_VISITS and now - self.missed_since >= LAPSE_SECONDS:
            return True
        return (
            len(self.elsewhere) >= LATER_VISITS
            and self.elsewhere[-1] - self.elsewhere[0] >= TRIAL_SECONDS
            and all(each.visits < _CHANGED_VISITS for each in self.candidates)
        )

    def _with_candidate(self, sighting: Sighting, comparer: Comparer, seconds: float) -> Self:
        frame, rest = sighting.frame, list(self.candidates)
        if not self.is_new and not sighting.passed_networks:
            return self
        if frame.is_blank and not View.of(frame).is_dark:
            return self  # A lost signal would become a view that any plain background fits.
        candidate = fit = None
        for each in rest:
            if fit := self._continuing(each, frame, comparer):
                rest.remove(each)
                candidate = replace(each, view=each.view.after(frame, fit, seconds))
                if not frame.face and not self._may_be_a_picture(frame):
                    candidate = replace(candidate, seconds=each.seconds + seconds)
                break
        candidate = candidate or Candidate(View.of(frame), sighting.time)
        if frame.face:
            candidate = after_visit(candidate, sighting, fit, self.state is ViewState.LEARNING)
            rest = after_another_visit(rest)
        else:
            rest = [replace(each, seconds=0) for each in rest if each.visits]
        if self._is_ready(candidate, sighting.time):
            return self._adopting(candidate.view, by_visit=bool(frame.face))
        rest.sort(key=lambda each: -each.visits)
        return replace(self, candidates=(candidate, *rest)[:_MOST_CANDIDATES])

    def _continuing(
        self, candidate: Candidate, frame: SmallFrame, comparer: Comparer
    ) -> Fit | None:
        """The fit, if the frame shows this background. Only a first one may have shifted."""
        if candidate.view.is_grey != frame.is_grey:
            return None
        fit = candidate.view.fit(comparer)
        is_first = self.is_new and frame.face and fit.cells >= 0.65 and fit.edges >= 0.3
        return fit if is_first or keeps_still(fit) else None

    def _may_be_a_picture(self, scene: SmallFrame) -> bool:
        return self.is_new and any(face.width > _FAR_FACE for face in scene.others)

    def _is_ready(self, candidate: Candidate, now: float) -> bool:
        state, age = self.state, now - candidate.since
        visits = FIRST_VISITS if state is ViewState.LEARNING else LATER_VISITS
        # A camera that moves is sooner or later in one place for a few visits, by chance.
        more = math.log2(max((self.let_in - candidate.visits) / FIRST_VISITS, 1))
        by_visits = candidate.is_vouched_for and (
            (candidate.way >= _FACE_MOVED and candidate.visits >= visits + more)
            or (candidate.still_visits >= STILL_VISITS + more and self.is_new)
        )
        if not self.is_new:
            is_proven = not all(view.trial_seconds for view in self.views)
            enough = VISITED_SECONDS if is_proven else LASTING_SECONDS
            return candidate.seconds >= LASTING_SECONDS or (by_visits and age >= enough)
        if state is ViewState.MOVING and self.missed_since is not None:
            # A phone that has moved for weeks is not fixed because it lies on a table for a while.
            moved_for = candidate.since - self.missed_since
            if moved_for > TRIAL_SECONDS and age < min(moved_for, _LONGEST_REST):
                return False
        return by_visits or (candidate.seconds >= FIRST_SECONDS and not candidate.view.is_dark)

    def _adopting(self, view: View, *, by_visit: bool) -> Self:
        """One is on trial at a time, so that no row of screens can push the door's own out."""
        view = replace(view.settled(), trial_seconds=TRIAL_SECONDS, is_first=self.is_new)
        view = replace(view, is_provisional=by_visit and (self.is_new or self.is_provisional))
        # Darkness says nothing against a first view.
        kept = [v for v in self.views if (v.is_trusted if view.is_dark else not v.trial_seconds)]
        return type(self)((view, *kept)[:_MOST_VIEWS], last_time=self.last_time)


def _is_in_other_light(match: Match, is_grey: bool) -> bool:
    return match.view.is_grey != is_grey or abs(match.fit.gain) > _OTHER_LIGHT


def _adds_to(match: Match, frame: SmallFrame) -> bool:
    """Most frames of a busy door do not, and following one takes four times as long as a check."""
    unknown = frame.background() & ~match.view.known
    return match.fit.cells < _ALL_CELLS or bool(unknown.mean() > 0.01)


def _rank(match: Match, comparer: Comparer) -> float:
    fit = match.fit
    share = min(fit.far, fit.near) if comparer.has_face else fit.far
    return share * (0.6 if _is_in_other_light(match, comparer.is_grey) else 1)
