"""Replays people's photos as visits, to show what learning from them would gain."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from faceward.evaluation.acquisition import Placed
from faceward.evaluation.protocol import Draw, Photo
from faceward.evaluation.share import Share, share
from faceward.evaluation.trial import count, enroll_draw
from faceward.gallery.gallery import Gallery
from faceward.gallery.learning import learn
from faceward.gallery.values import Rates, Verdict

FIRST_LATER_VISIT = 4


@dataclass(frozen=True, slots=True)
class ReplayRates:
    misses: Share
    later_misses: Share  # from each person's fourth visit on
    wrong_person: Share
    strangers_admitted: Share  # after all the visits


@dataclass(frozen=True, slots=True)
class Replay:
    without_learning: ReplayRates
    with_learning: ReplayRates
    photos_learnt: int  # in all draws


class ReplayedDraw(NamedTuple):
    """What one draw's photos were answered, without learning and with it."""

    draw: Draw
    plain: dict[Photo, Verdict]
    learning: dict[Photo, Verdict]
    photos_learnt: int


def _visit_numbers(draw: Draw) -> dict[Photo, int]:
    so_far: Counter[str] = Counter()
    numbers = {}
    for photo in draw.probes:
        so_far[photo.person_id] += 1
        numbers[photo] = so_far[photo.person_id]
    return numbers


def replay(placed: Placed, draw: Draw, rate: float) -> ReplayedDraw:
    """Everyone makes their first visit, then their second, and so on. The strangers come last."""
    gallery = Gallery(placed.dimension, placed.rule, Rates(stranger=rate))
    enroll_draw(gallery, draw, placed)
    plain = {photo: gallery.identify(probe) for photo, probe in placed.probes.items()}
    verdicts, photos_learnt = {}, 0
    numbers = _visit_numbers(draw)
    for _, photos in groupby(sorted(numbers, key=numbers.__getitem__), numbers.get):
        for photo in filter(plain.__contains__, photos):
            probe = placed.probes[photo]
            verdict = verdicts[photo] = gallery.identify(probe)
            if verdict.person_id and photo in placed.learnable:
                photos_learnt += learn(gallery, verdict.person_id, probe)
        gallery.recalibrate()
    verdicts |= {p: gallery.identify(placed.probes[p]) for p in draw.strangers if p in plain}
    return ReplayedDraw(draw, plain, verdicts, photos_learnt)


def pool(visits: Sequence[ReplayedDraw]) -> Replay:
    draws = [each.draw for each in visits]
    return Replay(
        _rates(draws, [each.plain for each in visits]),
        _rates(draws, [each.learning for each in visits]),
        sum(each.photos_learnt for each in visits),
    )


def later_visits(draw: Draw) -> Draw:
    numbers = _visit_numbers(draw)
    return replace(draw, probes=[p for p in draw.probes if numbers[p] >= FIRST_LATER_VISIT])


def _rates(draws: Sequence[Draw], verdicts: Sequence[dict[Photo, Verdict]]) -> ReplayRates:
    def misses(of_draws: Sequence[Draw]) -> Share:
        tries = [photo for draw in of_draws for photo in draw.probes]
        return share(len(tries) - sum(t.matched for t in map(count, of_draws, verdicts)), tries)

    tallies = list(map(count, draws, verdicts))
    return ReplayRates(
        misses(draws),
        misses(list(map(later_visits, draws))),
        share(sum(t.mistaken for t in tallies), [p for draw in draws for p in draw.probes]),
        share(sum(t.admitted for t in tallies), [p for draw in draws for p in draw.strangers]),
    )
