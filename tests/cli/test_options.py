"""Times and durations as users type them."""

import argparse
import importlib
from datetime import UTC, datetime, time, timedelta

import pytest

from faceward.cli import COMMANDS, make_parser
from faceward.cli.options import deadline, duration, moment


def local(days, *clock):
    return datetime.combine(
        datetime.now().astimezone().date() + timedelta(days), time(*clock)
    ).astimezone()


@pytest.mark.parametrize(("word", "days"), [("yesterday", -1), ("Today", 0), ("tomorrow", 1)])
def test_a_day_starts_and_ends_at_local_midnight(word, days):
    assert (moment(word), deadline(word)) == (local(days), local(days + 1))


def test_a_clock_time_is_today_s_unless_a_day_is_named():
    assert moment("09:02") == deadline("9:02") == local(0, 9, 2)
    assert moment("yesterday 5:30 pm") == local(-1, 17, 30)
    assert moment("2030-01-31T17:00Z") == datetime(2030, 1, 31, 17, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "hours"),
    [("now", 0), ("+8h", 8), ("-2h", -2), ("+1h30m", 1.5), ("-1.5d", -36), ("2 hours ago", -2)],
)
def test_an_offset_counts_from_now(text, hours):
    before = datetime.now(UTC)
    assert before <= moment(text) - timedelta(hours=hours) <= datetime.now(UTC)


@pytest.mark.parametrize("text", ["", "soon", "+8", "+8x", "25:00", "01/02/2030", "+9999999d"])
def test_an_unclear_time_is_refused(text):
    with pytest.raises(argparse.ArgumentTypeError):
        moment(text)


def test_durations():
    assert [duration(each).total_seconds() for each in ("0", "90", "30m", "1w")] == [
        0,
        90,
        1800,
        604_800,
    ]


def test_a_time_in_the_past_is_not_taken_for_a_flag():
    args = make_parser().parse_args(["key", "rotate", "-2h"])
    assert args.name == "-2h"


@pytest.mark.parametrize("module", COMMANDS)
def test_each_command_is_listed_under_the_module_that_has_it(module):
    commands = argparse.ArgumentParser().add_subparsers()
    importlib.import_module(f"faceward.cli.{module}").register(commands)
    assert tuple(commands.choices) == COMMANDS[module]
