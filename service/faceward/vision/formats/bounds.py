"""The limits on the work that a picture file may ask for. docs/pictures.md lists them.

Each is checked from the file's structure, before any pixel is decoded.
"""

from faceward import limits
from faceward.errors import FacewardError, Reason

SIDE = 65_535
"""Every row costs time and memory, however short it is. JPEG itself allows no more."""

BUFFERED_PIXELS = 55_000_000
"""For the formats whose decoders keep several copies of the picture."""

SLOW_PIXELS = 16_000_000
"""For JPEG with arithmetic or lossless coding, which cameras do not write."""

RUN_LENGTH_PIXELS = 2_000_000
RUN_LENGTH_BYTES = 2 * 2**20
"""For run-length BMP, which Pillow decodes in Python."""

SCANS = 32
"""Each scan of a progressive JPEG passes over the whole picture. Encoders write up to 18."""

HEADER_PARTS = 4_096
"""Segments, tags, boxes or tiles that are parsed one by one."""

DATA_PARTS = 65_536
"""A PNG's chunks, or a TIFF's strips or tiles."""

METADATA_BYTES = 512 * 2**10
"""Of EXIF and of tables, which are parsed in Python."""


def too_large(limit: str) -> FacewardError:
    return FacewardError(Reason.PICTURE_TOO_LARGE, f"The picture is over the limit of {limit}.")


def check_count(count: int, most: int, things: str) -> None:
    if count > most:
        raise too_large(f"{most:,} {things}")


def check_metadata(length: int) -> None:
    if length > METADATA_BYTES:
        raise too_large(f"{METADATA_BYTES >> 10} KiB of metadata")


def check_tiles(decoded: int, width: int, height: int) -> None:
    """A picture's size decides whether it waits its turn, so its tiles may not far exceed that."""
    if decoded > 4 * width * height + SLOW_PIXELS:
        raise too_large(f"four times its size, plus {SLOW_PIXELS // 10**6} megapixels, in tiles")


def check_size(width: int, height: int, most: int = limits.PHOTO_PIXELS, kind: str = "") -> None:
    """`kind` names the files to which a lower limit applies."""
    check_count(max(width, height), SIDE, "pixels a side")
    if width * height > most:
        raise too_large(f"{most // 10**6} megapixels" + (kind and f" for {kind}"))
