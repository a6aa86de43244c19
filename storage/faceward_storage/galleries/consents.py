"""When two texts name one consent, though an export has changed how it is written.

The rule is here because an erased person's consent is kept only as a keyed hash, which storage
makes. It errs towards "the same": that keeps a withdrawal in force.
"""

import re
import unicodedata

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
_PART = re.compile(r"\d+|[^\W\d_年月日]+")


def is_same(text: str, other: str) -> bool:
    return _parts(text) == _parts(other)


def fingerprint(session: Session, person_id: str, text: str) -> str:
    """Equal for the texts that `is_same` takes for one."""
    return session.keyring.fingerprint(person_id, b"consent\0" + " ".join(_parts(text)).encode())


def _parts(text: str) -> list[str]:
    """Its words and numbers in any order, since a date's day and month can change places."""
    line = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    line = _TIME_OF_DAY.sub(" ", line)
    parts = (_shortest(_MONTHS.get(part, part)) for part in _PART.findall(line))
    return sorted(filter(None, parts))  # A column of numbers with a blank is exported as 4217.0.


def _shortest(part: str) -> str:
    """Without leading zeros, and a year of this century as its last two digits."""
    return re.sub(r"^0*(20(?=\d\d$))?0*", "", part)
