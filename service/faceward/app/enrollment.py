"""Enrolling one person, a stream of people, or the people of another collection."""

import contextlib
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor

from faceward.app import codec
from faceward.app.access import Caller
from faceward.app.admission import Admission
from faceward.app.conveyor import Conveyor
from faceward.app.generation import MINIMUM_PEOPLE
from faceward.app.intake import Application, Intake, StoredCrop, Submission
from faceward.app.live import LiveCollection
from faceward.app.outcomes import Outcome
from faceward.app.people import Details, damaged
from faceward.app.reading import Face
from faceward.app.replica import Replica
from faceward.errors import FAULTS_OF_THE_SETUP, FacewardError, Reason, invalid
from faceward.gallery.gallery import Gallery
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
        self._intake = Intake(replica.database, workers)

    def enroll(
        self,
        who: Callable[[], Caller],
        collection: str,
        submission: Submission,
        *,
        dry_run: bool,
        seconds: float,
    ) -> Outcome:
        """`seconds` is what the caller will wait."""
        started, caller = time.monotonic(), who()
        live = self._replica.collection(caller, collection)
        application = self._intake.begin(caller, live, submission)
        application.wait()
        (outcome,) = self._decide(who(), live, [application], dry_run)
        if live.space.fitter and not (dry_run or outcome.refusal):
            left = seconds - (time.monotonic() - started)
            self._await_fit(live.record.name, min(left / 2, _LONGEST_WAIT_SECONDS))
        return outcome

    def batch(
        self,
        who: Callable[[], Caller],
        collection: str,
        submissions: Iterable[Submission | Outcome],
        *,
        dry_run: bool,
    ) -> Generator[list[Outcome]]:
        """Outcomes in the order submitted, a commit at a time. An Outcome is passed through."""
        caller = who()
        live = self._replica.collection(caller, collection)
        rehearsed = None
        if dry_run and live.gallery is not None and not live.space.fitter:
            rehearsed = Gallery(live.dimension, live.reader.rule, live.gallery.rates)
        begun = (self._begin(caller, live, submission) for submission in submissions)
        conveyor = Conveyor(begun, _READ_AHEAD, _abandon)
        with contextlib.closing(conveyor):
            for chunk in _chunks(conveyor):
                applications = [each for each in chunk if isinstance(each, Application)]
                decided = iter(self._decide(who(), live, applications, dry_run, rehearsed))
                yield [each if isinstance(each, Outcome) else next(decided) for each in chunk]

    def copy(
        self, who: Callable[[], Caller], source: str, destination: str
    ) -> Generator[list[Outcome]]:
        origin, target = (self._replica.collection(who(), name) for name in (source, destination))
        if origin.record.id == target.record.id:
            raise invalid("The source and the destination are the same collection.")
        if origin.space.takes_vectors != target.space.takes_vectors:
            message = (
                "A `vector` collection has no pictures, so it copies only to and from another."
            )
            raise FacewardError(Reason.WRONG_INPUT_FOR_SPACE, message)
        return self.batch(who, destination, self._stored_people(origin), dry_run=False)

    def _stored_people(self, live: LiveCollection) -> Iterator[Submission | Outcome]:
        after = ""
        while True:
            with self._replica.database.read() as session:
                page = people.page(session, live.record.id, after, _COPIED_AT_ONCE)
                present = [person for person in page if not person.has_expired(session.now)]
                submissions = [_resubmitted(session, live, person) for person in present]
            if not page:
                return
            yield from submissions
            after = page[-1].person_id

    def _begin(
        self, caller: Caller, live: LiveCollection, submission: Submission | Outcome
    ) -> tuple[Application | Outcome, int]:
        if isinstance(submission, Outcome):
            return submission, _PERSON_WEIGHT
        try:
            application = self._intake.begin(caller, live, submission)
        except FacewardError as refusal:
            if refusal.reason in FAULTS_OF_THE_SETUP:
                raise
            return Outcome(submission.person_id, refusal=refusal), _PERSON_WEIGHT
        return application, _PERSON_WEIGHT + sum(map(_weight, submission.faces))

    def _decide(
        self,
        caller: Caller,
        begun_in: LiveCollection,
        applications: Sequence[Application],
        dry_run: bool,
        rehearsed: Gallery | None = None,
    ) -> list[Outcome]:
        name = begun_in.record.name
        if dry_run:
            with self._replica.read(caller, name) as (session, live):
                return Admission(session, _same(live, begun_in), applications, rehearsed).outcomes
        with self._replica.write() as write:
            live = _same(self._replica.collection(caller, name), begun_in)
            admission = Admission(write, live, applications)
            admission.store(write, caller)
        return admission.outcomes

    def _await_fit(self, name: str, seconds: float) -> None:
        live = self._replica.find(name)
        if live is None or len(live) < MINIMUM_PEOPLE or live.points >= _SMALL_GALLERY_POINTS:
            return
        wanted = live.record.photos_revision

        def is_fitted() -> bool:
            current = self._replica.find(name)
            return current is None or current.record.fitted_revision >= wanted

        self._replica.wait_until(is_fitted, seconds)


def _same(live: LiveCollection, begun_in: LiveCollection) -> LiveCollection:
    if live.record.id != begun_in.record.id:
        message = f"The collection {live.record.name} was deleted during the call."
        raise FacewardError(Reason.COLLECTION_NOT_FOUND, message)
    return live


def _weight(face: Face | StoredCrop) -> int:
    if isinstance(face, StoredCrop):
        return _PHOTO_WEIGHT
    return max(len(face), _PHOTO_WEIGHT) if isinstance(face, bytes) else face.nbytes


def _abandon(item: Application | Outcome) -> None:
    if isinstance(item, Application):
        item.abandon()


def _chunks(conveyor: Conveyor[Application | Outcome]) -> Iterator[list[Application | Outcome]]:
    """Runs of distinct people whose photos have been looked at. None waits for the sender."""
    chunk: dict[str, Application | Outcome] = {}
    deadline = 0.0
    for item in conveyor:
        if item.person_id in chunk:
            yield list(chunk.values())
            chunk = {}
        if not chunk:
            deadline = time.monotonic() + _COMMIT_SECONDS
        if isinstance(item, Application):
            item.wait()
        chunk[item.person_id] = item
        if len(chunk) >= _COMMIT_PEOPLE or time.monotonic() > deadline or not conveyor.has_more_now:
            yield list(chunk.values())
            chunk = {}


def _resubmitted(
    session: Session, live: LiveCollection, person: people.PersonRecord
) -> Submission | Outcome:
    person_id = person.person_id
    faces: list[Face | StoredCrop] = []
    if live.space.takes_vectors:
        template = codec.template_of(person, live.dimension)
        faces = list(template.vectors) if template else []
    else:
        with contextlib.suppress(DamagedError):
            faces = [
                StoredCrop(photo.photo_id, codec.unpack_crop(photo.crop), live.options.detector)
                for photo in photos.of(session, live.record.id, [person_id], crops=True)[person_id]
                if photo.crop
            ]
    if person.damaged or not faces:
        return Outcome(person_id, refusal=damaged(person_id))
    details = Details(person.name, person.consent, person.expire_time)
    # These people have been admitted once, twins included.
    return Submission(person_id, faces, "", details, override_guards=True, lambdas=person.lambdas)
