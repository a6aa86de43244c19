"""A door's liveness threshold, which follows the scores that its camera gives live people."""

import math
import statistics
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

FLOOR = 0.0
"""A new door's threshold: even odds. No door's falls below it."""

REFUSED_SHARE = 0.02
"""The share of live frames that a calibrated door aims to refuse."""

FEWEST_PEOPLE = 5
"""It takes so many different people to move a threshold, up or down."""

_VISITS_KEPT = 40
_NORMAL = statistics.NormalDist()
_SPREADS_BELOW = -_NORMAL.inv_cdf(REFUSED_SHARE)
_QUARTILES_APART = 2 * _NORMAL.inv_cdf(0.75)
_USUAL_SPREAD = 1.35  # the standard deviation of a camera's live scores, until its own is known

_TRIES_KEPT = 30
_FEW_BELOW_FLOOR = 1 / 8  # of the refused tries


class Try(NamedTuple):
    """A checked visit in which the face was that of someone who may enter."""

    person: str
    score: float
    passed: bool


@dataclass(frozen=True)
class DoorCalibration:
    """What a door remembers. `after` gives the next state, and the threshold follows from it.

    The threshold lies a normal quantile below the median of the live scores, and each person has
    one score in that. Unlike a low percentile, the median and the quartiles hardly notice that
    the refused scores are missing, so the threshold does not ratchet upward. Refused scores may
    be attacks, and are believed only when the door refuses half of its people.
    """

    live: tuple[Try, ...] = ()  # oldest first
    latest: tuple[Try, ...] = ()  # refused ones too
    spread: float = _USUAL_SPREAD

    @cached_property
    def _scores(self) -> list[float]:
        return _last_of_each_person(self.live)

    @property
    def people(self) -> int:
        return len(self._scores)

    @cached_property
    def threshold(self) -> float:
        if self.people < FEWEST_PEOPLE:
            return FLOOR
        doubt = math.sqrt(1 + math.pi / 2 / self.people)  # the median is itself uncertain
        return max(FLOOR, statistics.median(self._scores) - _SPREADS_BELOW * self.spread * doubt)

    def after(self, new: Try) -> "DoorCalibration":
        latest = _with(self.latest, new, _TRIES_KEPT, _TRIES_KEPT // FEWEST_PEOPLE, _TRIES_KEPT)
        if new.passed:
            following = self._with_live(new, latest)
            # Among attacks, a low score that passed may well be one of them.
            if following.threshold >= self.threshold or not _under_attack(latest):
                return following
        elif _light_has_changed(latest):
            believed = tuple(each for each in latest if each.score >= FLOOR)
            return DoorCalibration(believed, (), self.spread)
        return DoorCalibration(self.live, latest, self.spread)

    def _with_live(self, new: Try, latest: tuple[Try, ...]) -> "DoorCalibration":
        others = FEWEST_PEOPLE - 1
        live, spread = _with(self.live, new, _VISITS_KEPT, 1, others), self.spread
        scores = _last_of_each_person(live)
        is_repeat = any(each.person == new.person for each in self.live[-others:])
        if len(scores) >= FEWEST_PEOPLE and not is_repeat:
            # A few people's quartiles jump about, so the spread follows them slowly.
            low, _, high = statistics.quantiles(scores)
            spread += ((high - low) / _QUARTILES_APART - spread) / _VISITS_KEPT
        return DoorCalibration(live, latest, spread)


def _last_of_each_person(tries: tuple[Try, ...]) -> list[float]:
    return list({each.person: each.score for each in tries}.values())


def _under_attack(latest: tuple[Try, ...]) -> bool:
    """Whether half of the last six tries were refused, and a recent one was a clear attack."""
    refused = sum(not each.passed for each in latest[-6:])
    return refused >= 3 and any(each.score < FLOOR for each in latest[-_TRIES_KEPT // 2 :])


def _light_has_changed(latest: tuple[Try, ...]) -> bool:
    """Whether half of the latest tries were refused, and few of those were clear attacks."""
    refused = [each for each in latest if not each.passed]
    return (
        2 * len(refused) >= _TRIES_KEPT
        and len({each.person for each in refused}) >= FEWEST_PEOPLE
        and sum(each.score < FLOOR for each in refused) <= _FEW_BELOW_FLOOR * len(refused)
    )


def _with(tries: tuple[Try, ...], new: Try, kept: int, own: int, among: int) -> tuple[Try, ...]:
    """The last `kept` tries, once the new one has joined them.

    If its person has `own` of the last `among` already, it replaces the oldest of those. So a few
    people who try again and again cannot push out everyone else.
    """
    start = max(len(tries) - among, 0)
    places = [i for i in range(start, len(tries)) if tries[i].person == new.person]
    if len(places) >= own:
        tries = tries[: places[0]] + tries[places[0] + 1 :]
    return (*tries, new)[-kept:]
