"""One person's enrollment on its way to an outcome."""

from dataclasses import dataclass, field

import numpy as np

from faceward.app.enrollment.outcomes import EnrollmentOutcome
from faceward.app.enrollment.preparer import PreparedEnrollment, UsablePhoto
from faceward.arrays import Vectors
from faceward.errors import FacewardError
from faceward.scoring.values import Probe
from faceward_storage.galleries.erased_people import ErasedPerson
from faceward_storage.galleries.people import PersonRecord
from faceward_storage.galleries.photos import PhotoRecord


@dataclass(slots=True)
class PendingEnrollment:
    prepared: PreparedEnrollment
    before: PersonRecord | None
    stored: list[PhotoRecord]
    trace: ErasedPerson | None  # what shut out the ID's last holder, if they were erased
    new: dict[str, UsablePhoto] = field(default_factory=dict)  # by photo ID
    refused: dict[str, FacewardError] = field(default_factory=dict)  # by photo ID
    stored_as: dict[str, str] = field(default_factory=dict)  # the ID of a stored equal, by photo ID
    also_held_by: dict[str, str] = field(default_factory=dict)  # another person, by photo ID
    outcome: EnrollmentOutcome | None = None
    after: PersonRecord | None = None  # set if the person's row changes

    @property
    def person_id(self) -> str:
        return self.prepared.person_id

    @property
    def kept(self) -> list[PhotoRecord]:
        """The stored photos that stay if the enrollment succeeds."""
        return [] if self.prepared.replace_photos else self.stored

    @property
    def probes(self) -> dict[str, Probe]:
        """Of the new photos, by ID. There are none while a fitted space has no basis."""
        return {photo_id: photo.probe for photo_id, photo in self.new.items() if photo.probe}

    @property
    def vectors(self) -> Vectors:
        return np.array([probe.vector for probe in self.probes.values()])

    def refuse(self, refusal: FacewardError) -> None:
        self.outcome = EnrollmentOutcome(self.person_id, (), len(self.stored), refusal=refusal)

    def refuse_photo(self, photo_id: str, refusal: FacewardError) -> None:
        self.new.pop(photo_id, None)
        self.refused[photo_id] = refusal
