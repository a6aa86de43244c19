"""An evaluation from start to end: the protocol, the photos, the draws and the report."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from faceward.arrays import Pixels
from faceward.errors import invalid
from faceward.evaluation import attacks, replay
from faceward.evaluation.acquisition import Acquired, Use, uses
from faceward.evaluation.copies import file_digest, without_copies
from faceward.evaluation.protocol import Photo, ProtocolOverrides, choose, deal
from faceward.evaluation.report import Report, Setup, summarise
from faceward.evaluation.trial import run_trial
from faceward.inference.store import ModelStore
from faceward.process import hardware
from faceward.spaces.space import ProbeEncoder
from faceward.text import checks

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Passes results through, and shows a step's title and how many of the total are done."""


def _unseen(results: Iterable[Any], title: str, total: int) -> Iterable[Any]:
    return results


class _Workers:
    def __init__(self, pool: ThreadPoolExecutor, progress: Progress) -> None:
        self._pool = pool
        self._progress = progress

    def each(
        self, work: Callable[[Item], Result], items: Sequence[Item], title: str
    ) -> list[Result]:
        return list(self._progress(self._pool.map(work, items), title, len(items)))


@dataclass(frozen=True, slots=True)
class Evaluation:
    report: Report
    crop_of: Callable[[Use], Pixels]


def evaluate(
    files: Mapping[str, Sequence[Path]],
    encoder: ProbeEncoder,
    rate: float,
    overrides: ProtocolOverrides,
    progress: Progress = _unseen,
    *,
    learn: bool = False,
) -> Evaluation:
    """The same files and arguments give the same report, on any number of cores."""
    checks.rate(rate, "stranger rate")
    if learn and encoder.space.is_fitted:
        raise invalid("Learning from visits needs a neural space, such as sface.")
    acquired, learning = Acquired(encoder), None
    with _workers(progress) as workers:
        paths = [path for paths in files.values() for path in paths]
        digests = dict(
            zip(paths, workers.each(file_digest, paths, "Finding duplicates"), strict=True)
        )
        distinct = without_copies(files, digests.__getitem__)
        people = {i: [Photo(i, path) for path in own] for i, own in distinct.items()}
        protocol = choose(people, overrides, max(encoder.space.minimum_people, 1))
        draws = deal(people, protocol)
        shown = sorted({use for draw in draws for use in uses(draw)})
        workers.each(acquired.look, shown, "Reading photos")
        trials = workers.each(lambda d: run_trial(acquired, d, rate), draws, "Trying the door")
        if learn:
            visits = workers.each(
                lambda d: replay.replay(acquired.place(d), d, rate), draws, "Replaying visits"
            )
            learning = replay.pool(visits)
    photos = sum(map(len, people.values()))
    detector = encoder.options.detector
    setup = Setup(encoder.space.name, detector, rate, photos, len(paths) - photos, protocol)
    report = summarise(setup, draws, trials, acquired.refusals)
    return Evaluation(replace(report, learning=learning), acquired.crop)


def evaluate_attacks(
    live: attacks.Pictures,
    by_kind: attacks.Pictures,
    models: ModelStore,
    progress: Progress = _unseen,
) -> attacks.AttackReport:
    paths = [path for pictures in (live, by_kind) for own in pictures.values() for path in own]
    with _workers(progress) as workers:
        checker = attacks.LivenessChecker(models, live)
        checks = workers.each(checker, paths, "Checking liveness")
    return attacks.summarise(live, by_kind, dict(zip(paths, checks, strict=True)), checker.view)


@contextmanager
def _workers(progress: Progress) -> Iterator[_Workers]:
    """A thread a core, each with a single-threaded BLAS, as in the server."""
    pool = ThreadPoolExecutor(hardware.cores())
    with threadpool_limits(1):
        try:
            yield _Workers(pool, progress)
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the queue
