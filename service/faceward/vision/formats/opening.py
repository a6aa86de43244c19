"""Opens a picture file, and refuses one that would take too long or too much memory to decode."""

import io
import warnings

import pillow_heif
from PIL import AvifImagePlugin, Image, ImageFile, TiffImagePlugin

from faceward import limits
from faceward.errors import FacewardError, Reason
from faceward.vision.formats import bounds, heif, jpeg, png, tiff

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "TIFF", "GIF", "PPM")
"""The only decoders that a file can reach. PPM takes in PGM and PBM."""

HEADER_READS = 4 * bounds.HEADER_PARTS

Image.init()
pillow_heif.register_heif_opener(
    thumbnails=False, depth_images=False, aux_images=False, decode_threads=1
)
AvifImagePlugin.DEFAULT_MAX_THREADS = 1
# Pillow refuses twice this number, from the header and before it allocates anything. Its warnings,
# of the number itself or of broken metadata, are nothing that an operator could act on.
Image.MAX_IMAGE_PIXELS = limits.PHOTO_PIXELS // 2
warnings.filterwarnings("ignore", module=r"PIL\.")


def checked_files(photo: bytes) -> list[bytes]:
    """What to give Pillow: one file, or two that must decode alike (see `jpeg.prepare`)."""
    if not photo:
        raise FacewardError(Reason.EMPTY_FILE, "The file is empty.")
    if len(photo) > limits.PHOTO_BYTES:
        raise bounds.too_large(f"{limits.PHOTO_BYTES >> 20} MiB")
    signatures = (Image.OPEN[name][1] for name in FORMATS)
    if not any(accepts(photo[:16]) for accepts in signatures if accepts):
        message = "The file is not a JPEG, PNG, WebP, HEIC, AVIF, BMP, TIFF, GIF or PGM picture."
        raise FacewardError(Reason.NOT_A_PICTURE, message)
    if photo.startswith(jpeg.START):
        return jpeg.prepare(photo)
    if photo.startswith(png.START):
        png.check(photo)
    elif photo.startswith(tiff.STARTS):
        tiff.check_tags(photo)
    elif heif.is_container(photo):
        return [heif.prepare(photo)]
    return [photo]


def open_file(file: bytes) -> ImageFile.ImageFile:
    """One of `checked_files`, with its header read and no pixel decoded yet."""
    # Pillow steps through comments and padding in Python. A JPEG has none left.
    stream = io.BytesIO(file) if file.startswith(jpeg.START) else _CountedReads(file)
    try:
        image = Image.open(stream, formats=FORMATS)
    except Image.DecompressionBombError:
        raise bounds.too_large(f"{limits.PHOTO_PIXELS // 10**6} megapixels") from None
    if isinstance(stream, _CountedReads):
        stream.in_header = False

    bounds.check_size(*image.size)
    if heif.is_container(file):
        heif.check_layout(file, image.size)
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        tiff.check_layout(image, len(file))
    elif image.format in ("WEBP", "AVIF"):
        bounds.check_size(*image.size, bounds.BUFFERED_PIXELS, "WebP and AVIF")
    elif image.tile and image.tile[0].codec_name == "bmp_rle":
        bounds.check_size(*image.size, bounds.RUN_LENGTH_PIXELS, "run-length BMP")
        if len(file) > bounds.RUN_LENGTH_BYTES:
            raise bounds.too_large(f"{bounds.RUN_LENGTH_BYTES >> 20} MiB for run-length BMP")
    return image


class _CountedReads(io.BytesIO):
    in_header = True
    _reads = 0

    def read(self, size: int | None = -1, /) -> bytes:
        self._reads += self.in_header
        bounds.check_count(self._reads, HEADER_READS, "fields and comment bytes in its header")
        return super().read(size)
