"""What became of an enrollment, and the form in which that is kept for a repeated request."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from faceward.errors import FacewardError, Reason


class PhotoStatus(Enum):
    ADDED = auto()
    DUPLICATE = auto()
    REFUSED = auto()


@dataclass(frozen=True, slots=True)
class PhotoOutcome:
    status: PhotoStatus
    photo_id: str = ""
    refusal: FacewardError | None = None
    also_held_by: str = ""  # another person who has this very picture

    @property
    def other_person_id(self) -> str:
        return self.refusal.other_person_id if self.refusal else self.also_held_by

    def kept(self) -> list[str]:
        why = (self.refusal.reason, self.refusal.message) if self.refusal else ("", "")
        return [self.status.name, self.photo_id, *why, self.other_person_id]

    @classmethod
    def from_kept(
        cls, status: str, photo_id: str, reason: str = "", message: str = "", other: str = ""
    ) -> "PhotoOutcome":
        if not reason:
            return cls(PhotoStatus[status], photo_id, also_held_by=other)
        refusal = FacewardError(Reason(reason), message, other_person_id=other)
        return cls(PhotoStatus[status], photo_id, refusal)


@dataclass(frozen=True, slots=True)
class EnrollmentOutcome:
    person_id: str
    photos: tuple[PhotoOutcome, ...] = ()
    photo_count: int = 0
    radius: float | None = None
    refusal: FacewardError | None = None  # why nothing was stored

    def kept(self) -> dict[str, Any]:
        """As JSON, without the person's ID."""
        photos = [photo.kept() for photo in self.photos]
        return {"photos": photos, "photo_count": self.photo_count, "radius": self.radius}

    @classmethod
    def from_kept(cls, person_id: str, kept: dict[str, Any]) -> "EnrollmentOutcome":
        photos = tuple(PhotoOutcome.from_kept(*each) for each in kept["photos"])
        return cls(person_id, photos, kept["photo_count"], kept["radius"])


def all_refused(refusals: list[FacewardError]) -> FacewardError:
    """One error for a call in which no photo was usable.

    It has the reason of the first photo that shows someone else, or else of the first.
    """
    first = next((each for each in refusals if each.other_person_id), refusals[0])
    if len(refusals) == 1:
        return first
    shown = first.message
    if any(each.message != shown for each in refusals):
        shown = " ".join(f"Photo {n}: {each}" for n, each in enumerate(refusals[:3], start=1))
    message = f"All {len(refusals)} photos were refused. {shown}"
    return FacewardError(first.reason, message, other_person_id=first.other_person_id)
