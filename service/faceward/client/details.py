"""People's and keys' details, as requests carry them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias

from faceward.client.values import timestamp
from faceward.errors import invalid
from faceward.v1 import common_pb2, people_pb2

Status: TypeAlias = Literal["active", "suspended", "banned"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Details:
    """A change to a person's details. None leaves one as it is, and an empty list removes all."""

    name: str | None = None
    consent: str | None = None
    consent_withdrawn: bool = False
    status: Status | None = None
    start_time: datetime | None = None
    no_start: bool = False
    expire_time: datetime | None = None
    never_expires: bool = False
    groups: Iterable[str] | None = None
    badges: Iterable[str] | None = None

    def message(self) -> people_pb2.PersonDetails:
        if (self.start_time and self.no_start) or (self.expire_time and self.never_expires):
            raise invalid("A start or an expiry is either set or removed, not both.")
        return people_pb2.PersonDetails(
            name=self.name,
            consent=self.consent,
            consent_withdrawn=self.consent_withdrawn,
            status=_status_value(self.status),
            groups=groups_message(self.groups),
            badges=None if self.badges is None else people_pb2.Badges(numbers=listed(self.badges)),
            **_time("start_time", self.start_time, "no_start", self.no_start),
            **_time("expire_time", self.expire_time, "never_expires", self.never_expires),
        )


def _time(name: str, time: datetime | None, removal: str, is_removed: bool) -> dict[str, Any]:
    return {removal: True} if is_removed else {name: timestamp(time)}


def listed(names: Iterable[str]) -> list[str]:
    """One name alone is not taken for a list of letters."""
    return [names] if isinstance(names, str) else list(names)


def groups_message(groups: Iterable[str] | None) -> common_pb2.Groups | None:
    return None if groups is None else common_pb2.Groups(names=listed(groups))


def _status_value(status: Status | None) -> "people_pb2.PersonStatus.ValueType":
    try:
        return people_pb2.PersonStatus.Value(f"PERSON_STATUS_{(status or 'unspecified').upper()}")
    except ValueError:
        raise invalid(f"A status is active, suspended or banned; {status!r} is not.") from None
