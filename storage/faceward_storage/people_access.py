"""Whether, from when and where a person may enter, and the JSON in which that is stored."""

import functools
import json
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto
from typing import Any


class Status(StrEnum):
    ACTIVE = auto()
    SUSPENDED = auto()
    BANNED = auto()


class Suspension(StrEnum):
    """Why a person is suspended. Imports set all but the first, and only they are lifted by one."""

    BY_HAND = auto()
    MISSING = auto()
    LEFT = auto()
    CONSENT_WITHDRAWN = auto()


@dataclass(frozen=True, slots=True)
class Access:
    status: Status = Status.ACTIVE
    start_time: datetime | None = None
    groups: tuple[str, ...] = ()
    suspension: Suspension | None = None  # set if the status is SUSPENDED

    @property
    def is_banned(self) -> bool:
        return self.status is Status.BANNED

    @property
    def is_blocked_by_hand(self) -> bool:
        return self.is_banned or self.suspension is Suspension.BY_HAND

    def erase_time(self, purge_time: datetime | None) -> datetime | None:
        """A ban outlasts an expiry, or a banned visitor could be enrolled again the next day."""
        return None if self.is_banned else purge_time

    def stored(self) -> dict[str, Any] | None:
        if self == ORDINARY:
            return None
        return {
            "status": self.status,
            "start_time": self.start_time and self.start_time.isoformat(),
            "groups": self.groups,
            "suspension": self.suspension,
        }

    @staticmethod
    @functools.lru_cache(maxsize=4096)  # Most of a site's people share a few values.
    def from_json(text: str) -> "Access":
        stored = json.loads(text)
        start = (
            None if stored["start_time"] is None else datetime.fromisoformat(stored["start_time"])
        )
        if start and start.tzinfo is None:
            raise ValueError("a stored start time has no zone")
        suspension = None if stored["suspension"] is None else Suspension(stored["suspension"])
        return Access(
            Status(stored["status"]), start, tuple(map(str, stored["groups"])), suspension
        )


ORDINARY = Access()
