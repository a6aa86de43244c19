"""Files to pixels and back."""

import io

import numpy as np
import pi_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from faceward import limits
from faceward.arrays import Pixels
from faceward.errors import FacewardError, Reason

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "BMP", "TIFF", "GIF", "PPM")


def decode(photo: bytes) -> Pixels:
    """The picture in a file: upright, full size, grey or RGB."""
    if not photo:
        raise FacewardError(Reason.EMPTY_FILE, "The file is empty.")
    try:
        image = Image.open(io.BytesIO(photo), formats=FORMATS)
        if len(photo) > limits.PHOTO_BYTES or image.width * image.height > limits.PHOTO_PIXELS:
            raise FacewardError(Reason.PICTURE_TOO_LARGE, "The picture is too large.")
        upright = ImageOps.exif_transpose(image)
        return np.asarray(upright.convert("L" if upright.mode in ("1", "L") else "RGB"))
    except UnidentifiedImageError:
        raise FacewardError(Reason.NOT_A_PICTURE, "The file is not a picture.") from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise FacewardError(Reason.DAMAGED_PICTURE, "The picture is cut off or damaged.") from None


def encode_png(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()
