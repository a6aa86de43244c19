"""The client's calls about API keys."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import Literal, TypeAlias

from faceward.client.base import Calls
from faceward.client.details import groups_message, listed
from faceward.errors import invalid
from faceward.v1 import admin_pb2

Mode: TypeAlias = Literal["face", "badge-and-face"]
Dates: TypeAlias = Iterable[date | str] | date


def _mode(mode: Mode | None) -> "admin_pb2.Mode.ValueType":
    try:
        return admin_pb2.Mode.Value(f"MODE_{(mode or 'unspecified').upper().replace('-', '_')}")
    except ValueError:
        raise invalid(f"A mode is face or badge-and-face; {mode!r} is not.") from None


def _dates(dates: Dates) -> list[str]:
    return [str(each) for each in ([dates] if isinstance(dates, date | str) else dates)]


class KeyCalls(Calls):
    def create_key(
        self,
        name: str,
        role: Literal["door", "enroller", "officer", "admin", "archiver"],
        collections: Iterable[str] = (),
        *,
        liveness: bool | None = None,
        groups: Iterable[str] = (),
        hours: Iterable[str] = (),
        holidays: Dates = (),
        time_zone: str = "",
        mode: Mode | None = None,
    ) -> admin_pb2.CreateKeyResponse:
        """The reply's `secret` is shown this once. By default a door key checks liveness.

        `hours` are like "staff=Mon-Fri 07:00-19:00", and need a `time_zone` like "Europe/Berlin".
        """
        request = admin_pb2.CreateKeyRequest(
            name=name,
            role=admin_pb2.Role.Value(f"ROLE_{role.upper()}"),
            collections=listed(collections),
            liveness=liveness,
            groups=listed(groups),
            hours=listed(hours),
            holidays=_dates(holidays),
            time_zone=time_zone,
            mode=_mode(mode),
        )
        return self._call(self._stub.CreateKey, request, retry=False)

    def get_own_key(self) -> admin_pb2.Key:
        """The key that this client calls with, and its `permissions`."""
        return self._call(self._stub.GetOwnKey, admin_pb2.GetOwnKeyRequest()).key

    def list_keys(self) -> Iterator[admin_pb2.Key]:
        return self._pages(self._stub.ListKeys, admin_pb2.ListKeysRequest(), "keys")

    def update_key(
        self,
        name: str,
        *,
        liveness: bool | None = None,
        groups: Iterable[str] | None = None,
        hours: Iterable[str] | None = None,
        holidays: Dates | None = None,
        time_zone: str | None = None,
        mode: Mode | None = None,
        etag: str = "",
    ) -> admin_pb2.Key:
        """None leaves a setting as it is. A list replaces the stored one, and may be empty."""
        request = admin_pb2.UpdateKeyRequest(
            name=name,
            liveness=liveness,
            groups=groups_message(groups),
            hours=None if hours is None else admin_pb2.Lines(lines=listed(hours)),
            holidays=None if holidays is None else admin_pb2.Lines(lines=_dates(holidays)),
            time_zone=time_zone,
            mode=_mode(mode),
            etag=etag,
        )
        return self._call(self._stub.UpdateKey, request).key

    def rotate_key(
        self, name: str, overlap: timedelta | None = None, *, etag: str = ""
    ) -> admin_pb2.RotateKeyResponse:
        """The reply has the new `secret`. The old one works for `overlap`, by default a day.

        Older secrets keep their own ends, but an overlap of zero ends them all.
        """
        request = admin_pb2.RotateKeyRequest(name=name, etag=etag)
        if overlap is not None:
            request.overlap.FromTimedelta(overlap)
        return self._call(self._stub.RotateKey, request, retry=False)

    def revoke_key(self, name: str, *, etag: str = "") -> admin_pb2.Key:
        request = admin_pb2.RevokeKeyRequest(name=name, etag=etag)
        return self._call(self._stub.RevokeKey, request, retry=False).key

    def reinstate_keys(self, names: Iterable[str] = ()) -> list[admin_pb2.Key]:
        """Lets these door keys work again, or with no names all that the last restore revoked."""
        request = admin_pb2.ReinstateKeysRequest(names=listed(names))
        return list(self._call(self._stub.ReinstateKeys, request, retry=False).keys)
