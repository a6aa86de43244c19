"""A TIFF's tags (TIFF 6.0, section 2), whose every value Pillow turns into a Python object."""

import struct
from collections.abc import Iterator

from PIL import ExifTags, TiffImagePlugin, TiffTags
from PIL.ExifTags import Base as Tag

from faceward.vision.formats import bounds

STARTS = tuple(TiffImagePlugin.PREFIXES)

TAG_VALUES = 4 * bounds.DATA_PARTS

_BYTE_STRINGS = (TiffTags.BYTE, TiffTags.ASCII, TiffTags.UNDEFINED)
_OFFSETS = (Tag.StripOffsets, Tag.TileOffsets)
_LENGTHS = (Tag.StripByteCounts, Tag.TileByteCounts)
_SUBDIRECTORIES = (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo, ExifTags.IFD.Interop)
_INTEGERS = {TiffTags.SHORT: "H", TiffTags.SIGNED_SHORT: "H", TiffTags.LONG8: "Q"}


def check_tags(photo: bytes) -> None:
    """Before Pillow opens the file."""
    values = 0
    for number, (tag, kind, count) in enumerate(_tags(photo), 1):
        bounds.check_count(number, bounds.HEADER_PARTS, "TIFF tags")
        if tag in _OFFSETS + _LENGTHS:
            bounds.check_count(count, bounds.DATA_PARTS, "TIFF strips or tiles")
        if count <= len(photo) and (kind not in _BYTE_STRINGS or tag == Tag.ColorMap):
            bounds.check_count(values := values + count, TAG_VALUES, "values in TIFF tags")


def check_layout(image: TiffImagePlugin.TiffImageFile, file_length: int) -> None:
    """A tile is decoded whole, however little of it is in the picture."""
    tags = image.tag_v2
    width, height = tags[Tag.ImageWidth], tags[Tag.ImageLength]
    width += -width % tags.get(Tag.TileWidth, 1)
    height += -height % tags.get(Tag.TileLength, 1)
    bounds.check_size(width, height, bounds.BUFFERED_PIXELS, "TIFF")
    bounds.check_tiles(width * height, *image.size)
    # Strips that shared their bytes could have the whole file decompressed once for each.
    if sum(sum(tags.get(tag, ())) for tag in _LENGTHS) > 2 * file_length:
        raise EOFError("the strips are longer than the file")


def _tags(photo: bytes) -> Iterator[tuple[int, int, int]]:
    """The number, type and count of each tag of the first page and of its EXIF directories."""
    order = "<" if photo.startswith(b"II") else ">"
    big = b"+" in photo[2:4]
    counter = struct.Struct(order + ("Q" if big else "H"))
    entry = struct.Struct(order + ("HHQ8s" if big else "HHI4s"))
    directories = list(struct.unpack_from(order + ("8xQ" if big else "4xI"), photo))
    for start in directories:
        if start + counter.size > len(photo):
            continue
        first = start + counter.size
        end = min(first + entry.size * counter.unpack_from(photo, start)[0], len(photo))
        for place in range(first, end - entry.size + 1, entry.size):
            tag, kind, count, value = entry.unpack_from(photo, place)
            yield tag, kind, count
            if tag in _SUBDIRECTORIES:
                directories += struct.unpack_from(order + _INTEGERS.get(kind, "I"), value)
