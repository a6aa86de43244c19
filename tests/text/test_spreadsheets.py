import pytest

from faceward.text.spreadsheets import inert


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" \u00a0＠a", "' \u00a0＠a"),
        ("a\r=1+1", "a\\r=1+1"),
        ("\t=1+1", "\\t=1+1"),
        ("a\x1b[2J\x9b\u2028", "a\\x1b[2J\\x9b\\u2028"),
        ('a;=1;"+2', "a;'=1;'\"+2"),
        ("Zoë O'Neil-Li; staff", "Zoë O'Neil-Li; staff"),
        (None, ""),
    ],
)
def test_a_cell_starts_no_formula_row_or_escape_sequence(text, cell):
    assert inert(text) == cell
