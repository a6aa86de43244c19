"""The groups that a collection's people are in, counted as people change."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from faceward_storage.galleries.entry_rights import EntryRights


class Group(NamedTuple):
    name: str  # as it was last spelt, since case does not tell groups apart
    people: int


class Groups:
    """One thread writes, and any number read."""

    def __init__(self) -> None:
        self._by_folded_name: dict[str, Group] = {}

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self._by_folded_name

    def all(self) -> list[Group]:
        return list(self._by_folded_name.values())

    def replace(self, old: Iterable[EntryRights], new: Iterable[EntryRights]) -> None:
        """Takes the rights that some people had, and those that they have now."""
        for sign, rights in ((1, new), (-1, old)):
            for names, people in Counter(each.terms.groups for each in rights).items():
                for folded, name in {name.casefold(): name for name in names}.items():
                    self._add(folded, name, sign * people)

    def _add(self, folded: str, name: str, people: int) -> None:
        known = self._by_folded_name.get(folded, Group(name, 0))
        if total := known.people + people:
            self._by_folded_name[folded] = Group(name if people > 0 else known.name, total)
        else:
            del self._by_folded_name[folded]
