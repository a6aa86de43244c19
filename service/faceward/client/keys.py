"""The client's calls about API keys."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Literal

from faceward.client.base import Calls
from faceward.client.details import groups_message, listed
from faceward.v1 import admin_pb2


class KeyCalls(Calls):
    def create_key(
        self,
        name: str,
        role: Literal["door", "enroller", "officer", "admin"],
        collections: Iterable[str] = (),
        *,
        liveness: bool | None = None,
        groups: Iterable[str] = (),
    ) -> admin_pb2.CreateKeyResponse:
        """The reply's `secret` is shown this once. By default a door key checks liveness."""
        request = admin_pb2.CreateKeyRequest(
            name=name,
            role=admin_pb2.Role.Value(f"ROLE_{role.upper()}"),
            collections=listed(collections),
            liveness=liveness,
            groups=listed(groups),
        )
        return self._call(self._stub.CreateKey, request, retry=False)

    def get_own_key(self) -> admin_pb2.Key:
        """The key that this client calls with."""
        return self._call(self._stub.GetOwnKey, admin_pb2.GetOwnKeyRequest()).key

    def list_keys(self) -> Iterator[admin_pb2.Key]:
        return self._pages(self._stub.ListKeys, admin_pb2.ListKeysRequest(), "keys")

    def update_key(
        self, name: str, *, liveness: bool | None = None, groups: Iterable[str] | None = None
    ) -> admin_pb2.Key:
        """None leaves a setting as it is. With an empty list of groups the door admits everyone."""
        request = admin_pb2.UpdateKeyRequest(
            name=name, liveness=liveness, groups=groups_message(groups)
        )
        return self._call(self._stub.UpdateKey, request).key

    def rotate_key(
        self, name: str, overlap: timedelta | None = None
    ) -> admin_pb2.RotateKeyResponse:
        """The reply has the new `secret`. The old one works for `overlap`, by default a day."""
        request = admin_pb2.RotateKeyRequest(name=name)
        if overlap is not None:
            request.overlap.FromTimedelta(overlap)
        return self._call(self._stub.RotateKey, request, retry=False)

    def revoke_key(self, name: str) -> admin_pb2.Key:
        request = admin_pb2.RevokeKeyRequest(name=name)
        return self._call(self._stub.RevokeKey, request, retry=False).key

    def reinstate_keys(self, names: Iterable[str] = ()) -> list[admin_pb2.Key]:
        """Lets these door keys work again, or with no names all that the last restore revoked."""
        request = admin_pb2.ReinstateKeysRequest(names=listed(names))
        return list(self._call(self._stub.ReinstateKeys, request, retry=False).keys)
