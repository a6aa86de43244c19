import os

import pytest

from tests.programs import program
from tools.stress.disk import CannotMountError, full_disk


def test_a_full_disk_is_named_loses_nothing_and_is_recovered_from(site):
    program("mount")
    try:
        full_disk(site, decisions=100)
    except CannotMountError as why:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(why))
