"""A JPEG's segments (ITU-T T.81, annex B): its scans, its metadata and its end marker."""

import re
import struct
from collections.abc import Iterator

from faceward.vision.formats import bounds

START, END = b"\xff\xd8", b"\xff\xd9"

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # but not those that stand alone in a scan
_END, _SCAN, _COMMENT = 0xD9, 0xDA, 0xFE
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL, _PROGRESSIVE = (0xC0, 0xC1), (0xC2, 0xCA)
_APPLICATIONS = range(0xE0, 0xF0)
_USEFUL = (b"JFIF", b"Adobe", b"Exif\0", b"http://ns.adobe.com/xap/")  # for colour and orientation

_ENDINGS = [
    b"".join(filler * 16 + bytes([0xFF, restart]) for restart in range(0xD0, 0xD8)) + END
    for filler in (b"\xfd\xb7\xe6\x5a", b"\xff\x00")
]
"""Two kinds of filler bits, also after whichever restart marker the decoder may be waiting for."""


def prepare(photo: bytes) -> list[bytes]:
    """The file without the metadata that does not bear on its pixels.

    A file that lacks its end marker comes twice, with different filler before a new marker.
    The two decode to the same pixels only if the picture's data was whole without the filler.
    """
    header: list[bytes] = [START]
    segments = _segments(photo)
    frame = None
    for marker, start, body in segments:
        if marker == _SCAN and frame:
            break
        if marker in _FRAMES:
            frame = marker, body
        if not (marker in _APPLICATIONS or marker == _COMMENT) or body.startswith(_USEFUL):
            header.append(photo[start : start + 4] + body)
    else:
        raise EOFError("no scan follows a frame header")
    bounds.check_metadata(sum(map(len, header)))

    coding, description = frame
    height, width, components = struct.unpack_from(">xHHB", description)
    if coding > _PROGRESSIVE[0]:
        bounds.check_size(width, height, bounds.SLOW_PIXELS, "arithmetic or lossless JPEG")
    if coding in _SEQUENTIAL and body[0] == components:  # One scan holds it all.
        ended = photo.rfind(END, start) >= 0
    else:
        ended = _check_scans(body, segments, components, progressive=coding in _PROGRESSIVE)
    file = b"".join([*header, memoryview(photo)[start:]])
    return [file] if ended else [file.removesuffix(b"\xff") + ending for ending in _ENDINGS]


def _segments(photo: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The marker, offset and body of each segment."""
    place = count = 0
    while found := _MARKER.search(photo, place):
        bounds.check_count(count := count + 1, bounds.HEADER_PARTS, "JPEG segments")
        start = found.start()
        place = start + 2 + int.from_bytes(photo[start + 2 : start + 4])
        yield photo[start + 1], start, photo[start + 4 : place]


def _check_scans(
    first: bytes, segments: Iterator[tuple[int, int, bytes]], components: int, *, progressive: bool
) -> bool:
    """Whether the end marker follows the scans. Without it, no scan may be missing."""
    scans = [first]
    for marker, _, body in segments:
        if marker == _END:
            return True
        if marker == _SCAN:
            scans.append(body)
            bounds.check_count(len(scans), bounds.SCANS, "JPEG scans")
    complete: set[tuple[int, int]] = set()
    for scan in scans:
        low, high, bits = scan[-3:] if progressive else (0, 63, 0)
        if bits % 16 == 0:  # The scan brings these coefficients to their last bit.
            complete |= {(each, k) for each in scan[1:-3:2][:4] for k in range(low, high + 1)}
    if len(complete) < 64 * components:
        raise EOFError("the last scans are missing")
    return False
