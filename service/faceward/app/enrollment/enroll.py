"""Enrolling one person, a stream of people, or the people of another collection."""

import contextlib
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from typing import TypeAlias

from faceward.app.enrollment import writer
from faceward.app.enrollment.copying import CollectionCopy
from faceward.app.enrollment.judge import EnrollmentJudge
from faceward.app.enrollment.outcomes import EnrollmentOutcome
from faceward.app.enrollment.prefetch import PrefetchQueue
from faceward.app.enrollment.preparer import (
    EnrollmentPreparer,
    OfferedPhoto,
    PreparedEnrollment,
    StoredCrop,
    StoredVector,
    Submission,
)
from faceward.app.people import records
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FAULTS_OF_THE_SETUP, FacewardError
from faceward.gallery.gallery import Gallery
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica

# A batch reads ahead by this many bytes. A photo counts as at least one MiB, so that few wait for
# the workers, and a person as at least 64 KiB.
_READ_AHEAD = 32 * 2**20
_PHOTO_WEIGHT, _PERSON_WEIGHT = 2**20, 2**16
# One commit takes in what is ready within these bounds.
_COMMIT_PEOPLE, _COMMIT_SECONDS = 512, 0.25
# A basis fitted on fewer points represents a newcomer badly, so Enroll waits for the next one.
_SMALL_GALLERY_POINTS = 1_000
_LONGEST_WAIT_SECONDS = 20.0

_Begun: TypeAlias = PreparedEnrollment | EnrollmentOutcome
"""A person of a batch: being prepared, or refused already."""


