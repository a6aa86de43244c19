"""The plan of a batch: who is to be enrolled from which files, and what became of each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from faceward.batch.folders import survey
from faceward.errors import FacewardError
from faceward.text.invisible import visible


@dataclass(slots=True)
class Item:
    """A photo, or a refused row or folder."""

    file: Path | None
    row: int | None = None  # in the manifest, as a spreadsheet numbers them
    refusal: FacewardError | None = None
    added: bool = False
    is_stored: bool = False  # known beforehand to be a duplicate, so it need not be sent

    @property
    def status(self) -> str:
        return "REFUSED" if self.refusal else "ADDED" if self.added else "DUPLICATE"

    @property
    def is_to_be_sent(self) -> bool:
        return not (self.refusal or self.is_stored)


class Ending(NamedTuple):
    """A row's word that a person may no longer enter."""

    why: str  # as a sentence
    withdraws_consent: bool = False
    has_left: bool = True


@dataclass(slots=True)
class PlannedPerson:
    """A person. One with an empty ID holds an item that belongs to nobody."""

    person_id: str
    items: list[Item] = field(default_factory=list)
    row: int | None = None  # the first that names them

    # What the rows say. None leaves a stored detail as it is.
    name: str | None = None
    consent: str | None = None
    expire_time: datetime | None = None
    start_time: datetime | None = None
    groups: set[str] | None = None
    badges: list[str] | None = None  # in the file's order, since a MATCH carries the first
    blanks: Collection[str] = ()  # the columns, by meaning, that the file has and leaves blank
    is_active: bool = False
    ending: Ending | None = None
    is_unreadable: bool = False

    # What the server answered.
    photo_count: int = 0
    listed_change: str = "UNCHANGED"  # by the details alone
    changed_fields: list[str] = field(default_factory=list)
    suspension: str | None = None
    admitted_in: Sequence[str] = ()  # other collections, which the list or the key cannot reach
    awaits_photo: bool = False  # They come back only if a photo is accepted as theirs.

    @property
    def refused(self) -> list[Item]:
        return [item for item in self.items if item.refusal]

    @property
    def change(self) -> str:
        """UNCHANGED, JOINER, LEAVER, RETURNER or CHANGED, with the photos taken into account."""
        has_new_photo = any(item.added for item in self.items)
        if self.listed_change == "JOINER":
            return "JOINER" if has_new_photo else "UNCHANGED"
        if self.listed_change == "UNCHANGED" and has_new_photo:
            return "CHANGED"
        return self.listed_change

    def details(self, *, blanks_clear: bool) -> dict[str, Any]:
        """The fields of the client's `Details`."""
        blanks = self.blanks if blanks_clear else ()
        return {
            "name": self.name,
            "consent": self.consent,
            "expire_time": self.expire_time,
            "never_expires": "expiry" in blanks,
            "start_time": self.start_time,
            "no_start": "start" in blanks,
            "groups": [] if "groups" in blanks else self.groups and sorted(self.groups),
            "badges": [] if "badge" in blanks else self.badges,
        }

    def refuse(self, refusal: FacewardError) -> None:
        """Refuses each item that has no reason of its own, or the row if there is no item."""
        self.items = self.items or [Item(None, self.row)]
        for item in self.items:
            item.refusal = item.refusal or refusal


class EnrollmentPlan(list[PlannedPerson]):
    """People in the order in which they were first named."""

    def __init__(self) -> None:
        self._by_id: dict[str, PlannedPerson] = {}
        self.ending_columns: Sequence[str] = ()  # the meanings of those that can shut someone out

    def person(self, person_id: str) -> PlannedPerson:
        """The ID is kept as written, since someone may be stored with its invisible characters."""
        key = visible(person_id)
        if not key or key not in self._by_id:
            self._by_id[key] = PlannedPerson(person_id)
            self.append(self._by_id[key])
        return self._by_id[key]


def read_folder(folder: Path) -> EnrollmentPlan:
    plan = EnrollmentPlan()
    for find in survey(folder):
        plan.person(find.person_id).items.append(Item(find.path, refusal=find.refusal))
    return plan
