"""The little of OSDP's framing (IEC 60839-11-5) that is needed outside libosdp.

A frame is an optional mark, START, an address, a length, a control byte, a security block if the
control byte says so, a code, data, and a check. The code is never encrypted.
"""

import binascii
import re
from typing import NamedTuple

LONGEST_FRAME = 1440
_MARK, _START = b"\xff", b"\x53"
_HEADER, _SHORTEST_FRAME = 5, 7
_FROM_READER = 0x80  # in the address
_SEQUENCE, _HAS_CRC, _HAS_SECURITY_BLOCK = 0x03, 0x04, 0x08  # in the control byte
_ACK, _NAK, _CARD_READ = 0x40, 0x41, 0x50
_NEEDS_SECURITY = 0x06  # a reason for a NAK


class Reply(NamedTuple):
    sequence: int
    is_card_read: bool
    is_secure: bool

    @classmethod
    def of(cls, frame: bytes) -> "Reply":
        frame = frame.removeprefix(_MARK)
        control = frame[_HEADER - 1]
        is_secure = bool(control & _HAS_SECURITY_BLOCK)
        code = frame[_HEADER + (frame[_HEADER] if is_secure else 0)]
        return cls(control & _SEQUENCE, code == _CARD_READ, is_secure)

    def follows(self, other: "Reply") -> bool:
        """The numbers go 1, 2, 3, 1, and move on only when the controller got the last reply."""
        return self.sequence == other.sequence % 3 + 1


def take_command(heard: bytearray, address: int) -> bytes:
    """Removes the last whole command to that address, and all before it. Empty if there is none.

    A controller has one command under way, so it has given up the earlier ones.
    """
    command, end = b"", 0
    for found in re.finditer(b"(?=%b)" % re.escape(_START + bytes([address])), bytes(heard)):
        start = found.start()
        length = int.from_bytes(heard[start + 2 : start + 4], "little")
        frame = bytes(heard[start : start + length])
        if start >= end and len(frame) == length >= _SHORTEST_FRAME and _is_intact(frame):
            command = _MARK * heard.endswith(_MARK, 0, start) + frame
            end = start + length
    del heard[: max(end, len(heard) - LONGEST_FRAME)]
    return command


def in_place_of(reply: Reply, address: int) -> bytes:
    """A reply that has no card. With no reply, a controller may give the reader up for minutes.

    Only libosdp can sign one, so in a secure session it is the refusal that starts a new session.
    """
    said = [_NAK, _NEEDS_SECURITY] if reply.is_secure else [_ACK]
    length = _HEADER + len(said) + 2
    frame = _START + bytes([address | _FROM_READER, length, 0, reply.sequence | _HAS_CRC, *said])
    return _MARK + frame + _crc(frame)


def _is_intact(frame: bytes) -> bool:
    if frame[_HEADER - 1] & _HAS_CRC:
        return _crc(frame[:-2]) == frame[-2:]
    return sum(frame) % 256 == 0


def _crc(data: bytes) -> bytes:
    return binascii.crc_hqx(data, 0x1D0F).to_bytes(2, "little")
