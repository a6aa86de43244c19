"""The client's calls about synthetic faces."""

from collections.abc import Sequence
from typing import Any, Literal

from faceward.client.base import Calls
from faceward.client.values import Embedding, Photo, probe_fields
from faceward.errors import invalid
from faceward.v1 import synthesis_pb2


class SynthesisCalls(Calls):
    def augment(
        self,
        person_id: str,
        algorithm: Literal[1, 2] = 1,
        lambdas: Sequence[float] = (),
        *,
        store: bool = False,
    ) -> synthesis_pb2.AugmentResponse:
        """A preview, unless `store` makes Algorithm 1's points join the search."""
        if algorithm == 1:
            method = synthesis_pb2.Algorithm1(lambdas=lambdas, store=store)
            return self._augment(person_id, algorithm1=method)
        if algorithm != 2 or store:
            message = (
                "The algorithm is 1 or 2, and the faces of 2 are morphs that are never stored."
            )
            raise invalid(message)
        return self._augment(person_id, algorithm2=synthesis_pb2.Algorithm2(lambdas=lambdas))

    def clear_points(self, person_id: str) -> synthesis_pb2.AugmentResponse:
        """Removes the person's stored Algorithm 1 points."""
        return self._augment(person_id, algorithm1=synthesis_pb2.Algorithm1(clear=True))

    def path_to_probe(
        self,
        person_id: str,
        photo: Photo | None = None,
        *,
        vector: Embedding | None = None,
        steps: int = 0,
        probe_person_id: str = "",
    ) -> synthesis_pb2.AugmentResponse:
        path = synthesis_pb2.PathToProbe(
            steps=steps, probe_person_id=probe_person_id, **probe_fields(photo, vector)
        )
        return self._augment(person_id, path=path)

    def point_on_sphere(
        self,
        person_id: str,
        angles: Sequence[float] = (),
        *,
        radius: float | None = None,
        photo_id: str = "",
    ) -> synthesis_pb2.AugmentResponse:
        sphere = synthesis_pb2.PointOnSphere(photo_id=photo_id, radius=radius, angles=angles)
        return self._augment(person_id, sphere=sphere)

    def rotate(
        self,
        person_id: str,
        *,
        roll: Sequence[float] = (),
        yaw: Sequence[float] = (),
        pitch: Sequence[float] = (),
        photo_id: str = "",
    ) -> synthesis_pb2.AugmentResponse:
        rotation = synthesis_pb2.Rotation(photo_id=photo_id, roll=roll, yaw=yaw, pitch=pitch)
        return self._augment(person_id, rotation=rotation)

    def spanning_trees(self, person_id: str) -> synthesis_pb2.GetSpanningTreesResponse:
        """The person's tree and radius beside the nearest other person's, laid out in a plane."""
        request = synthesis_pb2.GetSpanningTreesRequest(
            collection=self.collection, person_id=person_id
        )
        return self._call(self._stub.GetSpanningTrees, request)

    def _augment(self, person_id: str, **method: Any) -> synthesis_pb2.AugmentResponse:
        request = synthesis_pb2.AugmentRequest(
            collection=self.collection, person_id=person_id, **method
        )
        return self._call(self._stub.Augment, request)
