"""Files to pixels and back."""

import io
import threading
from contextlib import nullcontext

import numpy as np
from PIL import ExifTags, Image, ImageFile

from faceward.arrays import Pixels
from faceward.errors import FacewardError, Reason
from faceward.process import timing
from faceward.vision.formats import bounds, netpbm
from faceward.vision.formats.opening import checked_files, open_file

HUGE_PIXELS = 16_000_000
_HUGE_DECODES = threading.Semaphore(2)  # Each may take a gigabyte, however small its file is.
_BAND_PIXELS = 1_000_000

_TURNS: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By EXIF orientation. Pillow's own helper also rewrites the tags, and fails on odd ones."""


def decode(photo: bytes) -> Pixels:
    """The picture in a file: upright, full size, grey or RGB."""
    return np.asarray(read_picture(photo)[0])


def encode_png(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


def read_picture(photo: bytes, enough: int | None = None) -> tuple[Image.Image, tuple[int, int]]:
    """The upright picture in mode L or RGB, and its full upright size.

    It may come scaled down, as long as its longer side keeps `enough` pixels.
    """
    try:
        with timing.stage("decode"):
            (image, size), *others = (_read(file, enough) for file in checked_files(photo))
            if any(other.tobytes() != image.tobytes() for other, _ in others):
                raise EOFError("the end of the picture's data is missing")
            return image, size
    except (FacewardError, MemoryError):
        raise
    except Exception as error:  # Decoders raise errors of a dozen types on damaged data.
        raise FacewardError(Reason.DAMAGED_PICTURE, "The picture is cut off or damaged.") from error


def _read(file: bytes, enough: int | None) -> tuple[Image.Image, tuple[int, int]]:
    opened = open_file(file)
    width, height = opened.size
    enough = enough or max(width, height)
    with _HUGE_DECODES if width * height > HUGE_PIXELS else nullcontext():
        image = _load(opened, file, max(width, height) // enough)
        turn = _exif_turn(image)
        image = _reduce_to_grey_or_rgb(image, max(1, max(image.size) // enough))
    if turn is None:
        return image, (width, height)
    turned = image.transpose(turn)
    return turned, (width, height) if turned.size == image.size else (height, width)


def _load(image: ImageFile.ImageFile, file: bytes, factor: int) -> Image.Image:
    """The decoded picture, smaller by up to `factor` if the format makes that cheaper."""
    if image.tile and image.tile[0].codec_name in netpbm.SLOW_DECODERS:
        return netpbm.load(image, file)
    if factor > 1:  # A JPEG can be scaled by 1/2, 1/4 or 1/8 as it is decoded.
        image.draft(None, (max(1, image.width // factor), max(1, image.height // factor)))
    if image.format == "JPEG":
        image.decodermaxblock = len(file)  # in one call, which takes the GIL back only once
    image.load()
    return image


def _exif_turn(image: Image.Image) -> Image.Transpose | None:
    exif_as_text = image.info.get("Raw profile type exif", "")
    bounds.check_metadata(len(image.info.get("exif") or b"") + len(exif_as_text) // 2)
    return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation))


def _reduce_to_grey_or_rgb(image: Image.Image, factor: int) -> Image.Image:
    if image.mode == "F":
        message = "The picture has floating-point samples. Save it with 8 or 16 bits a sample."
        raise FacewardError(Reason.NOT_A_PICTURE, message)
    if image.mode in ("L", "RGB") and not image.has_transparency_data:
        return image.reduce(factor) if factor > 1 else image
    # Band by band, so that converting a huge picture does not take several copies of it.
    mode = "L" if image.mode[0] in "1LI" and image.mode != "LAB" else "RGB"
    result = Image.new(mode, (-(-image.width // factor), -(-image.height // factor)))
    rows = factor * max(1, _BAND_PIXELS // (factor * image.width))
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        result.paste(_convert(band, mode).reduce(factor), (0, top // factor))
    return result


def _convert(image: Image.Image, mode: str) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip rather than scale
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return image.convert(mode)
    # On white, as viewers show it: what lies under transparent pixels is not in the picture.
    layer, image = image.convert(mode + "A"), Image.new(mode, image.size, "white")
    image.paste(layer, mask=layer)
    return image
