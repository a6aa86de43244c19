"""Assertions that the tests share."""

import contextlib

import pytest

from faceward import FacewardError


@contextlib.contextmanager
def refused(reason, code=None, saying=""):
    with pytest.raises(FacewardError) as caught:
        yield
    assert caught.value.reason == reason, caught.value
    assert code is None or caught.value.code.name == code
    assert saying in str(caught.value)
