"""Whether a text names a consent that is known, though an export writes it in another way.

The rule is here because an erased person's consents are kept only as keyed hashes, which storage
makes. It errs towards "known": that keeps a withdrawal in force.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote

from faceward_storage.database import Session

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTHS = {
    name[:letters]: str(number)
    for number, name in enumerate(_MONTH_NAMES, 1)
    for letters in range(3, len(name) + 1)
}
_TIME_OF_DAY = re.compile(r"(?<=[\d日])[t ]\d\d?:\d\d[\d:.]* ?([ap]m|z|utc|[+-][\d:]+)?")
# The console's record of a ticked box. A second tick is a second consent, also on the same day.
_TICK_TIME = re.compile(r"(recorded by \S+ at [-\d]+)t(\d\d):(\d\d):(\d\d)\.(\d+)z$")
_PART = re.compile(r"\d+|[^\W\d_年月日]+")
_COMPACT_DATE = re.compile(r"(?<!\d)(20\d\d)([01]\d)([0-3]\d)(?!\d)")
_WEB_HOST = re.compile(r"https?://[^\s/]+")
_MOST_REMEMBERED = 20
_HASH_CHARACTERS = 12


def is_among(text: str, known: Iterable[str]) -> bool:
    """Also if it is a part of one, as a reference is of that reference with its date."""
    return _is_within(_identity(text), map(_identity, known))


def remembered(newest_first: Iterable[str]) -> tuple[str, ...]:
    """Each in its newest spelling. One that is a part of another stays, as a file may add to it."""
    kept: dict[tuple[str, ...], str] = {}
    for text in filter(None, newest_first):
        kept.setdefault(tuple(sorted(_parts(text))), text)
    return tuple(kept.values())[:_MOST_REMEMBERED]


def fingerprints(session: Session, person_id: str, texts: Iterable[str]) -> str:
    """A line for each text, with a keyed hash of each part that identifies it."""
    fingerprint = session.keyring.fingerprint
    return "\n".join(
        " ".join(
            sorted(
                fingerprint(person_id, b"consent\0" + part.encode())[:_HASH_CHARACTERS]
                for part in _identity(text)
            )
        )
        for text in texts
    )


def are_among(some: str, known: str) -> bool:
    """As `is_among`, for each of some `fingerprints`."""
    others = [line.split() for line in known.splitlines()]
    return all(_is_within(line.split(), others) for line in some.splitlines())


def joined(*several: str | None) -> str | None:
    """Of several `fingerprints`."""
    lines = (line for each in several if each for line in each.splitlines())
    return "\n".join(dict.fromkeys(lines)) or None


def _is_within(parts: list[str], others: Iterable[list[str]]) -> bool:
    return any(Counter(parts) <= Counter(other) for other in others)


def _identity(text: str) -> list[str]:
    """Its numbers, since words change when a form moves. Without any, it is a yes like another."""
    parts = _parts(text)
    numbers = [] if parts == ["1"] else list(filter(str.isdecimal, parts))
    return numbers or ["yes"]


def _parts(text: str) -> list[str]:
    """Its words and numbers. Their order does not count, as a day and a month may be swapped."""
    line = " ".join(unicodedata.normalize("NFKC", unquote(text)).casefold().split())
    line = _TICK_TIME.sub(r"\1 \2\3\4\5", _WEB_HOST.sub("", line))
    line = _COMPACT_DATE.sub(r"\1-\2-\3", _TIME_OF_DAY.sub(" ", line))
    parts = (_shortest(_MONTHS.get(part, part)) for part in _PART.findall(line))
    return list(filter(None, parts))  # A column of numbers with a blank is exported as 4217.0.


def _shortest(part: str) -> str:
    """Without leading zeros, and a year of this century as its last two digits."""
    return re.sub(r"^0*(20(?=\d\d$))?0*", "", part)
