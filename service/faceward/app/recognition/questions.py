"""What a door asks: who a face is, or whether it is the one that an ID or a badge claims."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Self

from faceward.app.people.records import resolve_id
from faceward.errors import Reason, invalid
from faceward.replica.collection import LoadedCollection
from faceward.text import checks
from faceward_storage.audit_trail.events import EventRecord


class Method(Enum):
    FACE = auto()
    ID_AND_FACE = auto()
    BADGE_AND_FACE = auto()


_ACTIONS = {
    Method.FACE: "identify",
    Method.ID_AND_FACE: "verify",
    Method.BADGE_AND_FACE: "verify_badge",
}
_OF_A_VISIT = "_stream"
METHODS_BY_ACTION = {
    action + ending: method for method, action in _ACTIONS.items() for ending in ("", _OF_A_VISIT)
}
# Any other reason for NO_MATCH is the entry rule's, which is given only for a recognised face.
_NOT_RECOGNISED = {None, Reason.NEAR_MISS, Reason.PERSON_NOT_FOUND, Reason.TOO_LITTLE_EVIDENCE}
_MOST_ATTEMPTS = 10


@dataclass(frozen=True, slots=True)
class Claim:
    """Who someone says they are. It has an ID or else a badge."""

    person_id: str
    badge: str
    attempt: int = 0  # from 1, if the door may try it with several faces in turn

    @classmethod
    def of(cls, person_id: str, badge: str, attempt: int = 0) -> Self:
        if bool(person_id) == bool(badge):
            raise invalid("Give either the claimed person's ID or their badge.")
        checks.at_most(attempt, _MOST_ATTEMPTS, "attempts with one claim")
        person_id, badge = person_id and checks.person_id(person_id), badge and checks.badge(badge)
        return cls(person_id, badge, attempt)

    @property
    def share_of_rate(self) -> float:
        """1/2 + 1/4 + ... stays under 1, however many faces are tried."""
        return 0.5**self.attempt


class Question(NamedTuple):
    method: Method
    claimed: str = ""  # the ID that was given, or that of the badge's holder if it has one
    badge: str = ""
    visit_id: str | None = None  # None for a single picture

    @classmethod
    def of(
        cls, loaded: LoadedCollection, claim: Claim | None, visit_id: str | None = None
    ) -> "Question":
        if claim is None:
            return cls(Method.FACE, visit_id=visit_id)
        if claim.badge:
            holder = loaded.directory.holder_of(claim.badge)
            return cls(Method.BADGE_AND_FACE, holder or "", claim.badge, visit_id)
        return cls(Method.ID_AND_FACE, resolve_id(loaded, claim.person_id), visit_id=visit_id)

    @property
    def action(self) -> str:
        """Its name in the audit trail."""
        return _ACTIONS[self.method] + ("" if self.visit_id is None else _OF_A_VISIT)

    @property
    def subject(self) -> str | None:
        """Whom the gallery verifies. None if it has to search.

        An unknown badge becomes an ID that nobody can have, so that it takes a wrong face's time.
        """
        return None if self.method is Method.FACE else self.claimed or f"\0{self.badge}"


def is_only_claimed(event: EventRecord) -> bool:
    """Whether the event names someone on the word of an ID or a badge alone."""
    if not event.person_id or METHODS_BY_ACTION.get(event.action) is Method.FACE:
        return False
    if event.decision == "NO_MATCH":
        return event.reason in _NOT_RECOGNISED
    return event.decision != "MATCH"
