"""What a replica knows about a collection's people beside their faces."""

import time
from collections.abc import Iterable

from faceward.access import Caller
from faceward.errors import Reason
from faceward_storage.people import Access, Status, Templates

_ORDINARY = Access()


class Directory:
    """One thread writes, and any number read."""

    def __init__(self) -> None:
        self._access: dict[str, Access] = {}  # only of those who differ from the ordinary

    def put(self, chunk: Templates) -> None:
        self._access.update(chunk.access)
        self.remove(self._access.keys() & (chunk.packed.keys() - chunk.access.keys()))

    def remove(self, person_ids: Iterable[str]) -> None:
        for person_id in person_ids:
            self._access.pop(person_id, None)

    def access(self, person_id: str) -> Access:
        return self._access.get(person_id, _ORDINARY)

    def refusal(self, person_id: str, door: Caller) -> Reason | None:
        """Why a recognised person may not enter at this door, if they may not."""
        access = self.access(person_id)
        if access.status is not Status.ACTIVE:
            return Reason[access.status.name]
        if access.start_time and time.time() < access.start_time.timestamp():
            return Reason.NOT_YET_VALID
        if door.groups and _folded(door.groups).isdisjoint(_folded(access.groups)):
            return Reason.NOT_IN_GROUP
        return None


def _folded(groups: Iterable[str]) -> set[str]:
    return {group.casefold() for group in groups}
