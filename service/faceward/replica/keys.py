"""The working API keys, by the digests of their secrets."""

import math
import time
from collections.abc import Iterable

from faceward.errors import FacewardError, Reason
from faceward.permissions import Caller, Role
from faceward_storage.api_keys import KeyRecord


class WorkingKeys:
    """Immutable, so that calls read it without a lock."""

    def __init__(self, keys: Iterable[KeyRecord] = ()) -> None:
        self.records = {key.name: key for key in keys if key.revoke_time is None}
        self._callers: dict[str, tuple[Caller, float]] = {}  # with when the secret stops working
        for key in self.records.values():
            scope = tuple(key.collections), tuple(key.groups)
            caller = Caller(key.name, Role(key.role), *scope, key.liveness)
            self._callers[key.digest] = caller, math.inf
            if key.previous_digest and key.overlap_end_time:
                self._callers[key.previous_digest] = caller, key.overlap_end_time.timestamp()

    def caller(self, digest: str) -> Caller:
        caller, end = self._callers.get(digest, (None, 0.0))
        if caller is None or time.time() >= end:
            raise FacewardError(Reason.UNAUTHENTICATED, "The API key is unknown or revoked.")
        return caller
