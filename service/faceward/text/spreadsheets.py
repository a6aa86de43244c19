"""Keeps users' text as text in a CSV, whether a spreadsheet or a terminal shows it."""

import re

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
# Where a decimal comma is used, Excel begins a new cell at each semicolon, even within quotes.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[-=+@＝＋－＠])""")


def inert(value: object) -> str:
    """On one line, with control characters spelt out, and an apostrophe before any formula."""
    cell = "" if value is None else str(value)
    return _FORMULA.sub("'", _CONTROL.sub(lambda found: ascii(found[0])[1:-1], cell))
