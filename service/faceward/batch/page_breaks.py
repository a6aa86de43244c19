"""A printed report numbers its pages, and repeats its title above each header."""

import re
from collections.abc import Sequence

from faceward.batch.hints import is_about_leaving
from faceward.batch.second_table import Record, distinct

_PAGE_NUMBER = re.compile(r"(?i:page|seite|p[aá]gina) \d+( ?\S{1,3} ?\d+)?")


def without_page_breaks(
    above: Sequence[Record], header: list[str], body: Sequence[Record]
) -> list[Record]:
    titles = [distinct(cells) for _, cells in above]
    rows = [cells for _, cells in body]
    on_leaving = (cells for _, cells in above if is_about_leaving(" ".join(cells)))
    if any(rows.count(title) < rows.count(header) for title in on_leaving):
        titles = []  # These may be the leavers, and a page without that line the staff.
    kept, is_above_header = [], False
    for number, cells in reversed(body):
        said = distinct(cells)
        if len(said) == 1 and _PAGE_NUMBER.fullmatch("".join(said)):
            continue
        if said and is_above_header and said in titles:
            continue
        kept.append((number, cells))
        is_above_header = cells == header if said else is_above_header
    return kept[::-1]
