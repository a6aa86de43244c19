"""The part of an enrollment that needs no lock: checking it, and looking at its photos."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import TypeAlias

from faceward import limits
from faceward.app import checks
from faceward.app.access import Caller
from faceward.app.live import LiveCollection
from faceward.app.people import Details
from faceward.app.reading import Face, Reader
from faceward.arrays import Pixels, Vector
from faceward.errors import FacewardError, invalid
from faceward.vision.decode import encode_png
from faceward_storage import photos
from faceward_storage.database import Database


@dataclass(frozen=True, slots=True)
class StoredCrop:
    """A photo of another collection."""

    photo_id: str
    pixels: Pixels
    aligned: bool


@dataclass(frozen=True, slots=True)
class Submission:
    """What a caller asks to enroll for one person."""

    person_id: str
    faces: Sequence[Face | StoredCrop]
    request_id: str = ""
    details: Details = field(default_factory=Details)
    override_guards: bool = False
    lambdas: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Sighting:
    """A usable photo or vector. In a fitted space the vector waits for the write's generation."""

    crop: Pixels | None
    vector: Vector | None


Look: TypeAlias = Sighting | FacewardError


@dataclass(frozen=True, slots=True)
class Application:
    """A checked submission, whose photos are being looked at."""

    person_id: str
    photo_ids: list[str]  # in the order sent, repeats included
    looks: dict[str, Look | Future[Look]]  # by photo ID, for those that the person lacked
    request_id: str
    changes: dict[str, object]  # by field of PersonRecord
    override_guards: bool

    def look(self, photo_id: str) -> Look | None:
        look = self.looks.get(photo_id)
        return look.result() if isinstance(look, Future) else look

    def wait(self) -> None:
        for photo_id in self.looks:
            self.look(photo_id)

    def abandon(self) -> None:
        for look in self.looks.values():
            if isinstance(look, Future):
                look.cancel()


class Intake:
    def __init__(self, database: Database, workers: Executor) -> None:
        self._database = database
        self._workers = workers

    def begin(self, caller: Caller, live: LiveCollection, submission: Submission) -> Application:
        """Raises on bad input. Otherwise returns at once, and the workers take the photos."""
        person_id = checks.person_id(submission.person_id)
        request_id = checks.text(submission.request_id, "request ID", limits.ID_CHARACTERS)
        changes = submission.details.changes()
        if submission.lambdas:
            changes["lambdas"] = submission.lambdas
        if submission.override_guards:
            caller.require_admin("override the enrollment guards")
        if not submission.faces:
            raise invalid("There is no photo or vector to enroll.")
        checks.at_most(len(submission.faces), limits.PHOTOS_PER_PERSON, "photos a person")

        reader, fingerprint = live.reader, self._database.keyring.fingerprint
        stored = self._stored_ids(live, person_id)
        photo_ids: list[str] = []
        looks: dict[str, Look | Future[Look]] = {}
        for face in submission.faces:
            if isinstance(face, bytes | StoredCrop):
                reader.camera  # noqa: B018 - refuses the whole call if photos cannot be read
                photo_id = (
                    fingerprint(person_id, face) if isinstance(face, bytes) else face.photo_id
                )
                if photo_id not in stored and photo_id not in looks:
                    looks[photo_id] = self._workers.submit(_look_at, reader, face)
            else:
                vector = reader.checked(face)
                photo_id = fingerprint(person_id, vector.tobytes())
                looks[photo_id] = Sighting(None, vector)
            photo_ids.append(photo_id)
        return Application(
            person_id, photo_ids, looks, request_id, changes, submission.override_guards
        )

    def _stored_ids(self, live: LiveCollection, person_id: str) -> set[str]:
        """Spares a batch that is run again the work on photos that are there."""
        if live.space.takes_vectors or person_id not in live:
            return set()
        with self._database.read() as session:
            stored = photos.of(session, live.record.id, [person_id])
        return {photo.photo_id for photo in stored[person_id]}


def _look_at(reader: Reader, photo: bytes | StoredCrop) -> Look:
    if isinstance(photo, StoredCrop) and photo.aligned == reader.options.detector:
        crop = photo.pixels
    else:
        file = encode_png(photo.pixels) if isinstance(photo, StoredCrop) else photo
        try:
            capture = reader.camera.capture(file, enrolling=True)
        except FacewardError as refusal:
            # A new one, without the traceback that would keep the picture alive.
            return FacewardError(refusal.reason, refusal.message)
        if capture.refusal:
            return capture.refusal
        assert capture.crop is not None
        crop = capture.crop
    if reader.space.fitter:
        return Sighting(crop, None)
    return Sighting(crop, reader.basis.project([crop]).vectors[0])
