"""Programs from outside Python that some tests run."""

import os
import shutil

import pytest


def program(name):
    """Its path. Without it the test skips, except in CI, which must install it."""
    if (path := shutil.which(name)) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path
