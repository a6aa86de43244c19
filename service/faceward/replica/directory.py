"""What a replica knows about a collection's people beside their faces."""

import math
import time
from collections.abc import Iterable

from faceward.errors import Reason
from faceward.permissions import Caller
from faceward_storage.people import Templates
from faceward_storage.people_access import ORDINARY, Access, Status


class Directory:
    """One thread writes, and any number read."""

    def __init__(self) -> None:
        self._access: dict[str, Access] = {}  # only of those who differ from the ordinary
        self._early_expiries: dict[str, float] = {}  # of those who stay in the search after it
        self.banned: frozenset[str] = frozenset()
        # Readers fill it from the database. Each change of people starts an empty one.
        self.name_cache: dict[str, str] = {}

    def put(self, chunk: Templates) -> None:
        written = chunk.packed.keys()
        self._access.update(chunk.access)
        self._early_expiries.update({i: end.timestamp() for i, end in chunk.early_expiries.items()})
        for person_id in (self._access.keys() & written) - chunk.access.keys():
            del self._access[person_id]
        for person_id in (self._early_expiries.keys() & written) - chunk.early_expiries.keys():
            del self._early_expiries[person_id]
        banned = {person_id for person_id, access in chunk.access.items() if access.is_banned}
        if banned or self.banned:
            self.banned = frozenset(banned.union(i for i in self.banned if i not in written))
        self.name_cache = {}

    def remove(self, person_ids: Iterable[str]) -> None:
        removed = set(person_ids)
        for person_id in removed:
            self._access.pop(person_id, None)
            self._early_expiries.pop(person_id, None)
        self.banned -= removed
        self.name_cache = {}

    def access(self, person_id: str) -> Access:
        return self._access.get(person_id, ORDINARY)

    def refusal(self, person_id: str, door: Caller) -> Reason | None:
        """Why a recognised person may not enter at this door, if they may not."""
        access, now = self.access(person_id), time.time()
        if access.status is not Status.ACTIVE:
            return Reason[access.status.name]
        if now >= self._early_expiries.get(person_id, math.inf):
            return Reason.EXPIRED
        if access.start_time and now < access.start_time.timestamp():
            return Reason.NOT_YET_VALID
        if door.groups and _folded(door.groups).isdisjoint(_folded(access.groups)):
            return Reason.NOT_IN_GROUP
        return None


def _folded(groups: Iterable[str]) -> set[str]:
    return {group.casefold() for group in groups}
