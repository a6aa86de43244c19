"""The client's calls about API keys."""

from collections.abc import Iterable, Iterator
from typing import Literal

from faceward.client.base import Calls
from faceward.v1 import (
    admin_pb2,
)


class KeyCalls(Calls):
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
