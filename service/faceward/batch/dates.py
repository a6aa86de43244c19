"""Dates as people and spreadsheets write them. One that has two readings is refused."""

import calendar
import contextlib
import functools
import re
from collections.abc import Set
from datetime import date, datetime, time, timedelta
from typing import Literal, TypeAlias

from faceward.errors import invalid

DateOrder: TypeAlias = Literal["dmy", "mdy"] | None

_MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
    if name
} | {"sept": 9}
_CLOCK = re.compile(r"[T\s](\d\d?):(\d\d\S*?)\s?([AP]M)?\s?(Z|UTC|GMT|[+-][\d:]+)?$", re.IGNORECASE)
_SEPARATORS = re.compile(r"[-/.,\s年月日]+")
# Personnel systems write 9999-12-31 for "no end", and the end of that day is no datetime.
_LAST_DAY = date(9999, 12, 29)
# For "no date" they write zeros, or the first day that their database or spreadsheet can hold.
_ZEROS = re.compile(r"0[-0/.: ]*|(1900-01-00|0?0[/.]0?1[/.](19)?00|0?1/0?0/(19)?00)( [0:]+)?")
_LAST_YEAR_OF_NO_DATE = 1900
_EPOCHS = {date(1901, 1, 1), date(1904, 1, 1), date(1969, 12, 31), date(1970, 1, 1)}
_YEARS_WITH_ZONES = (1972, 2996)  # Windows knows the local time of no others.
_LONGEST = 100


def read_expiry(text: str, order: DateOrder = None) -> datetime:
    """A date alone lasts to the end of that day."""
    return read_time(text, order, "expiry", day_end=True)


def means_no_date(text: str) -> bool:
    """Such as 0000-00-00, 1900-01-01 or 1970-01-01."""
    days = possible_days(text, None)
    if not days:
        return bool(_ZEROS.fullmatch(text))
    return all(day.year <= _LAST_YEAR_OF_NO_DATE or day in _EPOCHS for day in days)


def read_time(text: str, order: DateOrder, what: str, *, day_end: bool = False) -> datetime:
    """A date alone is that day's start, or its end. Without a zone, it is this machine's time."""
    try:
        days, clock = _days_and_clock(text, order)
        if len(days) > 1:
            first, second, *_ = sorted(days)
            raise invalid(
                f"The {what} {text!r} could be {first} or {second}. Write it year first, or enroll "
                "with --date-order."
            )
        (day,) = days
        day = min(day, _LAST_DAY)
        if clock:
            return _with_zone(datetime.combine(day, _time(clock)))
        return _with_zone(datetime.combine(day + timedelta(days=day_end), time()))
    except (ValueError, OverflowError):
        hint = " Format the spreadsheet's column as dates." if text.isdecimal() else ""
        message = f"The {what} {text[:_LONGEST]!r} is not a date like 2030-01-31"
        raise invalid(f"{message} or 2030-01-31 17:00.{hint}") from None


def possible_days(text: str, order: DateOrder) -> Set[date]:
    """Every day that the text could mean. There are none if it is no date."""
    try:
        return _days_and_clock(text, order)[0]
    except (ValueError, OverflowError):
        return set()


def has_surely_passed(text: str, order: DateOrder) -> bool:
    """Whether it is a date before today on every reading, so that a doubt does not matter."""
    return max(possible_days(text, order), default=date.max) < datetime.now().astimezone().date()


def _with_zone(moment: datetime) -> datetime:
    first, last = _YEARS_WITH_ZONES  # Both are leap years, so they have every day.
    if moment.tzinfo:
        return moment
    if first <= moment.year <= last:
        return moment.astimezone()
    nearest = moment.replace(year=first if moment.year < first else last)
    return moment.replace(tzinfo=nearest.astimezone().tzinfo)


@functools.lru_cache(maxsize=2**14)  # A row asks several times, and many rows share a date.
def _days_and_clock(text: str, order: DateOrder) -> tuple[Set[date], re.Match[str] | None]:
    if len(text) > _LONGEST:
        raise ValueError(text)
    clock = _CLOCK.search(text)
    return _readings(text[: clock.start()] if clock else text, order), clock


def _readings(text: str, order: DateOrder) -> set[date]:
    with contextlib.suppress(ValueError):
        return {date.fromisoformat(text)}
    first, second, third = words = [word for word in _SEPARATORS.split(text.lower()) if word]
    layouts = {"ymd": (first, second, third), "dmy": (third, second, first)}
    layouts["mdy"] = (third, first, second)
    if first.isdecimal() and len(first) == 4:
        possible = ["ymd"]
    elif any(word in _MONTHS for word in words):
        possible = ["mdy" if first in _MONTHS else "dmy"]
    else:
        possible = [order] if order else ["dmy", "mdy"]
    if len(third) == 2 and len(first) <= 2 and not order:
        possible.append("ymd")
    days = set()
    for year, month, day in map(layouts.__getitem__, possible):
        if len(year) in (2, 4):
            with contextlib.suppress(ValueError):
                full_year = int(year) + (2000 if len(year) == 2 else 0)
                days.add(date(full_year, int(_MONTHS.get(month, month)), int(day)))
    return days


def _time(clock: re.Match[str]) -> time:
    hours, rest, half, zone = clock.groups("")
    hour = int(hours)
    if half and hour <= 12:
        hour = hour % 12 + (12 if half.upper() == "PM" else 0)
    return time.fromisoformat(f"{hour:02}:{rest}{'Z' if zone.isalpha() else zone}")
