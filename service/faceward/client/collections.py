"""The client's calls about collections and models."""

import time
from collections.abc import Iterator

from faceward.client.base import Calls
from faceward.errors import FacewardError, Reason
from faceward.v1 import collections_pb2, models_pb2, previews_pb2


class CollectionCalls(Calls):
    def create_collection(
        self,
        name: str | None = None,
        space: str = "sface",
        *,
        dimension: int = 0,
        detector: bool = False,
        mesh_step: int = 0,
        mesh_irregular: bool = False,
        stranger_rate: float | None = None,
        verify_rate: float | None = None,
        accept_license: bool = False,
    ) -> collections_pb2.Collection:
        request = collections_pb2.CreateCollectionRequest(
            name=self._named(name),
            space=space,
            dimension=dimension,
            detector=detector,
            mesh_step=mesh_step,
            mesh_irregular=mesh_irregular,
            stranger_rate=stranger_rate,
            verify_rate=verify_rate,
            accept_license=accept_license,
        )
        return self._call(self._stub.CreateCollection, request, retry=False).collection

    def get_collection(self, name: str | None = None) -> collections_pb2.Collection:
        request = collections_pb2.GetCollectionRequest(collection=self._named(name))
        return self._call(self._stub.GetCollection, request).collection

    def list_collections(self) -> Iterator[collections_pb2.Collection]:
        request = collections_pb2.ListCollectionsRequest()
        return self._pages(self._stub.ListCollections, request, "collections")

    def update_collection(
        self,
        name: str | None = None,
        *,
        stranger_rate: float | None = None,
        verify_rate: float | None = None,
        learn: bool | None = None,
        keep_faces_days: int | None = None,
        require_consent: bool | None = None,
        erase_leavers_after_days: int | None = None,
    ) -> collections_pb2.Collection:
        """What is None stays as it is."""
        request = collections_pb2.UpdateCollectionRequest(
            collection=self._named(name),
            stranger_rate=stranger_rate,
            verify_rate=verify_rate,
            learn=learn,
            keep_faces_days=keep_faces_days,
            require_consent=require_consent,
            erase_leavers_after_days=erase_leavers_after_days,
        )
        return self._call(self._stub.UpdateCollection, request).collection

    def estimate_misses(self, name: str | None = None) -> previews_pb2.EstimateMissesResponse:
        """How often enrolled people would be missed at each stranger rate."""
        request = previews_pb2.EstimateMissesRequest(collection=self._named(name))
        return self._call(self._stub.EstimateMisses, request)

    def delete_collection(self, name: str, *, force: bool = False) -> None:
        request = collections_pb2.DeleteCollectionRequest(collection=name, force=force)
        self._call(self._stub.DeleteCollection, request, retry=False)

    def wait_until_settled(
        self, name: str | None = None, *, timeout: float = 900
    ) -> collections_pb2.Collection:
        """Returns once fitting and calibration have caught up with every write."""
        deadline = time.monotonic() + timeout
        while not (collection := self.get_collection(name)).settled:
            if time.monotonic() > deadline:
                message = f"The collection {collection.name} did not settle in {timeout:g} seconds."
                raise FacewardError(Reason.DEADLINE_EXCEEDED, message)
            time.sleep(0.05)
        return collection

    def add_model(
        self, name: str, sha256: str, constants: str, *, bgr: bool, mean: float, scale: float
    ) -> models_pb2.Model:
        """Registers a file by its sum. `faceward model add` fits these values and calls this."""
        request = models_pb2.AddModelRequest(
            name=name,
            sha256=sha256,
            preprocessing=models_pb2.Preprocessing(bgr=bgr, mean=mean, scale=scale),
            constants=constants,
        )
        return self._call(self._stub.AddModel, request, retry=False).model

    def list_models(self) -> Iterator[models_pb2.Model]:
        return self._pages(self._stub.ListModels, models_pb2.ListModelsRequest(), "models")

    def _named(self, name: str | None) -> str:
        return self.collection if name is None else name
