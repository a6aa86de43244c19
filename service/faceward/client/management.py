"""The client's calls about collections, keys and the audit trail."""

import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, Literal

import grpc

from faceward import limits
from faceward.client.connection import Connection
from faceward.client.values import timestamp
from faceward.errors import FacewardError, Reason
from faceward.v1 import admin_pb2, collections_pb2, enrollment_pb2

DAY = 24 * 3600.0
_FIRST_PAGE_SIZE = 100  # small, for a caller who wants only the first few


class Management:
    """Where a call's `name` is None, it is about the client's own collection."""

    def __init__(self, connection: Connection, collection: str) -> None:
        self.collection = collection
        self._connection = connection
        self._stub = connection.stub
        self._call = connection.call

    def _pages(self, method: Callable[..., Any], request: Any, field: str) -> Iterator[Any]:
        request.page_size = _FIRST_PAGE_SIZE
        while True:
            response = self._call(method, request)
            yield from getattr(response, field)
            if not response.next_page_token:
                return
            request.page_token, request.page_size = response.next_page_token, limits.PAGE_SIZE

    def is_ready(self, wait: float = 0) -> bool:
        """Whether the server answers calls, or comes to within `wait` seconds. It needs no key."""
        from grpc_health.v1 import health_pb2, health_pb2_grpc

        health: Any = health_pb2_grpc.HealthStub(self._connection.channel)
        deadline = time.monotonic() + wait
        while True:
            try:
                status = health.Check(health_pb2.HealthCheckRequest(), timeout=3).status
            except grpc.RpcError:
                status = None
            ready = status == health_pb2.HealthCheckResponse.SERVING
            if ready or time.monotonic() >= deadline:
                return bool(ready)
            time.sleep(0.05)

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
    ) -> collections_pb2.Collection:
        request = collections_pb2.UpdateCollectionRequest(
            collection=self._named(name), stranger_rate=stranger_rate, verify_rate=verify_rate
        )
        return self._call(self._stub.UpdateCollection, request).collection

    def delete_collection(self, name: str, *, force: bool = False) -> None:
        request = collections_pb2.DeleteCollectionRequest(collection=name, force=force)
        self._call(self._stub.DeleteCollection, request, retry=False)

    def copy_collection(
        self, source: str, destination: str, *, timeout: float = DAY
    ) -> Iterator[enrollment_pb2.Enrollment]:
        """Copies as it is iterated, and yields an outcome for each person."""
        request = enrollment_pb2.CopyCollectionRequest(source=source, destination=destination)
        for response in self._connection.stream(self._stub.CopyCollection, request, timeout):
            yield from response.enrollments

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

    def create_key(
        self, name: str, role: Literal["door", "enroller", "admin"], collections: Iterable[str] = ()
    ) -> admin_pb2.CreateKeyResponse:
        """The reply's `secret` is shown this once."""
        request = admin_pb2.CreateKeyRequest(
            name=name,
            role=admin_pb2.Role.Value(f"ROLE_{role.upper()}"),
            collections=[collections] if isinstance(collections, str) else collections,
        )
        return self._call(self._stub.CreateKey, request, retry=False)

    def list_keys(self) -> Iterator[admin_pb2.Key]:
        return self._pages(self._stub.ListKeys, admin_pb2.ListKeysRequest(), "keys")

    def revoke_key(self, name: str) -> admin_pb2.Key:
        request = admin_pb2.RevokeKeyRequest(name=name)
        return self._call(self._stub.RevokeKey, request, retry=False).key

    def audit(
        self, *, collection: str = "", person_id: str = "", since: datetime | None = None
    ) -> Iterator[admin_pb2.AuditEntry]:
        """Newest first, over all collections that the key may use unless one is named."""
        request = admin_pb2.ListAuditEntriesRequest(
            collection=collection, person_id=person_id, start_time=timestamp(since)
        )
        return self._pages(self._stub.ListAuditEntries, request, "entries")

    def _named(self, name: str | None) -> str:
        return self.collection if name is None else name
