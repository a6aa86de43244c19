"""Reads a badge as the card that it stands for. Several spellings may be one card."""

import re
from typing import NamedTuple

_BADGE = re.compile(r"(?:([0-9]+):)?([0-9]+)|0x[0-9a-f]+|0b[01]+", re.IGNORECASE | re.ASCII)


class Card(NamedTuple):
    facility: int | None  # None leaves it to the door
    number: int
    is_decimal: bool


def parse(badge: str) -> Card | None:
    """None for a badge that is no number."""
    if (found := _BADGE.fullmatch(badge)) is None:
        return None
    facility, decimal = found.groups()
    if decimal is None:
        return Card(None, int(badge, 0), False)
    return Card(None if facility is None else int(facility), int(decimal), True)


def key(badge: str) -> str:
    """`NUMBER` or `FACILITY:NUMBER` in plain decimal. Any other badge is its own key."""
    if badge.isascii() and badge.isdecimal():  # as most are, and a replica reads all at its start
        return badge.lstrip("0") or "0"
    if (card := parse(badge)) is None:
        return badge
    return str(card.number) if card.facility is None else f"{card.facility}:{card.number}"


def without_facility(card_key: str) -> str | None:
    """The bare number that a door with this facility code would send as the same card."""
    facility, _, number = card_key.partition(":")
    return number if card_key.isascii() and facility.isdecimal() and number.isdecimal() else None
