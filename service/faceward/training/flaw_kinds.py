"""The kinds of flaw that a fit learns from. Each spoils an aligned RGB crop.

A flaw that resembles nothing here is covered less well, so the list is broad. Each kind takes its
strength, colour and place from `dice`. Places are in pixels of the 112×112 crop.
"""

import io
import math
import string
import zlib
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from PIL.Image import Resampling
from scipy.ndimage import map_coordinates

from faceward.arrays import Pixels

_SIDE, PAD = 112, 12
_Y, _X = np.indices((_SIDE, _SIDE), np.float32)
_FROM_NOSE = (_X - 56) + 1j * (_Y - 66)  # each pixel's place, as a complex number


def picture(values: NDArray[Any]) -> Image.Image:
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


def resampled(image: Image.Image, places: NDArray[Any]) -> Image.Image:
    """Each pixel takes the colour at its place x + iy."""
    at = np.array([places.imag, places.real])
    bands = [map_coordinates(np.asarray(b), at, order=1, mode="nearest") for b in image.split()]
    return Image.fromarray(np.dstack(bands))


def padded(image: Image.Image) -> Pixels:
    return np.pad(np.asarray(image), ((PAD, PAD), (PAD, PAD), (0, 0)), "edge")


def _moved(image: Image.Image, from_nose: NDArray[Any]) -> Image.Image:
    return resampled(image, from_nose + (56 + 66j))


def _colour(dice: Random) -> tuple[int, ...]:
    """Mostly near grey, as cloth, glass and print are."""
    level, tint = dice.choice((15, 235, dice.uniform(0, 255))), dice.choice((5, 25, 70))
    return tuple(int(min(max(dice.gauss(level, tint), 0), 255)) for _ in range(3))


def _direction(dice: Random) -> complex:
    """Half of the time along the rows or the columns, as sensors and walkers move."""
    angle = dice.choice((0, math.pi / 2, dice.uniform(0, math.pi), dice.uniform(0, math.pi)))
    return complex(math.cos(angle), math.sin(angle))


def _along(dice: Random) -> NDArray[Any]:
    return np.asarray((_FROM_NOSE * _direction(dice)).real * dice.choice((-1, 1)))[..., None]


def _covered(image: Image.Image, where: NDArray[Any], dice: Random) -> Image.Image:
    return picture(np.where(np.atleast_3d(where), _colour(dice), np.asarray(image)))


def _own_random(image: Image.Image) -> np.random.Generator:
    """Another generator for each face, since no two pictures have the same noise."""
    return np.random.default_rng(zlib.crc32(image.tobytes()))


def grain(random: np.random.Generator, dice: Random) -> NDArray[Any]:
    return random.standard_normal((_SIDE, _SIDE, dice.choice((1, 3))), np.float32)


# Lost detail


def _defocus(image: Image.Image, dice: Random) -> Image.Image:
    blur = dice.choice((ImageFilter.GaussianBlur, ImageFilter.GaussianBlur, ImageFilter.BoxBlur))
    return image.filter(blur(dice.uniform(2, 6)))


def _motion(image: Image.Image, dice: Random) -> Image.Image:
    path = np.linspace(-0.5, 0.5, dice.choice((2, 12, 12, 12))) * dice.uniform(7, 22)
    wide = padded(image)
    corners = np.round(path * _direction(dice) + complex(PAD, PAD))
    views = [wide[int(c.imag) :, int(c.real) :][:_SIDE, :_SIDE] for c in corners]
    return picture(np.asarray(np.mean(views, axis=0, dtype=np.float32)))


def _pixelation(image: Image.Image, dice: Random) -> Image.Image:
    small = image.resize((dice.randint(12, 26),) * 2, dice.choice(list(Resampling)))
    return small.resize(image.size, Resampling.NEAREST)


def _low_resolution(image: Image.Image, dice: Random) -> Image.Image:
    small = image.resize((dice.randint(10, 26),) * 2, dice.choice(list(Resampling)))
    return small.resize(image.size, dice.choice((Resampling.BILINEAR, Resampling.BICUBIC)))


