"""Keeping badge numbers unique in a collection."""

from dataclasses import replace

from faceward.errors import FacewardError, Reason
from faceward.replica.directory import Directory
from faceward_storage.galleries.people import PersonRecord


class BadgeHolders:
    """Who holds each badge, with the changes that a write has planned so far."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._planned: dict[str, str | None] = {}

    def release(self, before: PersonRecord, after: PersonRecord) -> None:
        for number in set(before.badge_numbers) - set(after.badge_numbers):
            self._planned[number] = None

    def taken(self, person: PersonRecord) -> dict[str, FacewardError]:
        """A refusal for each of the person's badges that is someone else's."""
        holders = (
            (number, self._planned.get(number, self._directory.holder_of(number)))
            for number in person.badge_numbers
        )
        return {
            number: _taken(number, holder)
            for number, holder in holders
            if holder not in (None, person.person_id)
        }

    def claim(self, person: PersonRecord) -> None:
        """Raises if one of the person's badges is someone else's."""
        for refusal in self.taken(person).values():
            raise refusal
        self._planned |= dict.fromkeys(person.badge_numbers, person.person_id)

    def claim_free(self, person: PersonRecord) -> tuple[PersonRecord, FacewardError | None]:
        """The person without the badges that are someone else's, and the first refusal."""
        if taken := self.taken(person):
            free = tuple(badge for badge in person.badges if badge.number not in taken)
            person = replace(person, badges=free)
        self.claim(person)
        return person, next(iter(taken.values()), None)


def _taken(number: str, holder: str) -> FacewardError:
    message = f"The badge {number!r} belongs to {holder!r}. Take it from them first."
    return FacewardError(Reason.BADGE_EXISTS, message)