class Enrollment:
    """Its calls take long, so `who` is asked again before each commit, and may raise."""

    def __init__(self, replica: Replica, workers: Executor) -> None:
        self._replica = replica
        self._preparer = EnrollmentPreparer(replica.database, workers)

    def enroll(
        self,
        who: Callable[[], Caller],
        collection: str,
        submission: Submission,
        *,
        dry_run: bool,
        seconds: float,
    ) -> EnrollmentOutcome:
        """`seconds` is what the caller will wait."""
        started, caller = time.monotonic(), who()
        caller.require(Permission.ENROLL)
        loaded = self._replica.collection(caller, collection)
        prepared = self._preparer.begin(caller, loaded, submission)
        prepared.wait()
        (outcome,) = (self._try_out if dry_run else self._commit)(who(), loaded, [prepared])
        if loaded.space.is_fitted and not (dry_run or outcome.refusal):
            left = seconds - (time.monotonic() - started)
            self._await_fit(loaded.record.name, min(left / 2, _LONGEST_WAIT_SECONDS))
        return outcome

    def batch(
        self,
        who: Callable[[], Caller],
        collection: str,
        submissions: Iterable[Submission | EnrollmentOutcome],
        *,
        dry_run: bool,
    ) -> Generator[list[EnrollmentOutcome]]:
        """Outcomes in the order submitted, a commit at a time. An outcome is passed through."""
        caller = who()
        caller.require(Permission.ENROLL)
        loaded = self._replica.collection(caller, collection)
        dry_run_gallery = None
        if dry_run and loaded.gallery is not None:
            dry_run_gallery = Gallery(loaded.dimension, loaded.encoder.rule, loaded.gallery.rates)

        def decide(enrollments: Sequence[PreparedEnrollment]) -> list[EnrollmentOutcome]:
            if dry_run:
                return self._try_out(who(), loaded, enrollments, dry_run_gallery)
            return self._commit(who(), loaded, enrollments)

        yield from self._in_commits(caller, loaded, submissions, decide)

    def copy(
        self, who: Callable[[], Caller], source: str, destination: str
    ) -> Generator[list[EnrollmentOutcome]]:
        caller = who()
        caller.require(Permission.MANAGE_COLLECTIONS)
        origin, target = (self._replica.collection(caller, name) for name in (source, destination))
        copy = CollectionCopy(self._replica, caller, origin, target)
        try:
            yield from self._in_commits(
                caller, target, copy.submissions(), lambda chunk: copy.commit(who(), chunk)
            )
        finally:
            second = copy.finish()  # also after a failure, or when the caller has gone
        for start in range(0, len(second), _COMMIT_PEOPLE):
            yield second[start : start + _COMMIT_PEOPLE]
        records.same_collection(self._replica, who(), origin)

    def _in_commits(
        self,
        caller: Caller,
        loaded: LoadedCollection,
        submissions: Iterable[Submission | EnrollmentOutcome],
        decide: Callable[[Sequence[PreparedEnrollment]], list[EnrollmentOutcome]],
    ) -> Generator[list[EnrollmentOutcome]]:
        begun = (self._begin(caller, loaded, submission) for submission in submissions)
        prefetched = PrefetchQueue(begun, _READ_AHEAD, _abandon)
        with contextlib.closing(prefetched):
            for chunk in _chunks(prefetched):
                decided = iter(decide([e for e in chunk if isinstance(e, PreparedEnrollment)]))
                yield [e if isinstance(e, EnrollmentOutcome) else next(decided) for e in chunk]

    def _begin(
        self, caller: Caller, loaded: LoadedCollection, submission: Submission | EnrollmentOutcome
    ) -> tuple[_Begun, int]:
        if isinstance(submission, EnrollmentOutcome):
            return submission, _PERSON_WEIGHT
        try:
            prepared = self._preparer.begin(caller, loaded, submission)
        except FacewardError as refusal:
            if refusal.reason in FAULTS_OF_THE_SETUP:
                raise
            return EnrollmentOutcome(submission.person_id, refusal=refusal), _PERSON_WEIGHT
        return prepared, _PERSON_WEIGHT + sum(map(_weight, submission.faces))

    def _commit(
        self, caller: Caller, begun_in: LoadedCollection, enrollments: Sequence[PreparedEnrollment]
    ) -> list[EnrollmentOutcome]:
        with self._replica.write() as write:
            loaded = records.same_collection(self._replica, caller, begun_in)
            judged = EnrollmentJudge(write, caller, loaded).decide(enrollments)
            writer.store(write, self._replica, caller, loaded, judged)
        return judged.outcomes

    def _try_out(
        self,
        caller: Caller,
        begun_in: LoadedCollection,
        enrollments: Sequence[PreparedEnrollment],
        gallery: Gallery | None = None,
    ) -> list[EnrollmentOutcome]:
        with self._replica.read(caller, begun_in.record.name) as (session, loaded):
            records.same_collection(self._replica, caller, begun_in)
            if loaded is not begun_in:
                gallery = None  # A fitted space has a new basis, in which its vectors mean nothing.
            judge = EnrollmentJudge(session, caller, loaded, dry_run_gallery=gallery)
            return judge.decide(enrollments).outcomes

    def _await_fit(self, name: str, seconds: float) -> None:
        loaded = self._replica.find(name)
        if loaded is None or not loaded.has_enough_people or loaded.points >= _SMALL_GALLERY_POINTS:
            return
        wanted = loaded.record.photos_revision

        def is_fitted() -> bool:
            current = self._replica.find(name)
            return current is None or current.record.fitted_revision >= wanted

        self._replica.wait_until(is_fitted, seconds)


def _weight(face: OfferedPhoto) -> int:
    if isinstance(face, StoredCrop):
        return _PHOTO_WEIGHT
    if isinstance(face, bytes):
        return max(len(face), _PHOTO_WEIGHT)
    return (face.probe.vector if isinstance(face, StoredVector) else face).nbytes


def _abandon(item: _Begun) -> None:
    if isinstance(item, PreparedEnrollment):
        item.abandon()


def _chunks(
    prefetched: PrefetchQueue[_Begun],
) -> Iterator[list[_Begun]]:
    """Runs of distinct people whose photos have been examined. None waits for the sender."""
    chunk: dict[str, _Begun] = {}
    deadline = 0.0
    for item in prefetched:
        if item.person_id in chunk:
            yield list(chunk.values())
            chunk = {}
        if not chunk:
            deadline = time.monotonic() + _COMMIT_SECONDS
        if isinstance(item, PreparedEnrollment):
            item.wait()
        chunk[item.person_id] = item
        if (
            len(chunk) >= _COMMIT_PEOPLE
            or time.monotonic() > deadline
            or not prefetched.has_more_now
        ):
            yield list(chunk.values())
            chunk = {}
