"""The client's calls about a door's view."""

from collections.abc import Iterable

from faceward.client.base import Calls
from faceward.client.values import Photo, read_photo
from faceward.v1 import views_pb2


class ViewCalls(Calls):
    def report_scene(
        self, picture: Photo, faces: Iterable[views_pb2.Area] = (), seconds: float = 0
    ) -> float:
        """Shows what this door's camera sees, `seconds` after the last time it did.

        Returns the seconds after which the server would like the next.
        """
        request = views_pb2.ReportSceneRequest(
            collection=self.collection, picture=read_photo(picture), faces=faces, seconds=seconds
        )
        return float(self._call(self._stub.ReportScene, request).seconds)

    def get_door_view(self, name: str) -> bytes:
        """The view of the door with this key, as a small PNG."""
        request = views_pb2.GetDoorViewRequest(name=name)
        return bytes(self._call(self._stub.GetDoorView, request).picture)

    def set_door_view(self, name: str, picture: Photo) -> bytes:
        """Takes the view from one whole frame, without the people in it. Returns it as a PNG."""
        request = views_pb2.SetDoorViewRequest(name=name, picture=read_photo(picture))
        return bytes(self._call(self._stub.SetDoorView, request).picture)

    def set_door_moving(self, name: str) -> None:
        """Says that this door's camera moves. It has no view until one is set, or it is reset."""
        self._call(self._stub.SetDoorView, views_pb2.SetDoorViewRequest(name=name, moving=True))
