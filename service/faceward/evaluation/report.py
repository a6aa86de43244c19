"""The figures of an evaluation, pooled over its draws. The JSON file is a `Report`."""

import math
import statistics
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from faceward.errors import FacewardError
from faceward.evaluation.acquisition import Stage, Use
from faceward.evaluation.protocol import Draw, Photo, Protocol
from faceward.evaluation.replay import Replay
from faceward.evaluation.share import Share, share
from faceward.evaluation.trial import Attempt, Tally, Trial
from faceward.gallery.values import Decision
from faceward.methods.significance import z_statistic

_BINS = 40
_CURVE_POINTS = 120
_PAIRS_SHOWN = 8


@dataclass(frozen=True, slots=True)
class MeasuredRates:
    rank_1: Share
    misses: Share
    strangers_admitted: Share
    wrong_person: Share
    ambiguous: Share


@dataclass(frozen=True, slots=True)
class Setting:
    stranger_rate: float
    outcome: MeasuredRates


@dataclass(frozen=True, slots=True)
class CurvePoint:
    threshold: float
    strangers_admitted: float
    misses: float


@dataclass(frozen=True, slots=True)
class Histogram:
    """Tries by the nearest person's filter output. `edges` is one longer than the counts."""

    edges: list[float]
    right_person: list[int]
    wrong_person: list[int]
    strangers: list[int]


@dataclass(frozen=True, slots=True)
class Refusal:
    stage: Stage
    reason: str
    message: str  # the first photo's
    photos: list[Photo]


@dataclass(frozen=True, slots=True)
class Pair:
    """A photo at the door, beside the enrolled photo that it was most like."""

    photo: Photo
    nearest: Photo
    stranger: bool
    decision: str
    output: float
    threshold: float | None


@dataclass(frozen=True, slots=True)
class Setup:
    space: str
    detector: bool
    stranger_rate: float
    photos: int
    duplicates_dropped: int
    protocol: Protocol


@dataclass(frozen=True, slots=True)
class Report:
    setup: Setup
    outcome: MeasuredRates
    threshold: float | None  # the median over the draws; None if nobody can be accepted
    calibration: str
    augmented: MeasuredRates
    augment_z: float  # Eq. 7 on the matches of one average draw
    literal_band: MeasuredRates
    other_rates: list[Setting]
    curve: list[CurvePoint]
    histogram: Histogram
    refusals: list[Refusal]
    confusions: list[Pair]
    worst_misses: list[Pair]
    learning: Replay | None = None


def summarise(
    setup: Setup,
    draws: Sequence[Draw],
    trials: Sequence[Trial],
    unusable: Mapping[Use, FacewardError],
) -> Report:
    probes = [photo for draw in draws for photo in draw.probes]
    strangers = [photo for draw in draws for photo in draw.strangers]

    def pooled(tallies: Sequence[Tally]) -> MeasuredRates:
        return MeasuredRates(
            rank_1=share(sum(t.nearest_right for t in tallies), probes),
            misses=share(len(probes) - sum(t.matched for t in tallies), probes),
            strangers_admitted=share(sum(t.admitted for t in tallies), strangers),
            wrong_person=share(sum(t.mistaken for t in tallies), probes),
            ambiguous=share(sum(t.ambiguous for t in tallies), probes),
        )

    outcome, augmented = pooled([t.tally for t in trials]), pooled([t.augmented for t in trials])
    before, after = ((o.misses.tries - o.misses.count) / len(draws) for o in (outcome, augmented))
    tries = len(probes) / len(draws)
    finite = [t.calibration.threshold for t in trials if math.isfinite(t.calibration.threshold)]
    threshold = statistics.median(finite) if finite else None
    attempts = [attempt for trial in trials for attempt in trial.attempts]

    def score(attempt: Attempt) -> float:
        """The output, shifted so that every draw's own threshold falls on the median one."""
        if threshold is None or math.isinf(attempt.threshold):
            return attempt.output
        return attempt.output - attempt.threshold + threshold

    guarded = {(p, Stage.ENROLLMENT): why for trial in trials for p, why in trial.guarded.items()}
    ranked = sorted(attempts, key=score, reverse=True)
    missed = [a for a in reversed(ranked) if not a.stranger and a.decision is not Decision.MATCH]
    return Report(
        setup=setup,
        outcome=outcome,
        threshold=threshold,
        calibration=trials[0].calibration.explanation,
        augmented=augmented,
        augment_z=z_statistic(before, tries, after, tries),
        literal_band=pooled([trial.literal_band for trial in trials]),
        other_rates=[
            Setting(rate, pooled([trial.by_rate[rate] for trial in trials]))
            for rate in sorted(trials[0].by_rate)
        ],
        curve=_curve(attempts, score, len(probes), len(strangers)),
        histogram=_histogram(attempts, score),
        refusals=_refusals({**unusable, **guarded}),
        confusions=_first_of_each(
            (a for a in ranked if not _right(a)),
            lambda a: frozenset([a.photo.person_id, a.nearest.person_id]),
        ),
        worst_misses=_first_of_each(missed, lambda a: a.photo.person_id),
    )


