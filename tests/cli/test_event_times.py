from datetime import timedelta

import pytest

from faceward.cli.events import until
from faceward.cli.options import moment


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("2030-01-31 09:02", 60),
        ("2030-01-31T09:02", 60),
        ("2030-01-31", 86_400),
        ("2030-01-31 09:02:30", 0),
        ("2030-01-31T09:02+01:00", 0),
    ],
)
def test_until_includes_the_whole_of_its_day_or_minute(written, seconds):
    assert until(written) - moment(written) == timedelta(seconds=seconds)
