"""The part of an enrollment that needs no lock: checking it, and looking at its photos."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import TypeAlias

from faceward import checks, limits
from faceward.access import Caller, Permission
from faceward.app.admin.people import Details
from faceward.arrays import Pixels, Vector
from faceward.errors import FacewardError, invalid
from faceward.replica.collection import LoadedCollection
from faceward.spaces.encoder import PhotoOrVector, ProbeEncoder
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
    faces: Sequence[PhotoOrVector | StoredCrop]
    request_id: str = ""
    details: Details = field(default_factory=Details)
    override_guards: bool = False
    lambdas: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class UsablePhoto:
    """A usable photo or vector. In a fitted space the vector waits for the write's generation."""

    crop: Pixels | None
    vector: Vector | None


Look: TypeAlias = UsablePhoto | FacewardError


@dataclass(frozen=True, slots=True)
class PreparedEnrollment:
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


class EnrollmentPreparer:
    def __init__(self, database: Database, workers: Executor) -> None:
        self._database = database
        self._workers = workers

    def begin(
        self, caller: Caller, loaded: LoadedCollection, submission: Submission
    ) -> PreparedEnrollment:
        """Raises on bad input. Otherwise returns at once, and the workers take the photos."""
        person_id = checks.person_id(submission.person_id)
        request_id = checks.text(submission.request_id, "request ID", limits.ID_CHARACTERS)
        changes = submission.details.changes()
        if submission.lambdas:
            changes["lambdas"] = submission.lambdas
        if submission.override_guards:
            caller.require(Permission.OVERRIDE_GUARDS)
        if not submission.faces:
            raise invalid("There is no photo or vector to enroll.")
        checks.at_most(len(submission.faces), limits.PHOTOS_PER_PERSON, "photos a person")

        encoder, fingerprint = loaded.encoder, self._database.keyring.fingerprint
        stored = self._stored_ids(loaded, person_id)
        photo_ids: list[str] = []
        looks: dict[str, Look | Future[Look]] = {}
        for face in submission.faces:
            if isinstance(face, bytes | StoredCrop):
                encoder.extractor  # noqa: B018 - refuses the whole call if photos cannot be read
                photo_id = (
                    fingerprint(person_id, face) if isinstance(face, bytes) else face.photo_id
                )
                if photo_id not in stored and photo_id not in looks:
                    looks[photo_id] = self._workers.submit(_look_at, encoder, face)
            else:
                vector = encoder.checked(face)
                photo_id = fingerprint(person_id, vector.tobytes())
                looks[photo_id] = UsablePhoto(None, vector)
            photo_ids.append(photo_id)
        return PreparedEnrollment(
            person_id, photo_ids, looks, request_id, changes, submission.override_guards
        )

    def _stored_ids(self, loaded: LoadedCollection, person_id: str) -> set[str]:
        """Spares a batch that is run again the work on photos that are there."""
        if loaded.space.takes_vectors or person_id not in loaded:
            return set()
        with self._database.read() as session:
            stored = photos.of(session, loaded.record.id, [person_id])
        return {photo.photo_id for photo in stored[person_id]}


def _look_at(encoder: ProbeEncoder, photo: bytes | StoredCrop) -> Look:
    if isinstance(photo, StoredCrop) and photo.aligned == encoder.options.detector:
        crop = photo.pixels
        vector = None if encoder.space.fitter else encoder.basis.project([crop]).vectors[0]
        return UsablePhoto(crop, vector)
    file = encode_png(photo.pixels) if isinstance(photo, StoredCrop) else photo
    try:
        encoded = encoder.for_enrollment(file)
    except FacewardError as refusal:
        # A new one, without the traceback that would keep the picture alive.
        return FacewardError(refusal.reason, refusal.message)
    assert encoded.capture
    vector = encoded.probe.vector if encoded.probe else None
    return encoded.capture.refusal or UsablePhoto(encoded.capture.crop, vector)
