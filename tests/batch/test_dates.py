import time
from datetime import UTC, datetime

import pytest

from faceward.batch.dates import read_expiry
from tests.support import refused


@pytest.fixture(autouse=True)
def two_hours_east(monkeypatch):
    monkeypatch.setenv("TZ", "XYZ-2")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    "text",
    [
        *("2030-01-31", "2030/1/31", "20300131", "2030年1月31日", "31.01.2030", "1/31/2030"),
        *("31 January 2030", "Jan 31, 2030", "31-JAN-2030"),
    ],
)
def test_a_date_alone_lasts_to_the_end_of_that_day_in_local_time(text):
    assert read_expiry(text) == datetime(2030, 1, 31, 22, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        *("2030-01-31 17:00", "1/31/2030 5:00:00 PM", "2030-01-31T15:00:00.000Z"),
        *("2030-01-31T16:00+01:00", "2030-01-31 10:00:00 -0500", "2030-01-31 15:00 UTC"),
    ],
)
def test_a_time_is_local_unless_it_has_a_zone(text):
    assert read_expiry(text) == datetime(2030, 1, 31, 15, tzinfo=UTC)


@pytest.mark.parametrize("text", ["01/02/2030", "1.2.2030 17:00", "31/01/30", "31-Jan-30"])
def test_a_date_with_two_readings_is_refused(text):
    with refused("INVALID_ARGUMENT", saying="could be"):
        read_expiry(text)


def test_a_stated_order_settles_the_reading_and_is_held_to():
    assert read_expiry("01/02/30", "dmy") == read_expiry("2030-02-01")
    assert read_expiry("01/02/2030", "mdy") == read_expiry("2030-01-02")
    assert read_expiry("2030-01-02", "dmy") == read_expiry("2030-01-02")
    with refused("INVALID_ARGUMENT", saying="not a date"):
        read_expiry("31/01/2030", "mdy")


@pytest.mark.parametrize("text", ["47514", "soon", "2030-02-30", "2030-01", "2030-01-31 25:00"])
def test_what_is_no_date_is_refused_with_its_value(text):
    with refused("INVALID_ARGUMENT", saying=repr(text)):
        read_expiry(text)


@pytest.mark.parametrize("year", [1965, 9000])
def test_a_year_for_which_windows_has_no_local_time_is_read(monkeypatch, year):
    class WindowsTime(datetime):
        def astimezone(self, zone=None):
            if not 1970 < self.year <= 3000:
                raise OSError(22, "Invalid argument")
            return super().astimezone(zone)

    monkeypatch.setattr("faceward.batch.dates.datetime", WindowsTime)
    assert read_expiry(f"{year}-01-31") == datetime(year, 1, 31, 22, tzinfo=UTC)