def _compression(image: Image.Image, dice: Random) -> Image.Image:
    file = io.BytesIO()
    image.resize((dice.randint(50, 130),) * 2).save(file, "JPEG", quality=dice.randint(1, 12))
    return Image.open(file).resize(image.size)


def _smoothing(image: Image.Image, dice: Random) -> Image.Image:
    kind = dice.choice(
        (ImageFilter.MedianFilter,) * 2 + (ImageFilter.MinFilter, ImageFilter.MaxFilter)
    )
    return image.resize((dice.randint(40, 80),) * 2).filter(kind(3)).resize(image.size)


def _scattering(image: Image.Image, dice: Random) -> Image.Image:
    shape = dice.choice(((_SIDE, _SIDE, 2), (_SIDE, 1, 2), (1, _SIDE, 2)))
    offsets = _own_random(image).uniform(-1, 1, shape) @ np.array([1, dice.choice((0, 1j))])
    return _moved(image, _FROM_NOSE + offsets * dice.uniform(3, 8))


def _colour_fringes(image: Image.Image, dice: Random) -> Image.Image:
    step = _direction(dice) * dice.uniform(2, 7)
    shifts = (-round(step.real), -round(step.imag)), (0, 0), (round(step.real), round(step.imag))
    bands = [ImageChops.offset(band, *by) for band, by in zip(image.split(), shifts, strict=True)]
    return Image.merge("RGB", bands)


# Added detail


def _noise(image: Image.Image, dice: Random) -> Image.Image:
    noise = grain(_own_random(image), dice)
    specks = 60 * noise * (np.abs(noise) > dice.uniform(1.5, 2.5))
    return picture(image + dice.choice((specks, noise * dice.uniform(15, 60))))


def _sharpening(image: Image.Image, dice: Random) -> Image.Image:
    return image.filter(ImageFilter.UnsharpMask(dice.uniform(1, 6), dice.randint(250, 800), 0))


def _stripes(image: Image.Image, dice: Random) -> Image.Image:
    waves = np.sin(_along(dice) * 2 * math.pi / math.exp(dice.uniform(0.9, 3.4)))
    return picture(image * (1 + dice.uniform(0.15, 0.6) * dice.choice((waves, np.sign(waves)))))


def _print(image: Image.Image, dice: Random) -> Image.Image:
    dots = image.resize((dice.randint(70, 160),) * 2).convert("1")
    return dots.convert("RGB").resize(image.size, Resampling.BILINEAR)


def _scratches(image: Image.Image, dice: Random) -> Image.Image:
    marked, colour, width = image.copy(), _colour(dice), dice.randint(1, 3)
    for _ in range(dice.randint(4, 16)):
        ImageDraw.Draw(marked).line([dice.uniform(0, _SIDE) for _ in range(4)], colour, width)
    return Image.blend(image, marked, dice.uniform(0.5, 1))


def _grid(image: Image.Image, dice: Random) -> Image.Image:
    period, turned = dice.uniform(5, 28), _FROM_NOSE * _direction(dice) + dice.uniform(0, 20)
    combine = dice.choice((np.minimum, np.minimum, np.maximum))  # bars, or dots
    covered = combine(turned.real % period, turned.imag % period) < dice.uniform(1, 1 + period / 5)
    return _covered(image, covered, dice)


def _text(image: Image.Image, dice: Random) -> Image.Image:
    ink, size = Image.new("L", image.size), dice.randint(10, 30)
    lines = ["".join(dice.choices(string.ascii_uppercase + string.digits, k=16)) for _ in range(9)]
    place = 0, dice.uniform(0, 25)
    ImageDraw.Draw(ink).text(place, "\n".join(lines), dice.randint(130, 255), font_size=size)
    ink = ink.rotate(dice.choice((0, dice.uniform(-45, 45))))
    return Image.composite(Image.new("RGB", image.size, _colour(dice)), image, ink)


# Light and colour


def _infrared(image: Image.Image, dice: Random) -> Image.Image:
    grey = dice.choice((image.getchannel("R"), image.convert("L")))
    power = dice.uniform(0.4, 1.2)
    return grey.point(lambda level: 255 * (level / 255) ** power).convert("RGB")


