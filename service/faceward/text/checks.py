"""Checks on callers' text and numbers, made once, where they come in."""

import re
import unicodedata
from collections.abc import Collection
from datetime import UTC, datetime

from faceward import limits
from faceward.errors import FacewardError, Reason, invalid
from faceward.text.invisible import visible

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
LOWEST_RATE, HIGHEST_RATE = 1e-9, 0.1


def at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        message = f"The limit is {limit:,} {what}, and this makes {count:,}."
        raise FacewardError(Reason.LIMIT_EXCEEDED, message)


def text(value: str, what: str, limit: int = limits.TEXT_CHARACTERS) -> str:
    """One line of text, composed, so that it is the same however it was typed."""
    # Composing shortens text at most fourfold, and is too slow to try on megabytes.
    value = unicodedata.normalize("NFC", value) if len(value) <= 4 * limit else value
    at_most(len(value), limit, f"characters in a {what}")
    if _CONTROL.search(value):
        raise invalid(f"The {what} holds a control character, such as a tab or a line break.")
    return value


def person_id(value: str) -> str:
    """With any invisible characters left in, since a stored ID may have them."""
    value = text(value, "person ID", limits.ID_CHARACTERS)
    if not value:
        raise invalid("The person ID is empty.")
    if value != value.strip():
        raise invalid(f"The person ID {value!r} starts or ends with a space.")
    return value


def groups(names: Collection[str]) -> tuple[str, ...]:
    """In order, and without repeats."""
    at_most(len(names), limits.GROUPS, "groups")
    checked = {visible(text(each, "group name", limits.ID_CHARACTERS)) for each in names}
    if "" in checked:
        raise invalid("A group name is empty.")
    return tuple(sorted(checked))


def badge(value: str) -> str:
    if not (number := visible(text(value, "badge number", limits.ID_CHARACTERS)).strip()):
        raise invalid("A badge number is empty.")
    return number


def badges(numbers: Collection[str]) -> tuple[str, ...]:
    """In the order given, and without repeats."""
    at_most(len(numbers), limits.BADGES, "badges a person")
    return tuple(dict.fromkeys(map(badge, numbers)))


def name(value: str, what: str) -> str:
    if not _NAME.fullmatch(value):
        raise invalid(
            f"A {what} name is 1 to 63 letters, digits, dots, hyphens and underscores, starting "
            f"with a letter or digit; {value[:80]!r} is not."
        )
    return value


def rate(value: float, what: str) -> float:
    if not LOWEST_RATE <= value <= HIGHEST_RATE:
        raise invalid(
            f"The {what} is a share from {LOWEST_RATE:g} to {HIGHEST_RATE:g}, such as 0.001 for "
            f"0.1%; {value:g} is not."
        )
    return value


def expiry(time: datetime) -> datetime:
    if time <= datetime.now(UTC):
        raise invalid(f"The expiry {time.isoformat(timespec='seconds')} has passed.")
    return time
