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


@dataclass(frozen=True, slots=True)
class EnrollmentOutcome:
    person_id: str
    photos: tuple[PhotoOutcome, ...] = ()
    photo_count: int = 0
    radius: float | None = None
    refusal: FacewardError | None = None  # why nothing was stored

    def kept(self) -> dict[str, Any]:
        """As JSON, without the person's ID."""
        photos = [
            [
                p.status.name,
                p.photo_id,
                *((p.refusal.reason, p.refusal.message) if p.refusal else ()),
            ]
            for p in self.photos
        ]
        return {"photos": photos, "photo_count": self.photo_count, "radius": self.radius}

    @classmethod
    def from_kept(cls, person_id: str, kept: dict[str, Any]) -> "EnrollmentOutcome":
        photos = tuple(
            PhotoOutcome(
                PhotoStatus[status], id_, FacewardError(Reason(why[0]), why[1]) if why else None
            )
            for status, id_, *why in kept["photos"]
        )
        return cls(person_id, photos, kept["photo_count"], kept["radius"])


def all_refused(refusals: list[FacewardError]) -> FacewardError:
    """One error for a call in which no photo was usable. It has the first photo's reason."""
    if len(refusals) == 1:
        return refusals[0]
    shown = " ".join(f"Photo {n}: {refusal}" for n, refusal in enumerate(refusals[:3], start=1))
    return FacewardError(refusals[0].reason, f"All {len(refusals)} photos were refused. {shown}")
