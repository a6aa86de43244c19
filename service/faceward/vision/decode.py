"""Files to pixels and back."""

import io
import threading
import warnings
from contextlib import nullcontext

import numpy as np
import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from faceward import limits, timing
from faceward.arrays import Pixels
from faceward.errors import FacewardError, Reason

FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "BMP", "TIFF", "GIF", "PPM")
"""The only decoders that a file can reach. JPEG takes in phones' MPO, and PPM takes in PGM."""

HUGE_PIXELS = 16_000_000
_HUGE_DECODES = threading.Semaphore(2)  # Each may take a gigabyte, however small its file is.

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

Image.init()
pi_heif.register_heif_opener(
    thumbnails=False, depth_images=False, aux_images=False, decode_threads=1
)
# Pillow refuses twice this number, from the header and before it allocates anything. Its warnings,
# of the number itself or of broken metadata, are nothing that an operator could act on.
Image.MAX_IMAGE_PIXELS = limits.PHOTO_PIXELS // 2
warnings.filterwarnings("ignore", module=r"PIL\.")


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
    if not photo:
        raise FacewardError(Reason.EMPTY_FILE, "The file is empty.")
    if len(photo) > limits.PHOTO_BYTES:
        raise _too_large(f"{limits.PHOTO_BYTES >> 20} MiB")
    try:
        with timing.stage("decode"):
            image = Image.open(io.BytesIO(photo), formats=FORMATS)
            with _HUGE_DECODES if image.width * image.height > HUGE_PIXELS else nullcontext():
                return _load(image, enough or max(image.size))
    except Image.DecompressionBombError:
        raise _too_large(f"{limits.PHOTO_PIXELS // 10**6} megapixels") from None
    except (FacewardError, MemoryError):
        raise
    except Exception as error:  # Decoders raise errors of a dozen types on damaged data.
        if isinstance(error, UnidentifiedImageError) and not _starts_as_a_picture(photo):
            message = "The file is not a JPEG, PNG, WebP, HEIC, BMP, TIFF, GIF or PGM picture."
            raise FacewardError(Reason.NOT_A_PICTURE, message) from None
        raise FacewardError(Reason.DAMAGED_PICTURE, "The picture is cut off or damaged.") from error


def _load(image: Image.Image, enough: int) -> tuple[Image.Image, tuple[int, int]]:
    width, height = image.size
    if (factor := max(width, height) // enough) > 1:
        # A JPEG can be scaled by 1/2, 1/4 or 1/8 as it is decoded, for much less work.
        image.draft(None, (max(1, width // factor), max(1, height // factor)))
    image.load()
    turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation))
    image = _grey_or_rgb(image)
    if (factor := max(image.size) // enough) > 1:
        image = image.reduce(factor)
    if turn is None:
        return image, (width, height)
    turned = image.transpose(turn)
    return turned, (width, height) if turned.size == image.size else (height, width)


def _grey_or_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F":
        message = "The picture has floating-point samples. Save it with 8 or 16 bits a sample."
        raise FacewardError(Reason.NOT_A_PICTURE, message)
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip rather than scale
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        # On white, as viewers show it: what lies under transparent pixels is not in the picture.
        layer, image = image.convert(mode + "A"), Image.new(mode, image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == mode else image.convert(mode)


def _starts_as_a_picture(photo: bytes) -> bool:
    signatures = (Image.OPEN[name][1] for name in FORMATS)
    return any(accepts(photo[:16]) for accepts in signatures if accepts)


def _too_large(limit: str) -> FacewardError:
    return FacewardError(Reason.PICTURE_TOO_LARGE, f"The picture is over the limit of {limit}.")
