"""People's and keys' details, as requests carry them."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from faceward.errors import invalid
from faceward.v1 import common_pb2, people_pb2

Status: TypeAlias = Literal["active", "suspended", "banned"]


def listed(names: Iterable[str]) -> list[str]:
    """One name alone is not taken for a list of letters."""
    return [names] if isinstance(names, str) else list(names)


def groups_message(groups: Iterable[str] | None) -> common_pb2.Groups | None:
    return None if groups is None else common_pb2.Groups(names=listed(groups))


def status_value(status: Status | None) -> "people_pb2.PersonStatus.ValueType":
    try:
        return people_pb2.PersonStatus.Value(f"PERSON_STATUS_{(status or 'unspecified').upper()}")
    except ValueError:
        raise invalid(f"A status is active, suspended or banned; {status!r} is not.") from None
