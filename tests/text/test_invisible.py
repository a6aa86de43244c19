import pytest

from faceward.text.invisible import visible

PERSIAN = "\u0645\u06cc\u200c\u0631\u0648\u0645"


@pytest.mark.parametrize(
    "unseen", "\u200b\u200c\u200d\u200e\u202e\u2060\ufeff\xad\u3164\ufe0f\U000e0041"
)
def test_what_cannot_be_seen_is_dropped_wherever_it_stands(unseen):
    for text in ("007", "é李", "\u06f0\u06f7"):
        assert {visible(text[:i] + unseen + text[i:]) for i in range(len(text) + 1)} == {text}
    assert visible(unseen) == ""


@pytest.mark.parametrize(
    "text",
    [
        PERSIAN,
        "\u0915\u094d\u200d\u0937",  # a Devanagari half form
        "\u0d28\u0d4d\u200d",  # a Malayalam chillu
        "\U0001f469\u200d\U0001f52c",  # joined emoji
        "\u845b\U000e0100",  # a variant of an ideograph
    ],
)
def test_what_changes_how_a_word_is_drawn_stays(text):
    assert visible(text) == visible(f"\u200c{text}\u200b") == text


def test_doubling_or_padding_a_joiner_makes_no_other_text():
    for joiners in ("\u200c\u200c", "\u200b\u200c", "\u200c\u200b"):
        assert visible(PERSIAN.replace("\u200c", joiners)) in (
            PERSIAN,
            PERSIAN.replace("\u200c", ""),
        )
