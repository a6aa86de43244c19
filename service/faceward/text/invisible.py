"""Characters that cannot be seen, and so must not tell two IDs apart."""

import re
import unicodedata

# Unicode's Default_Ignorable_Code_Point, the annotation marks and the blank Braille pattern.
_INVISIBLE = (
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]"
)
# From Arabic to Sinhala, and from Tibetan to Mongolian; without digits and punctuation.
_JOINING = "(?:(?![\\d\u060c-\u061f\u06d4\u0964\u0965])[\u0600-\u0dff\u0f00-\u109f\u1780-\u18af])"
_VIRAMA = "[\u094d\u09cd\u0a4d\u0acd\u0b4d\u0bcd\u0c4d\u0ccd\u0d4d\u0dca]"
_EMOJI = "[\u2190-\u2bff\U0001f000-\U0001faff]"
_IDEOGRAPH = "[\u3400-\u9fff\U00020000-\U0003ffff]"
# The places in which such a character changes how its neighbours are drawn.
_SHAPING = (
    f"(?<={_JOINING})[\u200c\u200d](?={_JOINING})"
    f"|(?<={_VIRAMA})\u200d"
    f"|(?<={_EMOJI})(?:\ufe0f?\u200d(?={_EMOJI})|[\ufe0e\ufe0f])"
    f"|(?<={_IDEOGRAPH})[\ufe00-\ufe02\U000e0100-\U000e01ef]"
    "|(?<=[\u1820-\u18aa])[\u180b-\u180f]"
    "|(?<=\U0001f3f4)[\U000e0020-\U000e007e]+\U000e007f"
)
# Left to `re` to compile on first use, since that would slow the start of every command.
_SHAPING_OR_INVISIBLE = f"({_SHAPING})|{_INVISIBLE}"
_OTHER_SPACE = re.compile("[\xa0\u2000-\u200a\u202f\u205f]")


def visible(text: str) -> str:
    """The text without what cannot be seen. Joiners stay where scripts like Persian use them."""
    if not text.isascii():
        text = re.sub(_SHAPING_OR_INVISIBLE, lambda found: found[1] or "", text)
        text = unicodedata.normalize("NFC", _OTHER_SPACE.sub(" ", text))
    return text.strip()
