"""A door's liveness check: the networks, its view and its thresholds together."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from faceward.process import timing
from faceward.vision.capture import Scene
from faceward.vision.detector import SURE_SCORE
from faceward.vision.liveness import LivenessNetworks
from faceward.vision.liveness_calibration import FLOOR, PLAIN_ATTACK, DoorCalibration, Try
from faceward.vision.view.background import View
from faceward.vision.view.candidates import STILL_CELLS, Sighting
from faceward.vision.view.comparison import Comparer, Fit
from faceward.vision.view.door_views import DoorViews
from faceward.vision.view.small_frame import COLUMNS, ROWS, Area, Grid, SmallFrame

NIGHT_OFFSET = 4.5
"""What the networks, which were made for colour, take off a live face's score without it."""

_NIGHT_BELOW_DAY = 2.0  # On most cameras, live scores are lower still.
_MOST_FROM_NETWORKS = 3.0  # that can make up for a background that is in doubt
_SECOND_LOOK = (-6.0, 2.5)  # between these scores
_MOSTLY_VIEW = 0.6
_SECOND_LOOK_COST = 0.75  # since it is also a second chance
# What a face must pass by for the door to learn from it. With neither a view nor a few people's
# scores to go by, that is about the most that a screen scores.
_CLEAR_MARGIN, _CLEAR_WITHOUT_VIEW, _CLEAR_WITHOUT_EITHER = 1.5, 3.0, 6.5
_FEW_PEOPLE = 3
_BEYOND_DOUBT = 7.5  # a score that outweighs a provisional view, or a background that moved


@dataclass(frozen=True, slots=True)
class Check:
    """Of one face in one frame."""

    frame: SmallFrame
    score: float  # by the networks
    threshold: float
    view_margin: float | None = None  # None without a view
    clear_margin: float = _CLEAR_WITHOUT_EITHER
    lacks_colour: bool = False  # The frame is grey, and the door has no view to make up for that.
    is_view_provisional: bool = False
    awaits_view: bool = False  # It is of a fixed camera, whose door has no view yet.
    is_view_first: bool = False  # The door took it with neither an alert nor an operator.
    # If it lacks colour, the score that is enough to vouch for a view, though not to pass.
    vouches_from: float = math.inf

    @classmethod
    def of_visit(cls, checks: Sequence[Self]) -> Self:
        """The last frame, with the mean score and no more of the view than most frames showed."""
        last, score = checks[-1], statistics.fmean(each.score for each in checks)
        if is_hand_held(checks):
            return replace(last, score=2 * PLAIN_ATTACK)
        if last.view_margin is None:
            return replace(last, score=score)
        usual = statistics.median_low(c.view_margin for c in checks if c.view_margin is not None)
        return replace(last, score=score, view_margin=min(usual, last.view_margin))

    @property
    def margin(self) -> float:
        """The face is live from 0 upwards. A view can only take away from the networks' margin."""
        margin = self.score - self.threshold
        if self.view_margin is None:
            return margin
        with_view = min(margin + min(self.view_margin, 0), _MOST_FROM_NETWORKS + self.view_margin)
        return max(with_view, self.sure_margin) if self.is_view_provisional else with_view

    @property
    def sure_margin(self) -> float:
        """From 0 upwards the networks leave no doubt, even without the offset for night."""
        offset = NIGHT_OFFSET if self.frame.is_grey else 0
        return self.score - max(_BEYOND_DOUBT + offset, self.threshold)

    @property
    def is_clear(self) -> bool:
        """Whether it passed so well that it may join its person's photos."""
        return self.margin >= self.clear_margin

    def sighting(self, time: float, *, is_known: bool) -> Sighting:
        return Sighting(
            self.frame,
            time,
            is_known=is_known,
            may_be_live=self.score >= PLAIN_ATTACK,
            passed_networks=self.score >= FLOOR,
            passed_threshold=self.score >= min(self.threshold, self.vouches_from),
            outscored_screens=self.score >= _CLEAR_WITHOUT_EITHER and not self.frame.is_grey,
            passed_clearly=self.margin >= _CLEAR_MARGIN,
        )

    def try_of(self, person: str, time: float, *, passed: bool) -> "DoorTry":
        hides_view = not passed and (self.view_margin or 0) < 0
        score = 2 * PLAIN_ATTACK if hides_view else self.score
        shows_view = self.view_margin is not None and self.view_margin >= 0
        made = Try(person, score, passed, time)
        return DoorTry(made, self.frame.is_grey, shows_view, self.is_view_first)


def is_hand_held(checks: Sequence[Check]) -> bool:
    """Whether a visit to a fixed camera without a view fails to show a background that keeps still.

    That of a picture in the hand moves with its face.
    """
    if not any(each.awaits_view for each in checks):
        return False
    if statistics.fmean(each.sure_margin for each in checks) >= 0:
        return False
    first = View.of(checks[0].frame)
    fits = [first.fit(Comparer(each.frame)) for each in checks[1:]]
    return not fits or any(fit.cells < STILL_CELLS for fit in fits)


class DoorTry(NamedTuple):
    made: Try
    at_night: bool
    shows_view: bool = False
    is_view_first: bool = False


