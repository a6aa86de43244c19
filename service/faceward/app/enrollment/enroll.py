"""Enrolling one person, a stream of people, or the people of another collection."""

import contextlib
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor

from faceward.access import Caller, Permission
from faceward.app.admin.people import Details, damaged
from faceward.app.enrollment.outcomes import EnrollmentOutcome
from faceward.app.enrollment.prefetch import PrefetchQueue
from faceward.app.enrollment.preparer import (
    EnrollmentPreparer,
    PreparedEnrollment,
    StoredCrop,
    Submission,
)
from faceward.app.enrollment.writer import EnrollmentWriter
from faceward.errors import FAULTS_OF_THE_SETUP, FacewardError, Reason, invalid
from faceward.gallery.gallery import Gallery
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.spaces.encoder import PhotoOrVector
from faceward.spaces.fitted.generation import MINIMUM_PEOPLE
from faceward_storage import people, photos
from faceward_storage.database import Session
from faceward_storage.errors import DamagedError

# A batch reads ahead by this many bytes. A photo counts as at least one MiB, so that few wait for
# the workers, and a person as at least 64 KiB.
_READ_AHEAD = 32 * 2**20
_PHOTO_WEIGHT, _PERSON_WEIGHT = 2**20, 2**16
# One commit takes in what is ready within these bounds.
_COMMIT_PEOPLE, _COMMIT_SECONDS = 512, 0.25
# A basis fitted on fewer points represents a newcomer badly, so Enroll waits for the next one.
_SMALL_GALLERY_POINTS = 1_000
_LONGEST_WAIT_SECONDS = 20.0
_COPIED_AT_ONCE = 32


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
        who().require(Permission.ENROLL)
        started, caller = time.monotonic(), who()
        loaded = self._replica.collection(caller, collection)
        prepared = self._preparer.begin(caller, loaded, submission)
        prepared.wait()
        (outcome,) = self._decide(who(), loaded, [prepared], dry_run)
        if loaded.space.fitter and not (dry_run or outcome.refusal):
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
        """Outcomes in the order submitted, a commit at a time. An Outcome is passed through."""
        who().require(Permission.ENROLL)
        caller = who()
        loaded = self._replica.collection(caller, collection)
        rehearsed = None
        if dry_run and loaded.gallery is not None and not loaded.space.fitter:
            rehearsed = Gallery(loaded.dimension, loaded.encoder.rule, loaded.gallery.rates)
        begun = (self._begin(caller, loaded, submission) for submission in submissions)
        prefetched = PrefetchQueue(begun, _READ_AHEAD, _abandon)
        with contextlib.closing(prefetched):
            for chunk in _chunks(prefetched):
                enrollments = [each for each in chunk if isinstance(each, PreparedEnrollment)]
                decided = iter(self._decide(who(), loaded, enrollments, dry_run, rehearsed))
                yield [
                    each if isinstance(each, EnrollmentOutcome) else next(decided) for each in chunk
                ]

    def copy(
        self, who: Callable[[], Caller], source: str, destination: str
    ) -> Generator[list[EnrollmentOutcome]]:
        who().require(Permission.MANAGE_COLLECTIONS)
        origin, target = (self._replica.collection(who(), name) for name in (source, destination))
        if origin.record.id == target.record.id:
            raise invalid("The source and the destination are the same collection.")
        if origin.space.takes_vectors != target.space.takes_vectors:
            message = (
                "A `vector` collection has no pictures, so it copies only to and from another."
            )
            raise FacewardError(Reason.WRONG_INPUT_FOR_SPACE, message)
        return self.batch(who, destination, self._stored_people(origin), dry_run=False)

    def _stored_people(self, loaded: LoadedCollection) -> Iterator[Submission | EnrollmentOutcome]:
        after = ""
        while True:
            with self._replica.database.read() as session:
                page = people.page(session, loaded.record.id, after, _COPIED_AT_ONCE)
                present = [person for person in page if not person.has_expired(session.now)]
                submissions = [_resubmitted(session, loaded, person) for person in present]
            if not page:
                return
            yield from submissions
            after = page[-1].person_id

    def _begin(
        self, caller: Caller, loaded: LoadedCollection, submission: Submission | EnrollmentOutcome
    ) -> tuple[PreparedEnrollment | EnrollmentOutcome, int]:
        if isinstance(submission, EnrollmentOutcome):
            return submission, _PERSON_WEIGHT
        try:
            prepared = self._preparer.begin(caller, loaded, submission)
        except FacewardError as refusal:
            if refusal.reason in FAULTS_OF_THE_SETUP:
                raise
            return EnrollmentOutcome(submission.person_id, refusal=refusal), _PERSON_WEIGHT
        return prepared, _PERSON_WEIGHT + sum(map(_weight, submission.faces))

    def _decide(
        self,
        caller: Caller,
        begun_in: LoadedCollection,
        enrollments: Sequence[PreparedEnrollment],
        dry_run: bool,
        rehearsed: Gallery | None = None,
    ) -> list[EnrollmentOutcome]:
        name = begun_in.record.name
        if dry_run:
            with self._replica.read(caller, name) as (session, loaded):
                return EnrollmentWriter(
                    session, _same(loaded, begun_in), enrollments, rehearsed
                ).outcomes
        with self._replica.write() as write:
            loaded = _same(self._replica.collection(caller, name), begun_in)
            writer = EnrollmentWriter(write, loaded, enrollments)
            writer.store(write, caller)
        return writer.outcomes

    def _await_fit(self, name: str, seconds: float) -> None:
        loaded = self._replica.find(name)
        if loaded is None or len(loaded) < MINIMUM_PEOPLE or loaded.points >= _SMALL_GALLERY_POINTS:
            return
        wanted = loaded.record.photos_revision

        def is_fitted() -> bool:
            current = self._replica.find(name)
            return current is None or current.record.fitted_revision >= wanted

        self._replica.wait_until(is_fitted, seconds)


