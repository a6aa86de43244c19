"""Pictures for the tests, made from ORL faces."""

import io

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from faceward.errors import FacewardError
from faceward.vision.decode import decode
from tools.testbed.data import ORL

PORTRAITS = [sorted(person.glob("*.pgm"))[0] for person in sorted(ORL.iterdir())][:12]


def portrait(index=0, scale=2):
    """In colour, so that swapped channels show. The face is about 75 × `scale` pixels wide."""
    grey = Image.open(PORTRAITS[index]).resize((round(92 * scale), round(112 * scale)))
    tinted = np.asarray(grey)[:, :, None] * np.array([1.0, 0.8, 0.65])
    return Image.fromarray(tinted.astype(np.uint8))


def scene(size, *placed):
    """A wall with (picture, top left corner) pairs on it."""
    wall = Image.new("RGB", size, (70, 60, 50))
    for picture, corner in placed:
        wall.paste(picture, corner)
    return wall


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def heic(image, **options):
    file = io.BytesIO()
    pillow_heif.from_pillow(image).save(file, quality=90, **options)
    return file.getvalue()


def refusal(photo):
    with pytest.raises(FacewardError) as caught:
        decode(photo)
    return caught.value


def lit(image, gain):
    return image.point(lambda level: min(255, round(level * gain)))


def noisy(image, deviation):
    noise = np.random.default_rng(0).normal(0, deviation, (image.height, image.width, 1))
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))