def _darkness(image: Image.Image, dice: Random) -> Image.Image:
    return picture(255 * (np.asarray(image) / 255) ** dice.uniform(1, 3) * dice.uniform(0.15, 0.6))


def _overexposure(image: Image.Image, dice: Random) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(dice.uniform(1.5, 2.8))


def _haze(image: Image.Image, dice: Random) -> Image.Image:
    return Image.blend(image, Image.new("RGB", image.size, _colour(dice)), dice.uniform(0.5, 0.88))


def _colour_cast(image: Image.Image, dice: Random) -> Image.Image:
    bands = np.asarray(image)[..., dice.choice(([0, 1, 2], dice.sample(range(3), 3)))]
    return picture(bands * [dice.uniform(0.2, 1.6) for _ in range(3)])


def _few_tones(image: Image.Image, dice: Random) -> Image.Image:
    return ImageOps.posterize(dice.choice((image, _infrared(image, dice))), dice.randint(1, 3))


def _false_tones(image: Image.Image, dice: Random) -> Image.Image:
    drawing = image.filter(dice.choice((ImageFilter.CONTOUR, ImageFilter.EMBOSS)))
    return dice.choice((ImageOps.solarize(image, dice.randint(0, 200)), drawing))


def _shadow(image: Image.Image, dice: Random) -> Image.Image:
    edge = np.tanh((_along(dice) - dice.uniform(-15, 15)) / dice.uniform(1, 25))
    return picture(image * (0.85 + dice.uniform(0.5, 0.8) * edge))


def _glare(image: Image.Image, dice: Random) -> Image.Image:
    away = np.abs(_FROM_NOSE - complex(dice.gauss(0, 15), dice.gauss(-8, 15)))
    return picture(image + 255 * np.exp(-((away / dice.uniform(12, 35)) ** 2))[..., None])


# Things in front of the face


def _mask(image: Image.Image, dice: Random) -> Image.Image:
    ridge, slope = dice.uniform(56, 76), dice.choice((0, dice.uniform(0, 0.5)))
    wide, chin = dice.uniform(26, 52), dice.uniform(106, 130)
    inside = (abs(_X - 56) / wide) ** 4 + (np.maximum(_Y - 70, 0) / (chin - 70)) ** 2 < 1
    return _covered(image, inside & (ridge + slope * abs(_X - 56) < _Y), dice)


def _sunglasses(image: Image.Image, dice: Random) -> Image.Image:
    covered, wide, high = image.copy(), dice.uniform(12, 19), dice.uniform(7, 14)
    pen, colour = ImageDraw.Draw(covered), dice.choice(((12, 12, 12), _colour(dice)))
    lens, y = dice.choice((pen.ellipse, pen.ellipse, pen.rectangle)), dice.gauss(52, 1.5)
    for x in (38, 74):
        lens((x - wide, y - high, x + wide, y + high), colour)
    pen.line((14, y - 3, 98, y - 3), colour, 2)
    return covered


def _mask_and_sunglasses(image: Image.Image, dice: Random) -> Image.Image:
    return _mask(_sunglasses(image, dice), dice)


def _headwear(image: Image.Image, dice: Random) -> Image.Image:
    hat = dice.uniform(30, 50) > _Y
    hood = np.hypot((_X - 56) / dice.uniform(28, 42), (_Y - 70) / dice.uniform(34, 48)) > 1
    return _covered(image, dice.choice((hat, hood)), dice)


def _cut_off(image: Image.Image, dice: Random) -> Image.Image:
    return _covered(image, _along(dice) > dice.uniform(0, 25), dice)


def _tight_crop(image: Image.Image, dice: Random) -> Image.Image:
    """A small picture of little but the face, around which alignment leaves black."""
    small = dice.choice((image, image.convert("L"))).resize((dice.randint(36, 90),) * 2)
    outside = np.maximum(abs(_X - 56) / dice.uniform(26, 42), abs(_Y - 68) / dice.uniform(32, 46))
    return picture(small.convert("RGB").resize(image.size) * (outside < 1)[..., None])


