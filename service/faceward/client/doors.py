"""The client's calls about doors: their state, and what they have learnt."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from faceward.client.base import Calls
from faceward.client.details import listed
from faceward.v1 import common_pb2, doors_pb2, previews_pb2, watchers_pb2


class DoorCalls(Calls):
    def list_doors(self) -> Iterator[doors_pb2.Door]:
        """The working door keys, each with its state, settings and liveness calibration."""
        return self._pages(self._stub.ListDoors, doors_pb2.ListDoorsRequest(), "doors")

    def close_doors(
        self, names: Iterable[str] = (), *, all_doors: bool = False
    ) -> doors_pb2.CloseDoorsResponse:
        """The reply's `skipped` names those among all doors that this key may not close."""
        request = doors_pb2.CloseDoorsRequest(names=listed(names), all=all_doors)
        return self._call(self._stub.CloseDoors, request)

    def open_doors(
        self, names: Iterable[str] = (), *, all_doors: bool = False, etags: Sequence[str] = ()
    ) -> doors_pb2.OpenDoorsResponse:
        """With an etag for each name, a door that was closed or changed since stays as it is."""
        request = doors_pb2.OpenDoorsRequest(
            names=listed(names), all=all_doors, etags=listed(etags)
        )
        return self._call(self._stub.OpenDoors, request, retry=bool(etags))

    def list_groups(self) -> Iterator[doors_pb2.Group]:
        """The groups that this collection's people are in."""
        request = doors_pb2.ListGroupsRequest(collection=self.collection)
        return self._pages(self._stub.ListGroups, request, "groups")

    def preview_admission(
        self, groups: Sequence[str] = (), *, has_badge: bool = False
    ) -> previews_pb2.PreviewAdmissionResponse:
        """Which doors would admit a newcomer in these groups now."""
        request = previews_pb2.PreviewAdmissionRequest(
            collection=self.collection,
            groups=common_pb2.Groups(names=listed(groups)),
            has_badge=has_badge,
        )
        return self._call(self._stub.PreviewAdmission, request)

    def report_watcher(
        self,
        camera_seconds: float | None,
        problem: str = "",
        undelivered_visits: Mapping[str, str] | None = None,
        *,
        verifies: bool = False,
    ) -> str:
        """Says how this key's door is doing, and how long ago its camera gave a frame.

        `undelivered_visits` has a reason, such as NOT_DELIVERED, for each visit ID. A door that
        `verifies` never calls Identify.
        Returns why the server could not decide for it, if it could not. It is not retried.
        """
        request = watchers_pb2.ReportWatcherRequest(
            collection=self.collection,
            camera_seconds=camera_seconds,
            problem=problem,
            verifies=verifies,
            undelivered_visits=[
                watchers_pb2.UndeliveredVisit(visit_id=visit_id, reason=reason)
                for visit_id, reason in (undelivered_visits or {}).items()
            ],
        )
        return self._call(self._stub.ReportWatcher, request, retry=False).problem

    def reset_door(self, name: str) -> doors_pb2.Door:
        """Forgets a door's liveness calibration, as after a change of camera."""
        return self._call(self._stub.ResetDoor, doors_pb2.ResetDoorRequest(name=name)).door

    def delete_learnt_photos(self, person_id: str = "") -> doors_pb2.DeleteLearntPhotosResponse:
        """Erases the photos learnt from this person's visits, or with no ID from everyone's."""
        request = doors_pb2.DeleteLearntPhotosRequest(
            collection=self.collection, person_id=person_id
        )
        return self._call(self._stub.DeleteLearntPhotos, request)
