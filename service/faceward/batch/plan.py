"""The roll of a batch: who is to be enrolled from which files, and what became of each."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from faceward.batch.folders import survey
from faceward.errors import FacewardError


@dataclass(slots=True)
class Item:
    """A photo, or a row or folder that gives none."""

    file: Path | None
    row: int | None = None  # in the manifest, as a spreadsheet numbers them
    refusal: FacewardError | None = None
    added: bool = False  # neither this nor a refusal: the person has the photo already

    @property
    def status(self) -> str:
        return "REFUSED" if self.refusal else "ADDED" if self.added else "DUPLICATE"


@dataclass(slots=True)
class PlannedPerson:
    """A person. One with an empty ID holds an item that belongs to nobody."""

    person_id: str
    items: list[Item] = field(default_factory=list)
    name: str | None = None
    consent: str | None = None
    expire_time: datetime | None = None
    photo_count: int = 0  # on the server, once it has answered

    @property
    def refused(self) -> list[Item]:
        return [item for item in self.items if item.refusal]

    def refuse(self, refusal: FacewardError) -> None:
        """Refuses each item that has no reason of its own."""
        for item in self.items:
            item.refusal = item.refusal or refusal


class EnrollmentPlan(list[PlannedPerson]):
    """Entries in the order in which they were first named."""

    def __init__(self) -> None:
        self._by_id: dict[str, PlannedPerson] = {}

    def entry(self, person_id: str) -> PlannedPerson:
        if not person_id or person_id not in self._by_id:
            self._by_id[person_id] = PlannedPerson(person_id)
            self.append(self._by_id[person_id])
        return self._by_id[person_id]


def read_folder(folder: Path) -> EnrollmentPlan:
    plan = EnrollmentPlan()
    for find in survey(folder):
        plan.entry(find.person_id).items.append(Item(find.path, refusal=find.refusal))
    return plan
