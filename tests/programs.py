"""Programs from outside Python that some tests run, and data that cannot be downloaded."""

import os
import shutil

import pytest

from tools.testbed.data import SHARED


def program(name):
    """Its path. Without it the test skips, except in CI, which must install it."""
    if (path := shutil.which(name)) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def needs_files(*paths):
    """A mark that skips without them, except in CI on a machine that has the benchmark data."""
    missing = [path.name for path in paths if not path.exists()]
    is_required = bool(os.environ.get("CI")) and any(SHARED.glob("faces/*"))
    return pytest.mark.skipif(bool(missing) and not is_required, reason=f"needs {missing}")
