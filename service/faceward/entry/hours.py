"""A door's weekly hours. They are read off the local clock, and so follow daylight saving."""

import contextlib
import functools
import re
import zoneinfo
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Self

from faceward import limits
from faceward.errors import FacewardError, invalid
from faceward.text import checks

_WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_NAMES = (*_WEEK, "holidays")
_DAYS = {name[:n]: day for day, name in enumerate(_DAY_NAMES) for n in range(3, len(name) + 1)}
_HOLIDAY = 7  # A holiday is an eighth kind of day, and no day of the week.
_MIDNIGHT = 24 * 60
_DAY = timedelta(days=1)
_DASH = re.compile(" ?[-\u2010-\u2015\u2212] ?")
_DAYS_AND_TIMES = re.compile(r"([a-z][a-z ,-]*?) ([0-9].*)")
_TIMES = re.compile("([0-9]{1,2}):([0-5][0-9])-([0-9]{1,2}):([0-5][0-9])")


@dataclass(frozen=True, slots=True)
class Period:
    """Such as `staff=Mon-Fri 07:00-19:00`. One that crosses midnight begins on its days."""

    group: str  # empty for everyone
    days: frozenset[int]
    start: int  # in minutes after midnight
    end: int

    def __str__(self) -> str:
        times = "-".join(f"{each // 60:02}:{each % 60:02}" for each in (self.start, self.end))
        return f"{self.group}{'=' if self.group else ''}{_written_days(self.days)} {times}"

    def covers(self, yesterday: int, today: int, minute: int) -> bool:
        if self.start < self.end:
            return today in self.days and self.start <= minute < self.end
        if minute >= self.start:
            return today in self.days
        # A holiday shuts the door for the whole date, even on a night that began before it.
        is_shut_today = today == _HOLIDAY and _HOLIDAY not in self.days
        return minute < self.end and yesterday in self.days and not is_shut_today


@dataclass(frozen=True, slots=True)
class Hours:
    periods: tuple[Period, ...]
    holidays: frozenset[date]
    zone: zoneinfo.ZoneInfo

    @classmethod
    def read(cls, lines: Sequence[str], holidays: Sequence[str], time_zone: str) -> Self | None:
        """None for a door that has no hours, and so is always open."""
        if not lines:
            if holidays:
                raise invalid(
                    "Holidays need hours, since a door without any is always open. To shut it on "
                    "holidays alone, give it the hours `Mon-Sun 00:00-24:00`."
                )
            return None
        if not time_zone:
            raise invalid("Hours need the door's time zone, such as Europe/Berlin.")
        return cls(read_periods(lines), frozenset(read_holidays(holidays)), read_zone(time_zone))

    @property
    def groups(self) -> set[str]:
        return {period.group for period in self.periods if period.group}

    def cover(self, folded_groups: Collection[str], now: datetime) -> bool:
        """Whether someone in these groups may enter."""
        local = now.astimezone(self.zone)
        day, minute = local.date(), 60 * local.hour + local.minute
        yesterday, today = self._kind(day - _DAY), self._kind(day)
        return any(
            period.covers(yesterday, today, minute)
            for period in self.periods
            if not period.group or period.group.casefold() in folded_groups
        )

    def _kind(self, day: date) -> int:
        return _HOLIDAY if day in self.holidays else day.weekday()


def read_periods(lines: Sequence[str]) -> tuple[Period, ...]:
    """In the order given, without repeats. A line with several times gives one for each."""
    checks.at_most(len(lines), limits.PERIODS, "periods in a door's hours")
    periods = tuple(dict.fromkeys(period for line in lines for period in _read_line(line)))
    checks.at_most(len(periods), limits.PERIODS, "periods in a door's hours")
    return periods


def read_holidays(written: Sequence[str]) -> list[date]:
    checks.at_most(len(written), limits.HOLIDAYS, "holidays")
    return sorted({_read_date(each) for each in written})


def read_zone(name: str) -> zoneinfo.ZoneInfo:
    if known := _zone_names().get(name.strip().casefold()):
        return zoneinfo.ZoneInfo(known)
    raise invalid(f"{name[:80]!r} is not a time zone's name, such as Europe/Berlin or UTC.")


@functools.cache
def _zone_names() -> dict[str, str]:
    # `localtime` is the machine's own zone, on which replicas may differ.
    return {name.casefold(): name for name in zoneinfo.available_timezones() - {"localtime"}}


def _read_date(written: str) -> date:
    if "W" not in written:  # ISO's name for a week would be read as its Monday alone.
        with contextlib.suppress(ValueError):
            return date.fromisoformat(written.strip())
    raise invalid(f"The holiday {written[:80]!r} is not a date like 2030-12-25.")


def _read_line(line: str) -> Iterable[Period]:
    group, has_group, when = checks.text(line, "line of hours").rpartition("=")
    if has_group:  # An empty name, as from an unset shell variable, must not mean everyone.
        (group,) = checks.groups([group])
    parts = _DAYS_AND_TIMES.fullmatch(_DASH.sub("-", " ".join(when.lower().split())))
    if not parts:
        raise _not_hours(line, "it needs days and then times")
    days = frozenset(day for each in parts[1].split(",") for day in _read_days(line, each.strip()))
    return [Period(group, days, *_read_times(line, each.strip())) for each in parts[2].split(",")]


def _read_days(line: str, written: str) -> Iterable[int]:
    ends = [_DAYS.get(name) for name in written.split("-")]
    match ends:
        case [int(day)]:
            return [day]
        case [int(first), int(last)] if _HOLIDAY not in ends and first != last:
            return [(first + step) % 7 for step in range((last - first) % 7 + 1)]
    raise _not_hours(line, f"{written[:40]!r} is not Mon to Sun, a range of them, or Hol")


def _read_times(line: str, written: str) -> tuple[int, int]:
    if not (times := _TIMES.fullmatch(written)):
        raise _not_hours(line, f"{written[:40]!r} is not two times on the 24-hour clock")
    start, end = (60 * int(times[at]) + int(times[at + 1]) for at in (1, 3))
    if start >= _MIDNIGHT or end > _MIDNIGHT:
        raise _not_hours(line, "a day runs from 00:00 to 24:00")
    if start == end:
        raise _not_hours(line, "it ends when it starts, and a whole day is 00:00-24:00")
    # 9:00-5:00 most likely means office hours, and would open the door all night.
    if end < start and len(times[3]) == 1 and start < 13 * 60:
        raise _not_hours(line, "it ends before it starts: write 17:00 for 5 pm, or 05:00 for 5 am")
    return start, end or _MIDNIGHT


def _not_hours(line: str, cause: str) -> FacewardError:
    return invalid(f"{line[:80]!r} is not hours like 'staff=Mon-Fri 07:00-19:00': {cause}.")


def _written_days(days: frozenset[int]) -> str:
    runs: list[list[str]] = []
    for day in sorted(days):
        if day - 1 not in days or day == _HOLIDAY:
            runs.append([])
        runs[-1].append(_DAY_NAMES[day][:3].title())
    return ",".join(run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)
