"""The client's calls about what doors have learnt: their calibrations, and new photos."""

from collections.abc import Iterator

from faceward.client.base import Calls
from faceward.v1 import doors_pb2


class DoorCalls(Calls):
    def list_doors(self) -> Iterator[doors_pb2.Door]:
        """The working door keys, each with its liveness calibration."""
        return self._pages(self._stub.ListDoors, doors_pb2.ListDoorsRequest(), "doors")

    def reset_door(self, name: str) -> doors_pb2.Door:
        """Forgets a door's liveness calibration, as after a change of camera."""
        return self._call(self._stub.ResetDoor, doors_pb2.ResetDoorRequest(name=name)).door

    def delete_learnt_photos(self, person_id: str = "") -> doors_pb2.DeleteLearntPhotosResponse:
        """Erases the photos learnt from this person's visits, or with no ID from everyone's."""
        request = doors_pb2.DeleteLearntPhotosRequest(
            collection=self.collection, person_id=person_id
        )
        return self._call(self._stub.DeleteLearntPhotos, request)
