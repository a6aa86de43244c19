"""Turns a badge number into the bits that a card reader would send."""

from dataclasses import dataclass

from faceward.errors import FacewardError, Reason
from faceward.text import cards

_MOST_BITS = 512  # that libosdp sends
_CARD_BITS = 16
_FACILITY_BITS = {26: 8, 34: 16}


@dataclass(frozen=True, slots=True)
class CardFormat:
    bits: int
    is_raw: bool = False

    def __str__(self) -> str:
        return f"raw:{self.bits}" if self.is_raw else str(self.bits)

    @classmethod
    def parse(cls, text: str) -> "CardFormat":
        kind, _, bits = text.strip().lower().removesuffix("-bit").rpartition(":")
        if bits.isdecimal() and kind == "raw" and 0 < int(bits) <= _MOST_BITS:
            return cls(int(bits), is_raw=True)
        if bits.isdecimal() and not kind and int(bits) in _FACILITY_BITS:
            return cls(int(bits))
        raise ValueError(f"write 26, 34, or raw:BITS with at most {_MOST_BITS} bits")

    @property
    def highest_facility(self) -> int:
        return 0 if self.is_raw else (1 << _FACILITY_BITS[self.bits]) - 1

    def encode(self, badge: str, facility: int) -> bytes:
        """From the first bit on, padded with zeros. `facility` is for a badge that names none.

        A number is never cut to fit, since it would then be somebody else's card.
        """
        value = self._raw(badge) if self.is_raw else self._wiegand(badge, facility)
        return (value << -self.bits % 8).to_bytes((self.bits + 7) // 8)

    def _raw(self, badge: str) -> int:
        card = cards.parse(badge)
        if card and card.facility is None and card.number.bit_length() <= self.bits:
            return card.number
        raise _does_not_fit(f"a number of at most {self.bits} bits")

    def _wiegand(self, badge: str, facility: int) -> int:
        """Even parity of the first half, the facility, the card, and odd parity of the second."""
        if (card := cards.parse(badge)) and card.is_decimal:
            facility = facility if card.facility is None else card.facility
            if facility <= self.highest_facility and card.number.bit_length() <= _CARD_BITS:
                data = facility << _CARD_BITS | card.number
                first, second = divmod(data, 1 << (self.bits - 2) // 2)
                even, odd = first.bit_count() % 2, 1 - second.bit_count() % 2
                return even << self.bits - 1 | data << 1 | odd
        raise _does_not_fit(
            f"CARD or FACILITY:CARD, with a card up to {(1 << _CARD_BITS) - 1} and a facility up "
            f"to {self.highest_facility}"
        )


def _does_not_fit(form: str) -> FacewardError:
    """It leaves the number out, because that opens doors and this goes to a log."""
    return FacewardError(Reason.BADGE_DOES_NOT_FIT, f"the person's badge is not {form}")
