import gc

import numpy as np
import pytest
from PIL import Image

from faceward.vision.sampling import paste, rgbx, sample, shrink, with_mirror_image


def speckled(width, height):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


@pytest.mark.parametrize("mode", ["RGB", "L", "P", "RGBA"])
def test_any_picture_gives_its_rgb_pixels(mode):
    image = speckled(37, 21).convert(mode)
    assert np.array_equal(rgbx(image)[:, :, :3], image.convert("RGB"))


def test_a_picture_over_foreign_memory_gives_its_pixels():
    grey = np.arange(200, dtype=np.uint8).reshape(10, 20)
    assert np.array_equal(rgbx(Image.fromarray(grey))[:, :, 1], grey)


def test_a_large_picture_is_shared_and_lasts_as_long_as_its_array():
    image = Image.new("RGB", (3840, 2160), (1, 2, 3))
    pixels = rgbx(image)
    assert np.shares_memory(pixels, rgbx(image))
    image.close()
    del image
    gc.collect()
    assert (pixels[::9, ::9, :3] == (1, 2, 3)).all()


@pytest.mark.parametrize("factor", [1, 2, 3, 4, 5, 7, 12, 16, 17, 30, 200])
@pytest.mark.parametrize("box", [(0, 0, 131, 97), (5, 9, 125, 69), (130, 96, 131, 97)])
def test_shrinking_gives_exactly_what_pillow_does(factor, box):
    image = speckled(131, 97)
    image.paste("white", (0, 0, 50, 50))  # the largest sums
    assert np.array_equal(shrink(rgbx(image), factor, box)[:, :, :3], image.reduce(factor, box))


@pytest.mark.parametrize(
    ("origin", "across", "down"),
    [
        (3.333 + 7.111j, 0.8 + 0.31j, -0.31 + 0.8j),
        (-20.2 - 9.7j, 2.13 + 0j, 1.61j),
        (1e9j, 1 + 0j, 1j),
    ],
)
def test_sampling_is_within_a_level_of_pillow(origin, across, down):
    image = speckled(131, 97)
    corner = origin + (1 + 1j - across - down) / 2  # Pillow counts from a pixel's corner.
    matrix = (across.real, down.real, corner.real, across.imag, down.imag, corner.imag)
    theirs = image.transform((80, 80), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
    error = abs(sample(rgbx(image), origin, across, down, 80) - np.asarray(theirs, int))
    assert error.max() <= 1
    assert error.mean() < 0.01


def test_pasting_and_mirroring_move_whole_pixels():
    image, canvas = speckled(5, 4), np.zeros((9, 9, 3), np.uint8)
    paste(rgbx(image), canvas, 3, 2)
    assert np.array_equal(canvas, np.pad(image, [(2, 3), (3, 1), (0, 0)]))
    assert np.array_equal(with_mirror_image(canvas), [canvas, canvas[:, ::-1]])
