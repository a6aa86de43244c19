"""A door's liveness threshold, which rises to the scores that its camera gives live people."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

FLOOR = 0.0
"""A new door's threshold: even odds. No door's falls below it."""

PLAIN_ATTACK = -4.0
"""Hardly any live face scores less, on any camera."""

FEWEST_VISITS = 5

_VISITS_KEPT = 60
_OWN_VISITS = 20  # of one person, among those
# The highest estimate is kept, so later ones, of which there are many, must lie lower.
_SPREADS_BELOW, _SPREADS_AT_LENGTH, _EARLY_VISITS = 1.6, 2.6, 20
_SPREADS_WITHOUT_VIEW = 4.0  # at length, where no fall would undo an estimate that is too high
_QUARTILES_APART = 2 * statistics.NormalDist().inv_cdf(0.75)
_USUAL_SPREAD = 1.35  # the standard deviation of a camera's live scores, until its own is known
_USUAL_WEIGHT = 4  # in people
_DOUBTFUL_VISITS = 10  # So few cost a point, and half as many four.
_HIGH_THRESHOLD = 6.5

_SPELL_SECONDS = 15 * 60
_SPELLS_KEPT, _SPELLS_TO_FALL = 8, 4


class Try(NamedTuple):
    """A checked visit in which the face was that of someone who may enter."""

    person: str
    score: float
    passed: bool
    time: float = 0


@dataclass(frozen=True, slots=True)
class DoorCalibration:
    """What a door remembers. `after` gives the next state.

    Any try may be an attack, also one that passes. So a try that passes can only raise the
    threshold, and a run of refused ones counts as one. It falls when the door has refused people
    narrowly again and again, for most of an hour, before its own view and with no plain attack
    among them. Without a view, nothing tells such people from a patient attacker.
    """

    threshold: float = FLOOR
    live: tuple[Try, ...] = ()  # oldest first
    spells: tuple[Try, ...] = ()  # the first try of each quarter of an hour

    @property
    def people(self) -> int:
        return len({each.person for each in self.live})

    @property
    def is_calibrated(self) -> bool:
        return sum(each.passed for each in self.live) >= FEWEST_VISITS

    def after(self, new: Try, *, shows_view: bool = False) -> "DoorCalibration":
        if new.score < FLOOR:  # No threshold would let it in.
            return replace(self, spells=()) if new.score < PLAIN_ATTACK else self
        spells = _with_spell(self.spells, new)
        live = _with_visit(self.live, new)
        if new.passed:
            spreads = _spreads_below(live, new.person, shows_view=shows_view)
            return DoorCalibration(max(self.threshold, _allowed_by(live, spreads)), live, spells)
        if not shows_view:
            return replace(self, live=live)
        refused = [each.score for each in spells if not each.passed]
        if len(refused) < _SPELLS_TO_FALL:
            return replace(self, live=live, spells=spells)
        # The scores of before would only raise it again.
        lower = statistics.median(refused) - _SPREADS_BELOW * _USUAL_SPREAD
        return DoorCalibration(min(self.threshold, max(FLOOR, lower)))


def _spreads_below(live: tuple[Try, ...], person: str, *, shows_view: bool) -> float:
    # A home of one or two never fills `live`, however many estimates it makes.
    if not shows_view and sum(each.person == person for each in live) >= _OWN_VISITS:
        return _SPREADS_WITHOUT_VIEW
    at_length = _SPREADS_AT_LENGTH if shows_view else _SPREADS_WITHOUT_VIEW
    lateness = max(len(live) - _EARLY_VISITS, 0) / (_VISITS_KEPT - _EARLY_VISITS)
    return _SPREADS_BELOW + lateness * (at_length - _SPREADS_BELOW)


def _allowed_by(live: tuple[Try, ...], spreads: float) -> float:
    """A normal quantile below the median of the scores, in which each person counts once.

    Unlike a low percentile, the median and the quartiles hardly notice a few odd scores.
    """
    if len(live) < FEWEST_VISITS:
        return FLOOR
    by_person = defaultdict(list)
    for each in live:
        by_person[each.person].append(each.score)
    people = len(by_person)
    usual = statistics.median(map(statistics.median, by_person.values()))
    low, _, high = statistics.quantiles(each.score for each in live)
    measured = (high - low) / _QUARTILES_APART
    spread = (people * measured + _USUAL_WEIGHT * _USUAL_SPREAD) / (people + _USUAL_WEIGHT)
    doubt = 1 / people + (_DOUBTFUL_VISITS / len(live)) ** 2
    estimate = max(usual - spreads * spread - doubt, FLOOR)
    # A low estimate is discounted: it stops few more fakes, and such scores swing with the light.
    return round(estimate * min(estimate / _HIGH_THRESHOLD, 1), 1)


def _with_visit(live: tuple[Try, ...], new: Try) -> tuple[Try, ...]:
    """A few people who come again and again cannot push out everyone else."""
    own = [place for place, each in enumerate(live) if each.person == new.person]
    if len(own) >= _OWN_VISITS:
        live = live[: own[0]] + live[own[0] + 1 :]
    return (*live, new)[-_VISITS_KEPT:]


def _with_spell(spells: tuple[Try, ...], new: Try) -> tuple[Try, ...]:
    if not spells or new.time - spells[-1].time >= _SPELL_SECONDS:
        return (*spells, new)[-_SPELLS_KEPT:]
    return spells