def _right(attempt: Attempt) -> bool:
    return attempt.photo.person_id == attempt.nearest.person_id


def _curve(
    attempts: Sequence[Attempt], score: Callable[[Attempt], float], probes: int, strangers: int
) -> list[CurvePoint]:
    """Moves the threshold down through the strangers' scores. Refusals and ambiguity stay."""
    open_to = [a for a in attempts if a.decision is not Decision.AMBIGUOUS]
    theirs = np.sort([score(a) for a in open_to if a.stranger])
    own = np.sort([score(a) for a in open_to if _right(a)])
    if not len(theirs):
        return []
    ranks = np.unique(np.geomspace(1, len(theirs), _CURVE_POINTS).round().astype(int))
    # Just above a stranger's score lie the fewest misses at which that stranger stays out.
    thresholds = np.unique(np.nextafter(theirs[-ranks], np.inf))[::-1]
    return [
        CurvePoint(
            threshold=float(threshold),
            strangers_admitted=int(np.sum(theirs >= threshold)) / strangers,
            misses=1 - int(np.sum(own >= threshold)) / probes,
        )
        for threshold in (*thresholds, theirs[0])
    ]


def _histogram(attempts: Sequence[Attempt], score: Callable[[Attempt], float]) -> Histogram:
    edges = np.histogram_bin_edges([score(a) for a in attempts], _BINS)

    def counts(chosen: Iterable[Attempt]) -> list[int]:
        return [int(count) for count in np.histogram([score(a) for a in chosen], edges)[0]]

    return Histogram(
        edges=edges.tolist(),
        right_person=counts(filter(_right, attempts)),
        wrong_person=counts(a for a in attempts if not a.stranger and not _right(a)),
        strangers=counts(a for a in attempts if a.stranger),
    )


def _refusals(refused: Mapping[Use, FacewardError]) -> list[Refusal]:
    groups: dict[tuple[Stage, str], Refusal] = {}
    for photo, stage in sorted(refused):
        why = refused[photo, stage]
        empty = Refusal(stage, why.reason, why.message, [])
        groups.setdefault((stage, why.reason), empty).photos.append(photo)
    return sorted(groups.values(), key=lambda group: -len(group.photos))


def _first_of_each(attempts: Iterable[Attempt], key: Callable[[Attempt], Hashable]) -> list[Pair]:
    """One bad photo comes up in every draw, and must not fill the list."""
    first: dict[Hashable, Attempt] = {}
    for attempt in attempts:
        first.setdefault(key(attempt), attempt)
        if len(first) == _PAIRS_SHOWN:
            break
    return [
        Pair(
            photo=a.photo,
            nearest=a.nearest,
            stranger=a.stranger,
            decision=a.decision.name,
            output=a.output,
            threshold=a.threshold if math.isfinite(a.threshold) else None,
        )
        for a in first.values()
    ]
