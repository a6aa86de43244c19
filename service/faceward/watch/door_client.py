"""The two calls that the watcher makes."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from faceward.client import Client, Identification
from faceward.errors import FacewardError, Reason
from faceward.v1 import admin_pb2
from faceward.v1.recognition_pb2 import IdentifyStreamRequest, VerifyStreamRequest
from faceward.watch.cutout import CutOut


class DoorClient(Client):
    has_badge_reads = False

    def door_name(self, expected: str = "") -> str:
        """The name of its key, which must be a door's, and the one `expected` if there is one."""
        key = self.get_own_key()
        if key.role != admin_pb2.ROLE_DOOR:
            raise FacewardError(
                Reason.PERMISSION_DENIED,
                f"The key {key.name} is not a door key, and only those are checked for liveness. "
                "Make one with `faceward key create NAME`, and set FACEWARD_API_KEY to it.",
            )
        if expected and key.name != expected:  # It would open by the rules of another door.
            message = f"The door {expected} was given the key of {key.name}."
            raise FacewardError(Reason.PERMISSION_DENIED, message)
        if key.mode == admin_pb2.MODE_BADGE_AND_FACE and not self.has_badge_reads:
            raise FacewardError(
                Reason.INVALID_SETTING,
                f"The key {key.name} needs a badge with each face. Name the MQTT topic of the "
                "door's badge reads with --badge-topic, or as badge_topic in the site file.",
            )
        return key.name

    def visit(
        self, visit_id: str, frames: Iterable[CutOut], badge: str = "", attempt: int = 0
    ) -> tuple[Identification, int]:
        """The answer, and how many of the frames the server looked at.

        With a `badge`, the server only verifies that the face is its holder's. `attempt` counts
        the faces that its read has been tried with.
        """
        method: Any = self._stub.VerifyStream if badge else self._stub.IdentifyStream
        verify = partial(VerifyStreamRequest, badge=badge, attempt=attempt)
        request = verify if badge else IdentifyStreamRequest
        requests = (
            request(
                collection=self.collection,
                photo=frame.photo,
                visit_id=visit_id,
                whole_frame=frame.whole_frame,
            )
            for frame in frames
        )
        connection = self._connection
        for response in connection.stream(method, requests, connection.timeout):
            return Identification.of(response.result), response.frames
        raise FacewardError(Reason.UNAVAILABLE, "The server ended a visit without an answer.")
