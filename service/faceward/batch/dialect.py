"""What a row says of consent, status and dates, in the words and date order of one site."""

import functools
import re
import unicodedata
from collections.abc import Sequence, Set
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from urllib.parse import unquote

from faceward.batch.answers import answer
from faceward.batch.cells import dates, filled, line, quoted, words
from faceward.batch.dates import DateOrder, has_surely_passed, possible_days, read_expiry, read_time
from faceward.batch.hints import OPPOSITES
from faceward.batch.plan import Ending
from faceward.batch.table import Row
from faceward.errors import FacewardError, invalid
from faceward.text.consent import is_bare_yes, is_dated, is_given, is_link, is_refused

_NO = "0|false|n|no"
# The whole cell has to fit, or "Temporary layoff" and "Probation failed" would.
_ACTIVE_WORD = (
    r"(active|current(ly)?|employed|employee|enabled|(re ?)?hired?|permanent|regular|staff|"
    r"(on )?probation(ary)?|working|(full|part) ?time|contractor|temporary|intern|assignment)"
)
_ACTIVE = re.compile(rf"1|true|y|yes|a|{_ACTIVE_WORD}( {_ACTIVE_WORD})*")
_ENDED = re.compile(
    rf"^({_NO}|t)$|\b(terminated|termed|inactive|not active|not employed|no longer|left|leaver|"
    r"former|ex employee|resigned|retired|dismissed|fired|deceased|separated|ended|expired|"
    r"laid off|redundant|exited|departed|quit|"
    r"disabled|deactivated|offboarded|suspended|blocked|banned|revoked|withdrawn)\b"
)
_FLAGS = {
    "withdrawn": "--refused-consent if it means a withdrawal, or else with --given-consent",
    "ended": "--ended-status if it means that the person has left, or else with --active-status",
}
_NO_DATE_ACROSS_THE_SPACE = re.compile(r"\d{3} \d{4}")
_FARTHEST_START = timedelta(days=20 * 365)


def _starts(row: Row) -> list[str]:
    return dates(row, "start") + dates(row, "rehire")


def _said(status: str) -> str:
    return words(status) or status  # A mark such as ✓ has no words.


@functools.lru_cache(maxsize=1024)
def _is_active_in_english(said: str) -> bool | None:
    if _ENDED.search(said):
        return False
    return True if _ACTIVE.fullmatch(said) else None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", line(text)).casefold()


def _after(cell: str, site_words: Sequence[str]) -> str | None:
    """What follows, if the cell starts with one of these words. The longest that fits counts."""
    if not site_words:
        return None
    rests = [
        rest
        for word in site_words
        if (rest := _folded(cell).removeprefix(_folded(word))) != _folded(cell)
        and not (rest and (rest[0].isalnum() or word.isdecimal()))
    ]
    return min(rests, key=len, default=None)


def _as_one_consent(given: Sequence[str]) -> str:
    """Each is consent. A yes stays beside a mere reference, which may be an old yes's number."""
    parts = [text for text in dict.fromkeys(given) if not is_bare_yes(text)]
    if not parts:
        return next(iter(given), "")
    text = _references_and_dates(parts)
    if len(parts) == len(set(given)) or is_dated(text):
        return text
    return next(filter(is_given, (f"yes; {text}", f"{text}; yes")), text)  # A link must be first.


def _references_and_dates(parts: list[str]) -> str:
    """In that order, whatever the order of the columns."""
    if len(parts) == 1:
        return parts[0]
    parts = [part for part in parts if not any(f" {part} " in f" {p} " for p in {*parts} - {part})]
    parts.sort(key=lambda part: bool(possible_days(part, None)))
    # Some references, such as #12, count only at the end of a text.
    texts = (functools.reduce(_joined, order) for order in (parts, parts[::-1]))
    return next(filter(is_given, texts), parts[0])


def _joined(first: str, second: str) -> str:
    """With a mere space, form-2291 and 05/03/2024 would read as the 3rd of May 2291."""
    is_clear = _NO_DATE_ACROSS_THE_SPACE.fullmatch(f"{first[-3:]} {second[:4]}")
    return f"{first} {second}" if is_clear else f"{first}; {second}"


