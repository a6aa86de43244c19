"""A PNG's chunks, each of which Pillow handles in Python."""

import struct

from faceward.vision.formats import bounds

START = b"\x89PNG\r\n\x1a\n"

COMPRESSED_CHUNKS = 64
"""Of text and colour profiles. A kilobyte of each can inflate to a megabyte."""

_COMPRESSED = (b"iCCP", b"iTXt", b"zTXt")


def check(photo: bytes) -> None:
    place, chunks, compressed = len(START), 0, 0
    while place + 8 <= len(photo):
        length, kind = struct.unpack_from(">I4s", photo, place)
        if kind == b"IEND":
            return
        place += length + 12
        chunks += 1
        compressed += kind in _COMPRESSED
        bounds.check_count(chunks, bounds.DATA_PARTS, "PNG chunks")
        bounds.check_count(compressed, COMPRESSED_CHUNKS, "compressed metadata chunks")
