"""The working API keys, by the digests of their secrets."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace

from faceward.entry.hours import Hours
from faceward.entry.permissions import Caller, Mode, Role
from faceward.errors import FacewardError, Reason, invalid
from faceward_storage.callers.api_keys import KeyRecord


def caller_of(key: KeyRecord) -> Caller:
    """A door whose mode or hours cannot be read is closed."""
    caller = Caller(
        key.name, Role(key.role), tuple(key.collections), tuple(key.groups), key.liveness
    )
    try:
        mode, hours = read_settings(key)
    except FacewardError:
        return replace(caller, is_closed=True)
    return replace(caller, mode=mode, hours=hours, is_closed=key.close_time is not None)


def read_settings(key: KeyRecord) -> tuple[Mode, Hours | None]:
    if key.mode not in list(Mode):
        raise invalid(f"A mode is {' or '.join(Mode)}; {key.mode[:80]!r} is not.")
    return Mode(key.mode), Hours.read(key.hours, key.holidays, key.time_zone)


class WorkingKeys:
    """Immutable, so that calls read it without a lock."""

    def __init__(self, keys: Iterable[KeyRecord] = ()) -> None:
        self.records = {key.name: key for key in keys if key.revoke_time is None}
        self.doors: dict[str, Caller] = {}
        self._callers: dict[str, tuple[Caller, float]] = {}  # with when the secret stops working
        for key in self.records.values():
            caller = caller_of(key)
            if caller.role is Role.DOOR:
                self.doors[key.name] = caller
            for digest, end in (key.old_secrets | {key.digest: math.inf}).items():
                self._callers[digest] = caller, end

    def caller(self, digest: str) -> Caller:
        caller, end = self._callers.get(digest, (None, 0.0))
        if caller is None or time.time() >= end:
            raise FacewardError(Reason.UNAUTHENTICATED, "The API key is unknown or revoked.")
        return caller
