"""People's and keys' details, as requests carry them."""

from collections.abc import Iterable

from faceward.v1 import common_pb2


def listed(names: Iterable[str]) -> list[str]:
    """One name alone is not taken for a list of letters."""
    return [names] if isinstance(names, str) else list(names)


def groups_message(groups: Iterable[str] | None) -> common_pb2.Groups | None:
    return None if groups is None else common_pb2.Groups(names=listed(groups))