def _frames(image: Image.Image, dice: Random) -> Image.Image:
    """Thick glasses, goggles or paint around the eyes, and at times on the nose and the mouth."""
    covered, radius, width = image.copy(), dice.uniform(11, 19), dice.randint(2, 8)
    pen, colour, paint = ImageDraw.Draw(covered), _colour(dice), _colour(dice)
    for x in (38, 74):
        pen.circle((x, 52), radius, None, colour, width)
    for box in dice.sample(
        [(46, 62, 66, 81), (32, 84, 80, 102), (34, 79, 78, 87)], dice.randint(0, 2)
    ):
        pen.ellipse(box, paint)
    return covered


def _patches(image: Image.Image, dice: Random) -> Image.Image:
    covered, count = image.copy(), dice.choice((1, 1, 3, 10))
    for _ in range(count):
        centre = dice.uniform(20, 92), dice.uniform(30, 100)
        ImageDraw.Draw(covered).circle(centre, dice.uniform(14, 26) / count**0.5, _colour(dice))
    return covered


# Changed shape. Alignment puts the eyes and the mouth back, so these hardly move them.


def _lens(image: Image.Image, dice: Random) -> Image.Image:
    power = dice.choice((dice.uniform(0.15, 0.7), dice.uniform(-0.4, -0.15)))
    reach = np.abs(_FROM_NOSE) / dice.uniform(25, 32)
    softness = dice.uniform(0.01, 1)
    return _moved(image, _FROM_NOSE * ((reach**2 + softness) / (1 + softness)) ** (power / 2))


def _stretch(image: Image.Image, dice: Random) -> Image.Image:
    squeeze = dice.choice((-1, 1)) * dice.uniform(0.1, 0.28) * _direction(dice) ** 2
    return _moved(image, _FROM_NOSE + squeeze * _FROM_NOSE.conjugate())


def _perspective(image: Image.Image, dice: Random) -> Image.Image:
    return _moved(image, _FROM_NOSE / (1 + _along(dice)[..., 0] * dice.uniform(0.004, 0.01)))


def _ripples(image: Image.Image, dice: Random) -> Image.Image:
    period = dice.uniform(8, 70)
    waves = np.sin(_along(dice)[..., 0] * 2 * math.pi / period + dice.uniform(0, 6))
    return _moved(
        image, _FROM_NOSE + waves * _direction(dice) * dice.uniform(1.5, 2.5 + period / 12)
    )


def _twist(image: Image.Image, dice: Random) -> Image.Image:
    """Turns, swells or shrinks one part of the face."""
    centre = complex(dice.gauss(0, 8), dice.gauss(0, 10))
    away = _FROM_NOSE - centre
    change = dice.uniform(0.5, 1.1) * dice.choice((1j, -1j, 0.7, -1))
    near = np.exp(-((np.abs(away) / dice.uniform(20, 45)) ** 2))
    return _moved(image, centre + away * np.exp(change * near))


def _misalignment(image: Image.Image, dice: Random) -> Image.Image:
    frame = complex(dice.gauss(1, 0.18), dice.gauss(0, 0.25)) * dice.choice((1, 1, 1, -1))
    return _moved(image, _FROM_NOSE * frame + complex(dice.gauss(0, 7), dice.gauss(0, 7)))


KINDS: dict[str, Callable[[Image.Image, Random], Image.Image]] = {
    flaw.__name__.lstrip("_"): flaw
    for flaw in (
        *(_defocus, _motion, _pixelation, _low_resolution, _compression, _smoothing),
        *(_scattering, _colour_fringes),
        *(_noise, _sharpening, _stripes, _print, _scratches, _grid, _text),
        *(_infrared, _darkness, _overexposure, _haze, _colour_cast, _few_tones, _false_tones),
        *(_shadow, _glare),
        *(_mask, _sunglasses, _mask_and_sunglasses, _headwear, _cut_off, _tight_crop),
        *(_frames, _patches),
        *(_lens, _stretch, _perspective, _ripples, _twist, _misalignment),
    )
}
