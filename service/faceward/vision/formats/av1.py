"""The true size of AV1 data (AV1 Bitstream & Decoding Process Specification, 5.3 and 5.5)."""

from faceward.vision.formats import bounds

UNITS = 256
"""A still picture has three or four."""

_SEQUENCE_HEADER, _FRAME_HEADER, _FRAME = 1, 3, 6


def pixels(data: bytes) -> int:
    """At most how many pixels the data's frames have in all."""
    place = count = total = frame = 0
    while place < len(data):
        bounds.check_count(count := count + 1, UNITS, "AV1 units")
        bits = _Bits(data[place : place + 10])
        _, kind, extended, sized, _ = (bits.take(length) for length in (1, 4, 1, 1, 1))
        bits.take(8 * extended)
        length = bits.length() if sized else len(data)
        place += bits.taken // 8
        if kind == _SEQUENCE_HEADER:
            frame = max(frame, _largest_frame(_Bits(data[place : place + 512])))
        elif kind in (_FRAME_HEADER, _FRAME):
            total += frame
        place += length
    return total


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._value, self._count = int.from_bytes(data), 8 * len(data)
        self.taken = 0

    def take(self, count: int) -> int:
        self.taken += count
        if self.taken > self._count:
            raise EOFError("the AV1 data is cut off")
        return self._value >> (self._count - self.taken) & ((1 << count) - 1)

    def length(self) -> int:
        """A number in groups of seven bits, the lowest first (leb128)."""
        more, low = self.take(1), self.take(7)
        return low + (self.length() << 7) if more else low


def _largest_frame(bits: _Bits) -> int:
    bits.take(4)  # the profile, and whether it is a still picture
    if bits.take(1):  # the short header
        bits.take(5)
    else:
        _skip_operating_points(bits)
    width_bits, height_bits = bits.take(4) + 1, bits.take(4) + 1
    width, height = bits.take(width_bits) + 1, bits.take(height_bits) + 1
    bounds.check_size(width, height, bounds.BUFFERED_PIXELS, "AVIF")
    return width * height


def _skip_operating_points(bits: _Bits) -> None:
    delay_bits = 0
    if bits.take(1):  # timing
        bits.take(64)
        if bits.take(1):  # a fixed interval, as a number of variable length
            zeros = 0
            while not bits.take(1):
                zeros += 1
            bits.take(zeros)
        if bits.take(1):  # a model of the decoder
            delay_bits = bits.take(5) + 1
            bits.take(42)
    display_delays = bits.take(1)
    for _ in range(bits.take(5) + 1):
        bits.take(12)
        if bits.take(5) > 7:  # The higher levels have a tier.
            bits.take(1)
        if delay_bits and bits.take(1):
            bits.take(2 * delay_bits + 1)
        if display_delays and bits.take(1):
            bits.take(4)
