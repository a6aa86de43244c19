"""What a replay did, and what it left for an admin to do."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Done(StrEnum):
    COLLECTIONS_ERASED = "collections erased"
    COLLECTIONS_CHANGED = "collections' settings changed"
    PEOPLE_ERASED = "people erased"
    PEOPLE_RESTRICTED = "people shut out or restricted"
    PEOPLE_RENAMED = "people renamed"
    IDS_BARRED = "IDs barred from imports"
    PHOTOS_ERASED = "photos erased"
    FACES_ERASED = "kept faces erased"
    KEYS_REVOKED = "keys revoked for good"
    KEYS_CHANGED = "keys' secrets or settings changed"


class Left(StrEnum):
    """Its name is for programs, and its value for people."""

    JOINED = "was enrolled after the backup. Enroll them again."
    JOINED_BARRED = (
        "was enrolled after the backup, and shut out. No import enrolls that ID, but the audit "
        "file holds no face, so they may still enter under another ID or in another collection. "
        "Enroll them by hand, and shut them out again, also under any ID that a refusal names."
    )
    RIGHTS_GIVEN = "was given rights or a badge, or had a bar lifted. Do that again if it holds."
    NO_PHOTO = (
        "was erased, since all their photos in the backup were. Enroll them again, with any ban or "
        "suspension that they had."
    )
    OTHER_CONSENT = "was erased, since they withdrew a consent that the backup does not hold."
    BANNED_OTHER_CONSENT = "withdrew a consent that the backup does not hold, and is banned."
    NOT_RENAMED = "could not take their new ID, and is suspended under this one."
    DAMAGED = "is damaged in the backup, and matches nobody."
    COLLECTION_CREATED = "The people of collections made after the backup are not restored."
    COLLECTION_ERASED = "was erased. If its people had moved to a newer one, they are gone too."
    BARRED_ELSEWHERE = (
        "may enter, but that ID was erased or shut out in a collection made after the backup. "
        "Check whether it is the same person."
    )
    SETTINGS_UNCERTAIN = "had its settings changed, but the file leaves in doubt how. Check them."
    KEY_CREATED = "was created after the backup. Create it again."
    KEY_UNCERTAIN = "was changed, but the file leaves in doubt how. Create it again."


class Todo(NamedTuple):
    left: Left
    collection: str = ""
    person_id: str = ""
    key: str = ""

    @property
    def sentence(self) -> str:
        if self.person_id:
            return f"{self.person_id!r} in {self.collection} {self.left}"
        if self.key or self.collection:
            kind = "key" if self.key else "collection"
            return f"The {kind} {self.key or self.collection} {self.left}"
        return self.left.value


@dataclass(slots=True)
class Report:
    changes: int = 0
    end_time: str | None = None  # of the file's last change
    done: Counter[Done] = field(default_factory=Counter)
    todo: list[Todo] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # about the file
