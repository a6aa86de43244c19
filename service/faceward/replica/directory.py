"""What a replica knows about a collection's people beside their faces."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from faceward.entry import rule
from faceward.entry.permissions import Caller
from faceward.errors import Reason
from faceward.replica.groups import Groups
from faceward.text import cards
from faceward_storage.galleries.entry_rights import UNRESTRICTED, EntryRights
from faceward_storage.galleries.people_changes import Templates

_ERASURES_KEPT_SECONDS = 600  # longer than any decision takes


class Directory:
    """One thread writes, and any number read."""

    def __init__(self) -> None:
        # Everyone but the damaged, so that one lookup tells both that they exist and their rights.
        self._rights: dict[str, EntryRights] = {}
        self._badges: dict[str, tuple[str, ...]] = {}
        self._holders: dict[str, str] = {}  # person IDs by badge
        self._card_holders: dict[str, str] = {}  # and by `cards.key`
        self._with_facility: dict[str, list[str]] = {}  # the cards that have one, by bare number
        self._erased: dict[str, float] = {}  # when each ID was last erased, oldest first
        # Those who are shut out, or will be by an end date, and from when.
        self._shut_out_from: dict[str, datetime] = {}
        self.banned: frozenset[str] = frozenset()
        self.groups = Groups()
        # Readers fill it from the database. Each change of people starts an empty one.
        self.name_cache: dict[str, str] = {}

    def put(self, chunk: Templates) -> None:
        written = chunk.packed.keys()
        rights = dict.fromkeys(written, UNRESTRICTED) | chunk.rights
        before = [self._rights[person_id] for person_id in self._rights.keys() & written]
        for person_id in chunk.damaged:
            del rights[person_id]
            self._rights.pop(person_id, None)
        self._rights.update(rights)
        self.groups.replace(before, (rights[i] for i in chunk.rights if i in rights))
        for person_id in chunk.badges.keys() | (self._badges.keys() & written):
            self._set_badges(person_id, chunk.badges.get(person_id, ()))
        for person_id in self._shut_out_from.keys() & written:
            del self._shut_out_from[person_id]
        for person_id, each in chunk.rights.items():
            if start := rule.shut_out_from(each):
                self._shut_out_from[person_id] = start
        banned = {person_id for person_id, each in chunk.rights.items() if each.is_banned}
        if banned or self.banned:
            self.banned = frozenset(banned.union(i for i in self.banned if i not in written))
        self.name_cache = {}

    def remove(self, person_ids: Iterable[str]) -> None:
        """Call it once they have left the search."""
        removed, now = set(person_ids), time.monotonic()
        self.groups.replace([self._rights[i] for i in removed if i in self._rights], ())
        for person_id in removed:
            self._rights.pop(person_id, None)
            self._shut_out_from.pop(person_id, None)
            self._set_badges(person_id, ())
            self._erased.pop(person_id, None)
            self._erased[person_id] = now
        if next(iter(self._erased.values()), now) < now - 2 * _ERASURES_KEPT_SECONDS:
            oldest = now - _ERASURES_KEPT_SECONDS
            self._erased = {i: when for i, when in self._erased.items() if when >= oldest}
        self.banned -= removed
        self.name_cache = {}

    def rights(self, person_id: str) -> EntryRights | None:
        return self._rights.get(person_id)

    def refusal(self, person_id: str, door: Caller, searched: float | None = None) -> Reason | None:
        """Why a recognised person may not enter at this door, if they may not.

        `searched` is when the gallery named them. If the ID was erased since, it is another's now.
        """
        rights = self._rights.get(person_id)
        if searched is not None and searched <= self._erased.get(person_id, -1.0):
            rights = None
        return rule.refusal(rights, door, datetime.now(UTC))

    def badge_of(self, person_id: str) -> str | None:
        """Their first, which is the one that a MATCH carries."""
        return next(iter(self._badges.get(person_id, ())), None)

    def holder_of(self, badge: str) -> str | None:
        return self._holders.get(badge)

    def holder_of_card(self, card: str) -> str | None:
        return self._card_holders.get(card)

    def with_facility(self, number: str) -> Sequence[str]:
        """The cards in use that are this number with a facility code."""
        return self._with_facility.get(number, ())

    def shut_out(self) -> set[str]:
        """Those whom no door admits until someone changes their rights, the banned included."""
        now = datetime.now(UTC)
        return {i for i, start in self._shut_out_from.copy().items() if start <= now}

    def everyone(self) -> dict[str, EntryRights]:
        return self._rights.copy()

    def head_count(self) -> Counter[EntryRights]:
        """How many people have each of the different rights, of which there are far fewer."""
        every = list(self._rights.values())
        by_identity = dict(zip(map(id, every), every, strict=True))
        counts: Counter[EntryRights] = Counter()
        for identity, count in Counter(map(id, every)).items():
            counts[by_identity[identity]] += count
        return counts

    def _set_badges(self, person_id: str, badges: tuple[str, ...]) -> None:
        if (before := self._badges.get(person_id, ())) == badges:
            return
        for old in before:
            if old not in badges and self._holders.get(old) == person_id:
                del self._holders[old]
        for badge in badges:
            self._holders[badge] = person_id
            self._add_card(cards.key(badge), person_id)
        if before:
            for card in set(map(cards.key, before)).difference(map(cards.key, badges)):
                self._remove_card(card, person_id)
        if badges:
            self._badges[person_id] = badges
        else:
            del self._badges[person_id]

    def _add_card(self, card: str, person_id: str) -> None:
        if card not in self._card_holders and (number := cards.without_facility(card)):
            self._with_facility.setdefault(number, []).append(card)
        self._card_holders[card] = person_id

    def _remove_card(self, card: str, person_id: str) -> None:
        """Unless its next holder, of the same write, has it already."""
        if self._card_holders.get(card) != person_id:
            return
        del self._card_holders[card]
        if number := cards.without_facility(card):
            self._with_facility[number].remove(card)
            if not self._with_facility[number]:
                del self._with_facility[number]
