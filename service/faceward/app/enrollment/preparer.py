"""The part of an enrollment that needs no lock: checking the request, and examining its photos."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

from faceward import limits
from faceward.app.people import records
from faceward.app.people.details import Details
from faceward.arrays import Pixels
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, invalid
from faceward.replica.collection import LoadedCollection
from faceward.scoring.values import Probe
from faceward.spaces.space import PhotoOrVector, ProbeEncoder
from faceward.text import checks
from faceward.vision.decode import encode_png
from faceward_storage.database import Database
from faceward_storage.galleries import photos
from faceward_storage.galleries.people import PersonRecord


@dataclass(frozen=True, slots=True)
class StoredCrop:
    """A face that the service already holds, in another collection or with an event."""

    photo_id: str
    pixels: Pixels
    aligned: bool
    learnt: bool = False
    file_fingerprint: str | None = None


@dataclass(frozen=True, slots=True)
class StoredVector:
    """A vector of another collection."""

    photo_id: str
    probe: Probe


OfferedPhoto: TypeAlias = PhotoOrVector | StoredCrop | StoredVector


class Expect(Enum):
    """What an enrollment demands of its ID."""

    UNSPECIFIED = auto()
    NEW = auto()
    EXISTING = auto()


@dataclass(frozen=True, slots=True)
class Submission:
    """What a caller asks to enroll for one person."""

    person_id: str
    faces: Sequence[OfferedPhoto]
    request_id: str = ""
    details: Details = field(default_factory=Details)
    override_guards: bool = False
    staff_list: str = ""
    original: PersonRecord | None = None  # in a copy, the person as the source has them
    expect: Expect = Expect.UNSPECIFIED
    replace_photos: bool = False  # erases those that the person has
    in_batch: bool = False


@dataclass(frozen=True, slots=True)
class UsablePhoto:
    """A usable photo or vector. In a fitted space the probe waits for the write's generation."""

    crop: Pixels | None
    probe: Probe | None


Examined: TypeAlias = UsablePhoto | FacewardError


@dataclass(slots=True)
class PreparedEnrollment:
    """A checked submission, whose photos are being examined."""

    person_id: str
    request_id: str
    details: Details
    override_guards: bool
    staff_list: str
    original: PersonRecord | None
    expect: Expect
    replace_photos: bool
    is_import: bool  # not made by hand
    photo_ids: list[str] = field(default_factory=list)  # in the order sent, repeats included
    # These are by photo ID. Photos that the person already had are not examined.
    examined: dict[str, Examined | Future[Examined]] = field(default_factory=dict)
    file_fingerprints: dict[str, str] = field(default_factory=dict)
    learnt: set[str] = field(default_factory=set)

    def result(self, photo_id: str) -> Examined | None:
        examined = self.examined.get(photo_id)
        return examined.result() if isinstance(examined, Future) else examined

    def wait(self) -> None:
        for photo_id in self.examined:
            self.result(photo_id)

    def abandon(self) -> None:
        for examined in self.examined.values():
            if isinstance(examined, Future):
                examined.cancel()


class EnrollmentPreparer:
    def __init__(self, database: Database, workers: Executor) -> None:
        self._database = database
        self._workers = workers

    def begin(
        self, caller: Caller, loaded: LoadedCollection, submission: Submission
    ) -> PreparedEnrollment:
        """Raises on bad input. Otherwise returns at once, and the workers take the photos."""
        prepared = _checked(caller, loaded, submission)
        encoder = loaded.encoder
        stored = set() if prepared.replace_photos else self._stored_ids(loaded, prepared.person_id)
        for face in submission.faces:
            if isinstance(face, bytes | StoredCrop):
                encoder.extractor  # noqa: B018 - refuses the whole call if photos cannot be read
                photo_id = self._identify_photo(prepared, face)
                if photo_id not in stored and photo_id not in prepared.examined:
                    work = self._workers.submit(_examine, encoder, face, bool(prepared.original))
                    prepared.examined[photo_id] = work
            elif isinstance(face, StoredVector):
                encoder.checked(face.probe.vector)
                photo_id = face.photo_id
                prepared.examined[photo_id] = UsablePhoto(None, face.probe)
            else:
                vector = encoder.checked(face)
                photo_id = self._database.keyring.fingerprint(prepared.person_id, vector.tobytes())
                prepared.examined[photo_id] = UsablePhoto(None, Probe(vector))
            prepared.photo_ids.append(photo_id)
        return prepared

    def _identify_photo(self, prepared: PreparedEnrollment, photo: bytes | StoredCrop) -> str:
        """Returns its ID, and notes in `prepared` where it comes from."""
        if isinstance(photo, bytes):
            fingerprint = self._database.keyring.fingerprint
            photo_id = fingerprint(prepared.person_id, photo)
            sha256 = hashlib.sha256(photo).digest()
            prepared.file_fingerprints[photo_id] = fingerprint(prepared.person_id, sha256)
            return photo_id
        if photo.file_fingerprint:
            prepared.file_fingerprints[photo.photo_id] = photo.file_fingerprint
        if photo.learnt:
            prepared.learnt.add(photo.photo_id)
        return photo.photo_id

    def _stored_ids(self, loaded: LoadedCollection, person_id: str) -> set[str]:
        """Spares a batch that is run again the work on photos that are there."""
        if not loaded.space.takes_photos or person_id not in loaded:
            return set()
        with self._database.read() as session:
            stored = photos.of(session, loaded.record.id, [person_id])
        return {photo.photo_id for photo in stored[person_id]}


def _checked(
    caller: Caller, loaded: LoadedCollection, submission: Submission
) -> PreparedEnrollment:
    original = submission.original
    prepared = PreparedEnrollment(
        original.person_id if original else records.resolve_id(loaded, submission.person_id),
        checks.text(submission.request_id, "request ID", limits.ID_CHARACTERS),
        submission.details.checked(caller),
        submission.override_guards,
        submission.staff_list and checks.name(submission.staff_list, "staff list"),
        original,
        submission.expect,
        submission.replace_photos,
        bool(original or submission.staff_list or submission.in_batch),
    )
    if submission.replace_photos:
        caller.require(Permission.ERASE)
    if submission.override_guards:
        caller.require(Permission.OVERRIDE_GUARDS)
    if submission.details.consent_withdrawn:
        raise invalid("Nobody is enrolled who has withdrawn their consent. Update them instead.")
    if not submission.faces:
        raise invalid("There is no photo or vector to enroll.")
    if original is None:
        checks.at_most(len(submission.faces), limits.PHOTOS_PER_PERSON, "photos a person")
    return prepared


def _examine(encoder: ProbeEncoder, photo: bytes | StoredCrop, is_copy: bool) -> Examined:
    if isinstance(photo, StoredCrop) and photo.aligned == encoder.options.detector:
        probe = encoder.lasting_probe(photo.pixels)
        # A copy keeps what the source accepted, or it would lose people.
        refusal = encoder.rule.quality_refusal(probe) if probe and not is_copy else None
        return refusal or UsablePhoto(photo.pixels, probe)
    file = encode_png(photo.pixels) if isinstance(photo, StoredCrop) else photo
    try:
        encoded = encoder.for_keeping(file, enrolling=True)
    except FacewardError as refusal:
        # A new one, without the traceback that would keep the picture alive.
        return FacewardError(refusal.reason, refusal.message)
    assert encoded.capture
    return encoded.capture.refusal or UsablePhoto(encoded.capture.crop, encoded.probe)
