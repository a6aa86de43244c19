"""The container of HEIC and AVIF (ISO/IEC 23008-12), whose picture is made of items.

The size that a decoder reports is that of the result. A grid's tiles can be far larger than that,
and can be listed many times over, so the work is added up item by item.
"""

import io
from collections import defaultdict
from collections.abc import Iterator

from faceward.vision.formats import av1, bounds


def is_container(photo: bytes) -> bool:
    return photo[4:8] == b"ftyp"


def prepare(photo: bytes) -> bytes:
    """The file, with an animated AVIF marked so that the decoder takes its still picture."""
    items = _Items(photo)
    for item, kind in items.kinds.items():
        if kind == b"Exif":
            bounds.check_metadata(sum(map(len, items.extents[item])))
    return photo[:8] + b"avif" + photo[12:] if items.is_avif else photo


def check_layout(photo: bytes, size: tuple[int, int]) -> None:
    """A grid counts once as a whole and once in tiles, and so does its layer of transparency."""
    items = _Items(photo)
    pending, pixels = [items.primary], 0
    for item in pending:
        pending += items.parts[item]
        bounds.check_count(len(pending), bounds.HEADER_PARTS, "tiles")
        bounds.check_tiles(pixels := pixels + items.pixels(item), *size)


class _Fields(io.BytesIO):
    """A box's content, which starts with a version and flags."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.version, self.flags = self.number(1), self.number(3)

    def number(self, length: int) -> int:
        if len(field := self.read(length)) < length:
            raise EOFError("a box is cut off")
        return int.from_bytes(field)

    def repeat(self, length: int) -> range:
        """As many times as the next number says."""
        bounds.check_count(count := self.number(length), bounds.HEADER_PARTS, "tiles")
        return range(count)


def _boxes(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The type and content of each box."""
    place = count = 0
    while place + 8 <= len(content):
        bounds.check_count(count := count + 1, bounds.HEADER_PARTS, "boxes")
        length, header = int.from_bytes(content[place : place + 4]), 8
        if length == 1:
            length, header = int.from_bytes(content[place + 8 : place + 16]), 16
        end = place + length if length >= header else len(content)
        yield content[place + 4 : place + 8], content[place + header : end]
        place = end


class _Items:
    """What the `meta` box says of each item, by its ID."""

    def __init__(self, photo: bytes) -> None:
        meta = dict(_boxes(dict(_boxes(photo))[b"meta"][4:]))
        bounds.check_metadata(sum(len(meta.get(box, b"")) for box in (b"iinf", b"iloc", b"iref")))
        primary = _Fields(meta[b"pitm"])
        self.primary = primary.number(4 if primary.version else 2)
        self.kinds = dict(_kinds(_Fields(meta[b"iinf"])))
        self.is_avif = b"av01" in self.kinds.values()
        self.sizes = _sizes(meta[b"iprp"])
        self.parts = _parts(_Fields(meta.get(b"iref", bytes(4))))
        self.extents = _extents(_Fields(meta[b"iloc"]), photo, meta.get(b"idat", b""))
        self._unread = 2 * len(photo)

    def pixels(self, item: int) -> int:
        """How many the item takes to decode."""
        # Items that shared their bytes could have the whole file decoded once for each.
        self._unread -= sum(map(len, self.extents[item]))
        if self._unread < -bounds.METADATA_BYTES:
            raise EOFError("the items are longer than the file")
        if self.kinds.get(item) == b"av01":
            # libheif holds HEVC data to its item's size, but libavif decodes AV1 and then scales.
            return max(self.sizes[item], av1.pixels(b"".join(self.extents[item])))
        return self.sizes[item]


def _kinds(iinf: _Fields) -> Iterator[tuple[int, bytes]]:
    iinf.number(4 if iinf.version else 2)
    for _, content in _boxes(iinf.read()):
        entry = _Fields(content)
        yield entry.number(4 if entry.version > 2 else 2), entry.read(6)[2:]


def _sizes(iprp: bytes) -> dict[int, int]:
    """Each item's pixels, by its `ispe` property."""
    boxes = list(_boxes(iprp))
    bounds.check_metadata(sum(len(content) for kind, content in boxes if kind == b"ipma"))
    properties = {
        index: int.from_bytes(content[4:8]) * int.from_bytes(content[8:12])
        for index, (kind, content) in enumerate(_boxes(dict(boxes)[b"ipco"]), 1)
        if kind == b"ispe"
    }
    sizes: dict[int, int] = defaultdict(int)
    for ipma in (_Fields(content) for kind, content in boxes if kind == b"ipma"):
        length, mask = (2, 0x7FFF) if ipma.flags & 1 else (1, 0x7F)
        for _ in ipma.repeat(4):
            item = ipma.number(4 if ipma.version else 2)
            for _ in ipma.repeat(1):
                sizes[item] = max(sizes[item], properties.get(ipma.number(length) & mask, 0))
    return sizes


def _parts(iref: _Fields) -> dict[int, list[int]]:
    """The items that are decoded with each: its tiles or sources, and its auxiliary layers."""
    parts = defaultdict(list)
    length = 4 if iref.version else 2
    for kind, content in _boxes(iref.read()):
        if kind in (b"dimg", b"auxl"):
            reference = _Fields(bytes(4) + content)
            source = reference.number(length)
            for target in (reference.number(length) for _ in reference.repeat(2)):
                whole, part = (source, target) if kind == b"dimg" else (target, source)
                parts[whole].append(part)
    return parts


def _extents(iloc: _Fields, photo: bytes, idat: bytes) -> dict[int, list[memoryview]]:
    """The pieces of each item's data."""
    offset_length, length_length = divmod(iloc.number(1), 16)
    base_length, index_length = divmod(iloc.number(1), 16)
    id_length = 4 if iloc.version > 1 else 2
    extents, count = defaultdict(list), 0
    for _ in iloc.repeat(id_length):
        item = iloc.number(id_length)
        source = memoryview(idat if iloc.version and iloc.number(2) % 16 == 1 else photo)
        iloc.number(2)  # the file that holds the data, which must be this one
        base = iloc.number(base_length)
        for _ in iloc.repeat(2):
            bounds.check_count(count := count + 1, bounds.HEADER_PARTS, "tiles")
            iloc.number(index_length if iloc.version else 0)
            start = base + iloc.number(offset_length)
            extents[item].append(source[start:][: iloc.number(length_length) or None])
    return extents
