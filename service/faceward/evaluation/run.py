"""An evaluation from start to end: the protocol, the photos, the draws and the report."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from faceward import checks
from faceward.evaluation import page
from faceward.evaluation.acquisition import Acquired, uses
from faceward.evaluation.copies import file_digest, without_copies
from faceward.evaluation.protocol import Photo, ProtocolOverrides, choose, deal
from faceward.evaluation.report import Report, Setup, summarise
from faceward.evaluation.trial import run_trial
from faceward.settings import Settings
from faceward.spaces.encoder import ProbeEncoder

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Passes results through, and shows a step's title and how many of the total are done."""


@dataclass(frozen=True, slots=True)
class Evaluation:
    report: Report
    page: str


def evaluate(
    name: str,
    files: Mapping[str, Sequence[Path]],
    encoder: ProbeEncoder,
    rate: float,
    overrides: ProtocolOverrides,
    progress: Progress = lambda results, title, total: results,
) -> Evaluation:
    """The same files and arguments give the same report, on any number of cores."""
    checks.rate(rate, "stranger rate")
    acquired = Acquired(encoder)
    with _workers() as pool:

        def each(work: Callable[[Item], Result], items: Sequence[Item], title: str) -> list[Result]:
            return list(progress(pool.map(work, items), title, len(items)))

        paths = [path for paths in files.values() for path in paths]
        digests = dict(zip(paths, each(file_digest, paths, "Finding duplicates"), strict=True))
        distinct = without_copies(files, digests.__getitem__)
        people = {i: [Photo(i, path) for path in own] for i, own in distinct.items()}
        protocol = choose(people, overrides, max(encoder.space.minimum_people, 1))
        draws = deal(people, protocol)
        each(acquired.look, sorted({use for draw in draws for use in uses(draw)}), "Reading photos")
        trials = each(lambda draw: run_trial(acquired, draw, rate), draws, "Trying the door")
    photos = sum(map(len, people.values()))
    detector = encoder.options.detector
    setup = Setup(encoder.space.name, detector, rate, photos, len(paths) - photos, protocol)
    report = summarise(setup, draws, trials, acquired.refusals)
    return Evaluation(report, page.render(report, name, acquired.crop))


@contextmanager
def _workers() -> Iterator[ThreadPoolExecutor]:
    """A thread a core, each with a single-threaded BLAS, as in the server."""
    pool = ThreadPoolExecutor(Settings().cores)
    with threadpool_limits(1):
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the queue