class CutOut(NamedTuple):
    """Of a photo that is only a part of the camera's frame."""

    whole: SmallFrame  # with the other faces in it
    area: Area


@dataclass(frozen=True, slots=True)
class DoorLiveness:
    """All that a door has learnt. `after` gives the next state."""

    views: DoorViews = field(default_factory=DoorViews)
    by_day: DoorCalibration = field(default_factory=DoorCalibration)
    own_night: DoorCalibration | None = None  # None before the first grey visit
    # Until somebody has, a first view may be that of the very screen which the door refuses.
    has_passed_before_view: bool = False

    @property
    def by_night(self) -> DoorCalibration:
        """It starts from the day's, so that night is no easy way in at a strict door."""
        start = max(self.by_day.threshold - _NIGHT_BELOW_DAY, FLOOR)
        return self.own_night or DoorCalibration(start)

    def after(self, step: Sighting | DoorTry) -> Self:
        if isinstance(step, Sighting):
            views = self.views.after(step)
            has_passed = self.has_passed_before_view and not views.is_new
            return replace(self, views=views, has_passed_before_view=has_passed)
        has_passed = self.has_passed_before_view or (step.shows_view and step.made.passed)
        door = replace(self, has_passed_before_view=has_passed)
        shows_view = step.shows_view and (has_passed or not step.is_view_first)
        if step.at_night:
            return replace(door, own_night=self.by_night.after(step.made, shows_view=shows_view))
        day, night = self.by_day.after(step.made, shows_view=shows_view), self.own_night
        if night and not night.is_calibrated and day.threshold > self.by_day.threshold:
            # Else one grey try at a new door would hold the night's threshold at the floor.
            night = replace(night, threshold=max(night.threshold, day.threshold - _NIGHT_BELOW_DAY))
        return replace(door, by_day=day, own_night=night)

    def calibration_for(self, frame: SmallFrame) -> DoorCalibration:
        return self.by_night if frame.is_grey else self.by_day

    def check(
        self, networks: LivenessNetworks, scene: Scene, cut_out: CutOut | None = None
    ) -> Check:
        with timing.stage("liveness"):
            frame, score = small_frame(scene, cut_out), networks.score(scene)
            match = self.views.match(Comparer(frame)) if self.views.views else None
            is_trusted = bool(match and match.view.is_trusted)
            calibration = self.calibration_for(frame)
            threshold = calibration.threshold
            offset = NIGHT_OFFSET if frame.is_grey else 0
            if match and is_trusted and _needs_second_look(score + offset, threshold, match.fit):
                # A patterned wall or a coloured lamp sways the networks more than the face does.
                second = networks.score(scene, _in_scene(match.fit, scene, cut_out))
                score = (score + 2 * second) / 3 - _SECOND_LOOK_COST
        lacks_colour = frame.is_grey and not (
            match and is_trusted and (match.view.is_grey or match.fit.far_margin >= 0)
        )
        vouches_from = math.inf
        if lacks_colour:  # Else a grey picture would be an easier way in than a coloured one.
            # The view that ends this must stay in reach. A first one comes with no alert, so it
            # takes a face that would pass before it.
            vouches_from = threshold if self.views.is_new else FLOOR
            threshold = max(threshold, FLOOR + NIGHT_OFFSET)
        view_margin = match.fit.margin if match else None
        clear = _CLEAR_WITHOUT_VIEW if calibration.people >= _FEW_PEOPLE else _CLEAR_WITHOUT_EITHER
        is_provisional = self.views.is_provisional
        return Check(
            frame,
            score + offset,
            threshold,
            view_margin,
            _CLEAR_MARGIN if is_trusted and not is_provisional else clear,
            lacks_colour,
            is_provisional,
            awaits_view=cut_out is not None and self.views.awaits_view,
            is_view_first=bool(match and match.view.is_first),
            vouches_from=vouches_from,
        )


def _needs_second_look(score: float, threshold: float, fit: Fit) -> bool:
    """A narrow pass gets one too, unless a hat or the like would be left on a patch of paint."""
    lowest, highest = _SECOND_LOOK
    enough = max(highest, threshold) if fit.near >= _MOSTLY_VIEW else threshold
    return lowest < score < enough and fit.margin > -_MOST_FROM_NETWORKS


def small_frame(scene: Scene, cut_out: CutOut | None = None) -> SmallFrame:
    face = scene.area_of(scene.face)
    others = [scene.area_of(each) for each in scene.others if each.score >= SURE_SCORE]
    if cut_out is None:
        return SmallFrame.of(scene.as_sent(), face, others, scene.turns)
    others = [*cut_out.whole.others, *(each.within(cut_out.area) for each in others)]
    face = face.within(cut_out.area)
    return replace(cut_out.whole, face=face, others=tuple(others), turns=scene.turns)


def _in_scene(fit: Fit, scene: Scene, cut_out: CutOut | None) -> Grid:
    """How well each part of the scene's picture agrees with the view."""
    area, steps = cut_out.area if cut_out else Area(), (np.arange(COLUMNS) + 0.5) / COLUMNS
    rows = ((area.top + steps * area.height) * ROWS).astype(int)
    columns = ((area.left + steps * area.width) * COLUMNS).astype(int)
    agreement = fit.agreement.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
    return np.rot90(agreement, scene.turns)
