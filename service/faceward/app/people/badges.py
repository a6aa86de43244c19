"""Keeping each card with one person in a collection, however its badge is spelt."""

from collections import defaultdict
from dataclasses import replace

from faceward.errors import FacewardError, Reason
from faceward.replica.directory import Directory
from faceward.text import cards
from faceward_storage.galleries.people import PersonRecord


class BadgeHolders:
    """Who holds each card, with the changes that a write has planned so far."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._planned: dict[str, str | None] = {}  # person IDs by card
        self._with_facility: dict[str, list[str]] = defaultdict(list)  # planned cards by number

    def release(self, before: PersonRecord, after: PersonRecord | None) -> None:
        """Only for a change that is sure to be stored. `after` is None if they are erased."""
        if after is None or after.badges != before.badges:
            kept = _cards(after) if after else set()
            self._planned |= dict.fromkeys(_cards(before) - kept)

    def claim(self, person: PersonRecord) -> None:
        """Raises if one of the person's badges is someone else's."""
        free, taken = self._check(person)
        for refusal in taken.values():
            raise refusal
        self._give(free, person.person_id)

    def claim_free(self, person: PersonRecord) -> tuple[PersonRecord, FacewardError | None]:
        """The person without the badges that are someone else's, and the first refusal."""
        free, taken = self._check(person)
        self._give(free, person.person_id)
        if taken:
            kept = tuple(badge for badge in person.badges if badge.number not in taken)
            person = replace(person, badges=kept)
        return person, next(iter(taken.values()), None)

    def _check(self, person: PersonRecord) -> tuple[list[str], dict[str, FacewardError]]:
        """The cards that the person may have, and a refusal for each of their other badges."""
        free, taken = [], {}
        for badge in person.badge_numbers:
            card = cards.key(badge)
            if holder := self._other_holder(card, person.person_id):
                taken[badge] = self._refusal(badge, holder)
            else:
                free.append(card)
        return free, taken

    def _other_holder(self, card: str, person_id: str) -> str | None:
        """A bare number takes its door's facility code, so it may be that card of any facility."""
        if number := cards.without_facility(card):
            alike = [number]
        else:
            alike = [*self._directory.with_facility(card), *self._with_facility.get(card, ())]
        for each in (card, *alike):
            holder = self._planned.get(each, self._directory.holder_of_card(each))
            if holder not in (None, person_id):
                return holder
        return None

    def _give(self, free: list[str], person_id: str) -> None:
        for card in free:
            self._planned[card] = person_id
            if number := cards.without_facility(card):
                self._with_facility[number].append(card)

    def _refusal(self, badge: str, holder: str) -> FacewardError:
        is_exact = self._directory.holder_of(badge) == holder
        whose = "belongs to" if is_exact else "is the same card as a badge of"
        message = f"The badge {badge!r} {whose} {holder!r}. Take it from them first."
        return FacewardError(Reason.BADGE_EXISTS, message)


def _cards(person: PersonRecord) -> set[str]:
    return {cards.key(badge.number) for badge in person.badges}
