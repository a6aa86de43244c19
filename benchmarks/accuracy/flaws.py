"""Flaws of a whole 250×250 LFW picture, which then goes through the detector like any other.

They are written apart from the bank that the constants are fitted on. Each names the kinds of that
bank which resemble it, so that a fit can leave those out.
"""

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from scipy.ndimage import uniform_filter1d

from faceward.training.flaw_kinds import picture, resampled

Y, X = np.indices((250, 250))
MIDDLE = 125 + 125j
OFFSET = X + 1j * Y - MIDDLE


class Flaw(NamedTuple):
    apply: Callable  # takes a picture and a NumPy generator
    resembles: tuple[str, ...]


def grainy(image, random, sigma, bands=3):
    return picture(image + random.normal(0, sigma, (250, 250, bands)))


def defocus(image, random):
    return grainy(image.filter(ImageFilter.GaussianBlur(5.5)), random, 5)


def soft(image, random):
    return grainy(image.filter(ImageFilter.GaussianBlur(3)), random, 5)


def pixelated(image, _):
    return image.resize((30, 30)).resize(image.size, Image.Resampling.NEAREST)


def disguised(image, _):
    pen = ImageDraw.Draw(image)
    pen.polygon([(80, 135), (125, 126), (170, 135), (162, 180), (125, 198), (88, 180)], "#aac8e6")
    for x in (103, 147):
        pen.ellipse((x - 19, 101, x + 19, 125), "#101010")
    pen.line((78, 109, 172, 109), "#101010", 3)
    return image


def bulge(image, _):
    return resampled(image, MIDDLE + OFFSET * np.minimum(np.abs(OFFSET) / 125, 1) ** 0.4)


def motion(image, _):
    return picture(uniform_filter1d(np.asarray(image), 15, axis=1))


def infrared(image, random):
    red = image.getchannel("R").filter(ImageFilter.GaussianBlur(1.5)).convert("RGB")
    return grainy(picture(255 * (np.asarray(red) / 255) ** 0.6), random, 10, bands=1)


def compressed(image, _):
    image.save(file := io.BytesIO(), "JPEG", quality=3)
    return Image.open(file)


def dim(image, random):
    return grainy(np.asarray(image) * 0.25, random, 10)


def screen(image, _):
    return picture(image * (1 + 0.3 * np.sin(X * 0.9 + Y * 0.35) * np.sin(Y * 0.2))[..., None])


def squeezed(image, _):
    return resampled(image, MIDDLE + 1.45 * OFFSET.real + 1j * OFFSET.imag)


def swirl(image, _):
    return resampled(image, MIDDLE + OFFSET * np.exp(0.9j * np.exp(-(np.abs(OFFSET / 45) ** 2))))


def frosted(image, random):
    return resampled(image, MIDDLE + OFFSET + random.uniform(-6, 6, (250, 250, 2)) @ [1, 1j])


def stamped(image, _):
    for y in range(70, 200, 28):
        ImageDraw.Draw(image).text((55, y), "SPECIMEN 42", "white", font_size=24)
    return image


def fenced(image, _):
    return picture(np.where((((X + Y) % 26 < 3) | ((X - Y) % 26 < 3))[..., None], 40, image))


def photocopied(image, _):
    return ImageOps.equalize(image.convert("L")).point(lambda v: 255 * (v > 150)).convert("RGB")


def painted(image, _):
    pen = ImageDraw.Draw(image)
    pen.circle((125, 138), 11, "#d01818")
    pen.arc((92, 135, 158, 180), 10, 170, "#d01818", 7)
    for x in (103, 147):
        pen.circle((x, 112), 16, None, "white", 6)
    return image


BLURS = ("defocus", "low_resolution", "smoothing")
COVERS = ("mask", "sunglasses", "mask_and_sunglasses")
FLAWS = {
    "Blur σ 5.5, then noise σ 5": Flaw(defocus, BLURS),
    "Blur σ 3, then noise σ 5": Flaw(soft, BLURS),
    "Pixelated to 30×30": Flaw(pixelated, ("pixelation",)),
    "Mask and sunglasses": Flaw(disguised, COVERS),
    "Wide-angle bulge": Flaw(bulge, ("lens",)),
    "Motion blur, 15 px": Flaw(motion, ("motion",)),
    "Infrared": Flaw(infrared, ("infrared",)),
    "JPEG at quality 3": Flaw(compressed, ("compression",)),
    "Dim and noisy": Flaw(dim, ("darkness", "noise")),
    "Moiré": Flaw(screen, ("stripes",)),
    "Squeezed sideways": Flaw(squeezed, ("stretch",)),
    "Photocopied": Flaw(photocopied, ("few_tones", "print")),
    "Swirled": Flaw(swirl, ("twist",)),
    "Frosted glass": Flaw(frosted, ("scattering",)),
    "Stamped with text": Flaw(stamped, ("text",)),
    "Behind a wire fence": Flaw(fenced, ("grid", "scratches")),
    "Face paint": Flaw(painted, ("frames",)),
}
