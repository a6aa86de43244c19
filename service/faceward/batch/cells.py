"""What the cells of one manifest row say, in the words that personnel systems use."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from faceward.batch.dates import DateOrder, has_surely_passed, possible_days, read_expiry, read_time
from faceward.batch.plan import Ending
from faceward.batch.table import Row
from faceward.batch.workbook import NO_VALUE
from faceward.errors import FacewardError, invalid

_FORMULA_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|CALC!)")
# What an export leaves of an ID that it took for a number.
_SPOILT_NUMBER = re.compile(r"\d+\.0|\d([.,]\d+)?E\+\d+")
_BLANK = {"-", "–", "—", "n/a", "null"}
_NONE = {"never", "none"}
_NO = "0|false|n|no"
_NO_CONSENT = re.compile(
    rf"^({_NO})$|\b(declined|denied|refused|rejected|revoked|rescinded|retracted|objected|"
    r"cancell?ed|expired|withdraw(n|al)?|withdrew|withheld|opt(ed)? out|no consent|"
    r"not (given|granted|consented|obtained))\b"
)
_NO_WITH_A_REMARK = re.compile(r"no(\s*[,;(]|\s+[-–—])", re.IGNORECASE)  # unlike "No. 7"
_NO_REFERENCE = {*_NONE, "pending", "requested", "tbc", "tbd", "unknown", "?"}
_YES = {"1", "true", "y", "yes", "given", "granted"}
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
_FARTHEST_START = timedelta(days=20 * 365)


@functools.lru_cache(maxsize=1024)  # A column of statuses has a few values.
def _words(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", cell).casefold()))


def _line(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def _filled(row: Row, meaning: str) -> list[str]:
    return [cell for cell in row.all(meaning) if cell.casefold() not in _BLANK]


def _dates(row: Row, meaning: str) -> list[str]:
    return [cell for cell in _filled(row, meaning) if cell.casefold() not in _NONE]


def _starts(row: Row) -> list[str]:
    return _dates(row, "start") + _dates(row, "rehire")


def check_shape(row: Row, width: int) -> None:
    """Raises unless it is sure whose row this is, and which cell is which."""
    if row.width > width:
        raise invalid(
            f"The row has {row.width} cells, and the header {width}. Put quotes around a cell "
            "that holds the separator."
        )
    person_id = row.one("id")
    if not person_id:
        raise invalid("The row has no ID.")
    if _SPOILT_NUMBER.fullmatch(person_id) or _FORMULA_ERROR.fullmatch(person_id):
        raise invalid(
            "The ID was spoilt as a number or formula. Make its column text, and fill it anew."
        )


def check_formulas(row: Row) -> None:
    for meaning, cells in row.by_meaning.items():
        for cell in cells if meaning != "photo" else ():
            if cell == NO_VALUE:
                raise invalid(
                    f"The {meaning} cell is a formula without a saved value. Open the workbook in "
                    "a spreadsheet program, and save it again."
                )
            if _FORMULA_ERROR.fullmatch(cell):
                raise invalid(f"The {meaning} cell holds the error {cell}.")


def name(row: Row) -> str:
    """A column headed Name may be the whole name, or the half that another column lacks."""
    whole, first, last = (_line(row.one(each)) for each in ("name", "first_name", "last_name"))
    if bool(first) == bool(last) and (whole or not first):
        return whole
    known = f" {_words(whole)} "
    first, last = ("" if whole and f" {_words(part)} " in known else part for part in (first, last))
    return " ".join(filter(None, (first, whole, last)))


def consent(row: Row) -> str:
    """A reference goes before a plain yes. A placeholder is no consent, so it counts as blank."""
    stated = [cell for cell in _filled(row, "consent") if cell.casefold() not in _NO_REFERENCE]
    return _line(min(stated, key=lambda cell: cell.casefold() in _YES, default=""))


def groups(row: Row) -> set[str] | None:
    """None if the row says nothing. The word `none` stands for no groups."""
    if not (cells := _filled(row, "groups")):
        return None
    names = {_line(name) for cell in cells for name in re.split(r"[,;|\n]", cell)}
    return {name for name in names if name and name.casefold() not in _NONE}


def says_never_expires(row: Row) -> bool:
    return bool(_filled(row, "expiry")) and not _dates(row, "expiry")


@dataclass(frozen=True, slots=True)
class Dialect:
    """How one site writes its dates, and its own words for a status."""

    date_order: DateOrder = None
    active_words: Sequence[str] = ()
    ended_words: Sequence[str] = ()

    def ending(self, row: Row) -> Ending | None:
        """It never raises, since a fault in one cell must not keep a leaver's door open."""
        for cell in row.all("consent"):
            if _NO_CONSENT.search(_words(cell)) or _NO_WITH_A_REMARK.match(cell):
                return Ending(f"The consent cell says {cell!r}.", withdraws_consent=True)
        for cell in row.all("status"):
            if self._is_active(cell) is False:
                return Ending(f"The status cell says {cell!r}.")
        for cell in self._ends(row):
            try:
                has_passed = read_expiry(cell, self.date_order) <= datetime.now(UTC)
            except FacewardError:
                has_passed = has_surely_passed(cell, self.date_order)
            if has_passed:
                return Ending(f"The expiry {cell!r} has passed.")
        return None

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

    def says_active(self, row: Row) -> bool:
        statuses = _filled(row, "status")
        if statuses and not any(map(self._is_active, statuses)):
            raise invalid(
                f"It is unclear whether the status {statuses[0]!r} may enter. Say so with "
                "--active-status or --ended-status, or ignore the column with --column status=."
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

    def _ends(self, row: Row) -> list[str]:
        """The end dates, without those that are surely before the row's rehire date."""
        ends = _dates(row, "expiry")
        if not (rehires := self._days(_dates(row, "rehire"))):
            return ends
        rehired = max(map(min, rehires))
        last_days = (max(possible_days(cell, self.date_order), default=date.max) for cell in ends)
        return [cell for cell, last_day in zip(ends, last_days, strict=True) if last_day >= rehired]

    def _days(self, cells: list[str]) -> list[set[date]]:
        """For each cell that is a date, the days that it could mean."""
        found = (possible_days(cell, self.date_order) for cell in cells)
        return [days for days in found if days]

    def _is_active(self, status: str) -> bool | None:
        words = _words(status)
        if words in map(_words, self.ended_words):
            return False
        if words in map(_words, self.active_words):
            return True
        if _ENDED.search(words):
            return False
        return True if _ACTIVE.fullmatch(words) else None
