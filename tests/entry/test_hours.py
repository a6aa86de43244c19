"""Reading a door's hours, and whom they cover when."""

import random
from datetime import UTC, date, datetime, timedelta

import pytest

from faceward import limits
from faceward.entry import rule
from faceward.entry.hours import Hours, read_holidays, read_periods, read_zone
from faceward.entry.permissions import Caller, Role
from faceward_storage.galleries.entry_rights import EntryRights, Terms
from tests.support import refused

WEEK = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
MONDAY = datetime(2030, 1, 7, tzinfo=UTC)


def covered(line, times, holidays=(), zone="UTC"):
    hours = Hours.read([line], holidays, zone)
    return [hours.cover(set(), datetime.fromisoformat(f"{time}Z")) for time in times]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("staff=Mon-Fri 07:00-19:00", ["staff=Mon-Fri 07:00-19:00"]),
        (" Staff = monday \u2013 FRIDAY\xa0 7:00 \u2013 19:00 ", ["Staff=Mon-Fri 07:00-19:00"]),
        ("Sat, Tues,Thurs,Wed 09:00-00:00", ["Tue-Thu,Sat 09:00-24:00"]),
        ("a=b, c=Fri-Mon,holidays 22:00-6:00", ["a=b, c=Mon,Fri-Sun,Hol 22:00-06:00"]),
        ("Mon 08:00-12:00, 13:00-17:00", ["Mon 08:00-12:00", "Mon 13:00-17:00"]),
    ],
)
def test_hours_are_stored_in_one_spelling_that_reads_as_itself(typed, stored):
    assert list(map(str, read_periods([typed, typed]))) == stored
    assert read_periods(stored) == read_periods([typed])


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "days and then times"),
        ("staff=07:00-19:00", "days and then times"),
        ("=Mon 07:00-19:00", "group name is empty"),
        ("staff Mon 07:00-19:00", "'staff mon' is not Mon to Sun"),
        ("Mon-Hol 07:00-19:00", "not Mon to Sun"),
        ("Mon-Mon 07:00-19:00", "not Mon to Sun"),
        ("Mon 7am-7pm", "24-hour clock"),
        ("Mon 07:60-19:00", "24-hour clock"),
        ("Mon 24:00-01:00", "from 00:00 to 24:00"),
        ("Mon 07:00-07:00", "whole day is 00:00-24:00"),
        ("Mon 9:00-5:00", "17:00 for 5 pm"),
        ("a\nb=Mon 07:00-19:00", "control character"),
    ],
)
def test_hours_that_are_unclear_are_refused_with_the_cause(typed, cause):
    with refused("INVALID_ARGUMENT", saying=cause):
        read_periods([typed])


def test_zones_holidays_and_limits_are_checked():
    assert read_zone("europe/berlin").key == "Europe/Berlin"
    for zone in ("Berlin", "localtime", "../etc/passwd", "Europe", "+01:00"):
        with refused("INVALID_ARGUMENT", saying="time zone"):
            read_zone(zone)
    for holiday in ("01/02/2030", "2030-02-30", "12-25", "2030-W52"):
        with refused("INVALID_ARGUMENT", saying="2030-12-25"):
            read_holidays([holiday])
    with refused("INVALID_ARGUMENT", saying="need the door's time zone"):
        Hours.read(["Mon 07:00-19:00"], [], "")
    with refused("INVALID_ARGUMENT", saying="Holidays need hours"):
        Hours.read([], ["2030-12-25"], "UTC")
    with refused("LIMIT_EXCEEDED"):
        read_periods([f"g{n}=Mon 07:00-08:00,09:00-10:00" for n in range(limits.PERIODS)])


def test_random_hours_cover_what_a_list_of_half_hours_does():
    dice, week = random.Random(0), 7 * 48
    for _ in range(100):
        days, (start, end) = dice.sample(range(7), dice.randint(1, 7)), dice.sample(range(48), 2)
        expected = {(48 * d + start + n) % week for d in days for n in range((end - start) % 48)}
        times = "-".join(f"{each // 2:02}:{each % 2 * 30:02}" for each in (start, end))
        hours = Hours.read([f"{','.join(WEEK[day] for day in days)} {times}"], [], "UTC")
        for offset in (timedelta(), timedelta(minutes=30, microseconds=-1)):
            starts = (MONDAY + timedelta(minutes=30 * n) + offset for n in range(week))
            assert {n for n, now in enumerate(starts) if hours.cover(set(), now)} == expected


def test_hours_follow_the_local_clock_through_daylight_saving():
    # Berlin goes from UTC+1 to UTC+2 on 31 March 2030, and back on 27 October, at 01:00 UTC.
    mornings = ["2030-03-29 05:30", "2030-03-29 06:00", "2030-04-01 04:59", "2030-04-01 05:00"]
    assert covered("Mon-Fri 07:00-19:00", mornings, zone="Europe/Berlin") == [0, 1, 0, 1]
    nights = ["2030-03-31 03:59", "2030-03-31 04:00", "2030-10-27 04:59", "2030-10-27 05:00"]
    assert covered("Sat 22:00-06:00", nights, zone="Europe/Berlin") == [1, 0, 1, 0]
    twice = ["2030-10-27 00:15", "2030-10-27 00:45", "2030-10-27 01:15", "2030-03-31 01:15"]
    assert covered("Sun 02:00-02:30", twice, zone="Europe/Berlin") == [1, 0, 1, 0]


def test_a_holiday_is_a_local_date_on_which_only_hours_for_holidays_count():
    christmas = [str(date(2030, 12, 25))]  # a Wednesday
    in_auckland = ["2030-12-24 10:59", "2030-12-24 11:00", "2030-12-25 10:59", "2030-12-25 11:00"]
    whole_week = "Mon-Sun 00:00-24:00"
    assert covered(whole_week, in_auckland, christmas, "Pacific/Auckland") == [1, 0, 0, 1]
    nights = ["2030-12-24 23:00", "2030-12-25 01:00", "2030-12-25 23:00", "2030-12-26 01:00"]
    assert covered("Mon-Fri 22:00-06:00", nights, christmas) == [1, 0, 0, 0]
    assert covered("Mon-Fri,Hol 22:00-06:00", nights, christmas) == [1, 1, 1, 1]
    assert covered("Hol 22:00-06:00", nights, christmas) == [0, 0, 1, 1]


def test_the_entry_rule_needs_both_the_doors_groups_and_its_hours():
    hours = Hours.read(["Day=Mon 08:00-18:00", "night=Mon 18:00-08:00"], [], "UTC")
    noon, sunday = MONDAY + timedelta(hours=12), MONDAY - timedelta(hours=12)

    def refusal(groups, rights=(), **door):
        rights = EntryRights(by_hand=Terms(groups=groups), **dict(rights))
        return rule.refusal(rights, Caller("d", Role.DOOR, hours=hours, **door), noon)

    assert refusal(("DAY",)) is refusal(("day", "night")) is None
    assert refusal(("night",)) == refusal(()) == "OUTSIDE_HOURS"
    assert refusal(("day",), is_closed=True) == "DOOR_CLOSED"
    assert refusal(("day",), {"ban_time": noon}, is_closed=True) == "BANNED"
    lab = Caller("d", Role.DOOR, groups=("lab",), hours=hours)
    assert rule.refusal(EntryRights(by_hand=Terms(groups=("day",))), lab, noon) == "NOT_IN_GROUP"
    assert rule.refusal_of_everyone(lab, noon) is None
    assert rule.refusal_of_everyone(lab, sunday) == "OUTSIDE_HOURS"
