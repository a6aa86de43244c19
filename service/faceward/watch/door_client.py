"""The two calls that the watcher makes."""

import logging
import time
from collections.abc import Iterable

from faceward.client import Client, Identification
from faceward.errors import FacewardError, Reason
from faceward.v1 import admin_pb2
from faceward.v1.recognition_pb2 import IdentifyStreamRequest
from faceward.watch import metrics

log = logging.getLogger(__name__)

_LASTING_FAULTS = (Reason.UNAUTHENTICATED, Reason.PERMISSION_DENIED, Reason.INVALID_SETTING)
_PAUSE_SECONDS = 1


class DoorClient(Client):
    def door_name(self, *, wait: bool) -> str:
        """The name of its key, which must be a door's. With `wait`, it waits for the server."""
        key = self._wait_for_own_key() if wait else self.get_own_key()
        if key.role != admin_pb2.ROLE_DOOR:
            raise FacewardError(
                Reason.PERMISSION_DENIED,
                f"The key {key.name} is not a door key, and only those are checked for liveness. "
                "Make one with `faceward key create NAME`, and set FACEWARD_API_KEY to it.",
            )
        metrics.SERVER_UP.set(1)
        return key.name

    def _wait_for_own_key(self) -> admin_pb2.Key:
        last_reason = None
        while True:
            try:
                return self.get_own_key()
            except FacewardError as error:
                if error.reason in _LASTING_FAULTS:
                    raise
                if error.reason != last_reason:
                    log.error("waiting for the server: %s", error, extra={"reason": error.reason})
                last_reason = error.reason
            time.sleep(_PAUSE_SECONDS)

    def visit(self, visit_id: str, photos: Iterable[bytes]) -> tuple[Identification, int]:
        """The answer, and how many of the photos the server looked at."""
        requests = (
            IdentifyStreamRequest(collection=self.collection, photo=photo, visit_id=visit_id)
            for photo in photos
        )
        connection = self._connection
        for response in connection.stream(self._stub.IdentifyStream, requests, connection.timeout):
            return Identification.of(response.result), response.frames
        raise FacewardError(Reason.UNAVAILABLE, "The server ended a visit without an answer.")