def _same(loaded: LoadedCollection, begun_in: LoadedCollection) -> LoadedCollection:
    if loaded.record.id != begun_in.record.id:
        message = f"The collection {loaded.record.name} was deleted during the call."
        raise FacewardError(Reason.COLLECTION_NOT_FOUND, message)
    return loaded


def _weight(face: PhotoOrVector | StoredCrop) -> int:
    if isinstance(face, StoredCrop):
        return _PHOTO_WEIGHT
    return max(len(face), _PHOTO_WEIGHT) if isinstance(face, bytes) else face.nbytes


def _abandon(item: PreparedEnrollment | EnrollmentOutcome) -> None:
    if isinstance(item, PreparedEnrollment):
        item.abandon()


def _chunks(
    prefetched: PrefetchQueue[PreparedEnrollment | EnrollmentOutcome],
) -> Iterator[list[PreparedEnrollment | EnrollmentOutcome]]:
    """Runs of distinct people whose photos have been looked at. None waits for the sender."""
    chunk: dict[str, PreparedEnrollment | EnrollmentOutcome] = {}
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


def _resubmitted(
    session: Session, loaded: LoadedCollection, person: people.PersonRecord
) -> Submission | EnrollmentOutcome:
    person_id = person.person_id
    faces: list[PhotoOrVector | StoredCrop] = []
    if loaded.space.takes_vectors:
        template = codec.template_of(person, loaded.dimension)
        faces = list(template.vectors) if template else []
    else:
        with contextlib.suppress(DamagedError):
            faces = [
                StoredCrop(photo.photo_id, codec.unpack_crop(photo.crop), loaded.options.detector)
                for photo in photos.of(session, loaded.record.id, [person_id], crops=True)[
                    person_id
                ]
                if photo.crop
            ]
    if person.damaged or not faces:
        return EnrollmentOutcome(person_id, refusal=damaged(person_id))
    details = Details(person.name, person.consent, person.expire_time)
    # These people have been admitted once, twins included.
    return Submission(person_id, faces, "", details, override_guards=True, lambdas=person.lambdas)
