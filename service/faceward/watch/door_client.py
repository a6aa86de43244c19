"""The two calls that the watcher makes."""

from collections.abc import Iterable

from faceward.client import Client, Identification
from faceward.errors import FacewardError, Reason
from faceward.v1 import admin_pb2
from faceward.v1.recognition_pb2 import IdentifyStreamRequest
from faceward.watch.cutout import CutOut


class DoorClient(Client):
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
        return key.name

    def visit(self, visit_id: str, frames: Iterable[CutOut]) -> tuple[Identification, int]:
        """The answer, and how many of the frames the server looked at."""
        requests = (
            IdentifyStreamRequest(
                collection=self.collection,
                photo=frame.photo,
                visit_id=visit_id,
                whole_frame=frame.whole_frame,
            )
            for frame in frames
        )
        connection = self._connection
        for response in connection.stream(self._stub.IdentifyStream, requests, connection.timeout):
            return Identification.of(response.result), response.frames
        raise FacewardError(Reason.UNAVAILABLE, "The server ended a visit without an answer.")