@dataclass(frozen=True, slots=True)
class Dialect:
    """How one site writes its dates, and its own words for a status and for consent."""

    date_order: DateOrder = None
    active_words: Sequence[str] = ()
    ended_words: Sequence[str] = ()
    given_words: Sequence[str] = ()
    refused_words: Sequence[str] = ()

    def ending(self, row: Row) -> Ending | None:
        """It never raises, since a fault in one cell must not keep a leaver's door open."""
        withdrawal, leaving = self._withdrawal(row), self._leaving(row)
        why = withdrawal or leaving
        return Ending(why, bool(withdrawal), bool(leaving)) if why else None

    def is_rehire(self, row: Row, ended: Row) -> bool:
        """Whether the dates show that `row` began after the employment in `ended`."""
        starts = self._days(_starts(row))
        old_starts, old_ends = self._days(_starts(ended)), self._days(self._ends(ended))
        if not (starts and (old_starts or old_ends)):
            return False
        start = max(map(min, starts))
        return all(start > max(days) for days in old_starts) and (
            not old_ends or start >= min(map(max, old_ends))
        )

    def consent(self, row: Row) -> str:
        """Of a row that ends nothing. What its cells say, as one text."""
        given = []
        for cell in filled(row, "consent"):
            given.append(self._in_plain_words(line(cell)))
            if not is_given(given[-1]):
                raise invalid(
                    f"It is unclear whether {quoted(cell)} is consent. Write yes, the date of "
                    "the consent or a reference such as form-2291, or say what your words mean "
                    "with --given-consent or --refused-consent."
                )
        return given[0] if len(given) == 1 else _as_one_consent(given)

    def says_active(self, row: Row) -> bool:
        """Of a row that ends nothing."""
        for meaning, flags in _FLAGS.items():
            for cell in dates(row, meaning):
                if self._keeps_out(row, meaning, cell) is None:
                    raise invalid(
                        f"It is unclear what {quoted(cell)} means in the {meaning} column. Write "
                        f"yes or no, or name the word with {flags}."
                    )
        statuses = filled(row, "status")
        for status in statuses:
            if not self._is_active(status):
                raise invalid(
                    f"It is unclear whether the status {quoted(status)} may enter. Say so with "
                    "--active-status or --ended-status, or name its column with --ignore-column."
                )
        return bool(statuses)

    def expiry(self, row: Row) -> datetime | None:
        """The earliest, if there are several."""
        return min((read_expiry(c, self.date_order) for c in self._ends(row)), default=None)

    def start(self, row: Row) -> datetime | None:
        """The latest, if there are several. One with two readings in the past is left out."""
        starts = []
        for cell in _starts(row):
            try:
                starts.append(read_time(cell, self.date_order, "start"))
            except FacewardError:
                if not has_surely_passed(cell, self.date_order):
                    raise
            if starts and starts[-1] > datetime.now(UTC) + _FARTHEST_START:
                raise invalid(
                    f"The start {cell!r} reads as the year {starts[-1].year}. Write it in full."
                )
        return max(starts, default=None)

    def _in_plain_words(self, cell: str) -> str:
        """A named folder is no yes by itself, since a formula also writes it for a blank cell."""
        if not is_link(cell):
            rest = _after(cell, self.given_words)
            return cell if rest is None else f"yes{rest}"
        folders = [f"{word.rstrip('/')}/" for word in self.given_words]
        folder = max(filter(f"{cell}/".startswith, folders), key=len, default="")
        return f"ref {unquote(cell[len(folder) :])}" if folder else cell

    def _withdrawal(self, row: Row) -> str | None:
        for cell in row.all("consent"):
            if self._refuses_consent(cell):
                return f"The consent cell says {quoted(cell)}."
        for cell in row.all("withdrawn"):
            if self._keeps_out(row, "withdrawn", cell):
                return f"The withdrawn cell says {quoted(cell)}."
        return None

    def _leaving(self, row: Row) -> str | None:
        for cell in row.all("ended"):
            if self._keeps_out(row, "ended", cell):
                return f"The ended cell says {quoted(cell)}."
        for cell in row.all("status"):
            if self._is_active(cell) is False:
                return f"The status cell says {quoted(cell)}."
        for cell in self._ends(row):
            try:
                has_passed = read_expiry(cell, self.date_order) <= datetime.now(UTC)
            except FacewardError:
                has_passed = has_surely_passed(cell, self.date_order)
            if has_passed:
                return f"The expiry {cell!r} has passed."
        return None

    def _ends(self, row: Row) -> list[str]:
        """The end dates, without those that are surely before the row's rehire date."""
        ends = dates(row, "expiry")
        if not (rehires := self._days(dates(row, "rehire"))):
            return ends
        rehired = max(map(min, rehires))
        last_days = (max(possible_days(cell, self.date_order), default=date.max) for cell in ends)
        return [cell for cell, last_day in zip(ends, last_days, strict=True) if last_day >= rehired]

    def _days(self, cells: list[str]) -> list[Set[date]]:
        """For each cell that is a date, the days that it could mean."""
        found = (possible_days(cell, self.date_order) for cell in cells)
        return [days for days in found if days]

    def _keeps_out(self, row: Row, meaning: str, cell: str) -> bool | None:
        """For a cell under `withdrawn` or `ended`, where a yes does. None if it is unclear."""
        if is_bare_yes(cell) or re.fullmatch(_NO, words(cell)):
            return is_bare_yes(cell)
        if meaning == "withdrawn":
            if is_given(cell) or words(cell) == "withdrawn":
                return True
            good, bad = self.given_words, self.refused_words
        else:
            good, bad = self.active_words, self.ended_words
        if (rest := _after(cell, [*good, *bad])) is None:
            return None
        # A site that names Ja for its consent column does not mean consent by Ja under Widerruf.
        word = _folded(cell).removesuffix(rest)
        if (is_yes := answer(word)) is not None:
            return is_yes or (None if rest else False)
        if word in map(_folded, bad):
            return True
        # The word may be a yes in a language that `answer` lacks, named for the other column.
        others = filled(row, OPPOSITES[meaning])
        is_its_own = others and all(_after(other, [word]) is None for other in others)
        has_other_column = OPPOSITES[meaning] in row.meanings
        return None if rest or (has_other_column and not is_its_own) else False

    def _refuses_consent(self, cell: str) -> bool:
        if _after(cell, self.given_words) == "":
            return False
        return is_refused(cell) or _after(cell, self.refused_words) is not None

    def _is_active(self, status: str) -> bool | None:
        said = _said(status)
        if said in map(_said, self.ended_words):
            return False
        if said in map(_said, self.active_words):
            return True
        return _is_active_in_english(said)
