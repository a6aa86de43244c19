import math

import cv2
import numpy as np
import pytest

from faceward.errors import FacewardError, Reason
from faceward.methods.psnr import Grade, grade, psnr

BLACK = np.zeros((4, 6), np.uint8)


def test_psnr_matches_hand_calculations():
    assert psnr(BLACK, BLACK + 255) == 0
    assert psnr(BLACK, BLACK + 1) == pytest.approx(48.1308, abs=1e-4)
    assert psnr(BLACK, BLACK) == math.inf


@pytest.mark.parametrize("shape", [(112, 92), (1000, 700, 3)])
def test_psnr_agrees_with_opencv(shape):
    a, b = np.random.default_rng(0).integers(0, 256, (2, *shape), dtype=np.uint8)
    assert psnr(a, b) == pytest.approx(cv2.PSNR(a, b))


def test_a_grey_picture_is_identical_to_itself_saved_in_colour():
    grey = np.arange(24, dtype=np.uint8).reshape(4, 6)
    assert psnr(grey, np.dstack([grey] * 3)) == math.inf


def test_pictures_of_unequal_size_are_refused_with_both_sizes():
    with pytest.raises(FacewardError, match="6×4 and 4×6") as refusal:
        psnr(BLACK, BLACK.T)
    assert refusal.value.reason is Reason.PICTURE_SIZES_DIFFER


@pytest.mark.parametrize(
    ("psnr_db", "expected"),
    [
        (math.inf, Grade.IDENTICAL),
        (30.1, Grade.CLOSE),
        (30, Grade.ACCEPTABLE),
        (20.1, Grade.ACCEPTABLE),
        (20, Grade.POOR),
        (10, Grade.POOR),
        (9.9, Grade.DISTORTED),
    ],
)
def test_grades_follow_the_papers_bounds(psnr_db, expected):
    assert grade(psnr_db) is expected
