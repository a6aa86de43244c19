"""Finds a second list of people on a sheet, such as the leavers above or below the staff.

Above the header its rows would be dropped, and below they would be read as staff.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

from faceward.batch.columns import ColumnMapping
from faceward.batch.hints import is_about_leaving

Record: TypeAlias = tuple[int, list[str]]  # a row's number and its cells

_DIGIT = re.compile(r"\d")
_PAGE_NUMBER = re.compile(r"(?i:page|seite|p[aá]gina) \d+( ?\S{1,3} ?\d+)?")


def second_table_row(
    above: Sequence[Record],
    header: list[str],
    body: Sequence[Record],
    at: int,
    mapping: ColumnMapping,
) -> int | None:
    """The number of a row that belongs to one. `at` is the index of the ID column."""
    ids = {cell_at(cells, at) for _, cells in body} - {"", header[at]}
    above = [record for record in above if any(record[1])]
    below = _rows_below(body, header, at, mapping)
    return min((*_rows_above(above, ids, mapping), *below), default=None)


def without_page_breaks(
    above: Sequence[Record], header: list[str], body: Sequence[Record]
) -> list[Record]:
    """A printed report numbers its pages, and repeats its title above each header."""
    titles = [_said(cells) for _, cells in above]
    rows = [cells for _, cells in body]
    on_leaving = (cells for _, cells in above if is_about_leaving(" ".join(cells)))
    if any(rows.count(title) < rows.count(header) for title in on_leaving):
        titles = []  # These may be the leavers, and a page without that line the staff.
    kept, is_above_header = [], False
    for number, cells in reversed(body):
        said = _said(cells)
        if len(said) == 1 and _PAGE_NUMBER.fullmatch(_first(cells)):
            continue
        if said and is_above_header and said in titles:
            continue
        kept.append((number, cells))
        is_above_header = cells == header if said else is_above_header
    return kept[::-1]


def cell_at(cells: Sequence[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _rows_above(above: Sequence[Record], ids: set[str], mapping: ColumnMapping) -> Iterator[int]:
    """One line that starts like an ID may be a year in a title, so it takes a second sign."""
    if not above:
        return
    shapes = set(map(_shape, ids))
    are_numbered = any("9" in shape for shape in shapes)
    for (_, before), (number, cells) in pairwise(above):
        if "id" in (meanings := mapping.meanings(before)):
            cell = cell_at(cells, meanings.index("id"))
            is_code = _DIGIT.search(cell) and " " not in cell
            if is_code or (cell and not are_numbered):
                yield number
        if _shape(_first(cells)) in shapes and is_about_leaving(" ".join(before)):
            yield number
    like_ids = [(number, cells) for number, cells in above if _shape(_first(cells)) in shapes]
    for number, cells in like_ids:
        if len(like_ids) > 1 or (_first(cells) in ids and len(_said(cells)) > 1):
            yield number


def _rows_below(
    body: Sequence[Record], header: list[str], at: int, mapping: ColumnMapping
) -> Iterator[int]:
    """A title or an empty row stands before it. A header that is merely repeated starts none."""
    filled = [cells for _, cells in body if any(cells)]
    starts_with_status = mapping.meanings(header)[0] == "status"
    shapes: Counter[str] = Counter()
    follows_title = follows_gap = False
    for index, (number, cells) in enumerate(body):
        if len(said := _said(cells)) > 1 and not (follows_title or follows_gap):
            is_above_header = index + 1 < len(body) and body[index + 1][1] == header
            if not (is_above_header and is_about_leaving(_first(cells))):
                continue
        if cells == header and follows_title:
            yield number
        if cells == header:
            follows_title = False
        if not said or cells == header:
            follows_gap = not said
            continue
        if (follows_gap or follows_title) and _is_header(cells, at, mapping):
            yield number
        # Two titles, such as those of two years, must not pass for two IDs of one shape.
        shapes = shapes or Counter(
            _shape(cell_at(each, at)) for each, below in pairwise([*filled, []]) if below != header
        )
        is_unlike_ids = shapes[_shape(_first(cells))] < 2
        own_id = cell_at(cells, at)
        may_be_title = shapes[_shape(own_id)] < 2 and not starts_with_status
        has_no_id = is_unlike_ids and (may_be_title or own_id in ("", _first(cells)))
        is_leavers = (len(said) <= 2 or has_no_id) and is_about_leaving(_first(cells))
        follows_title, follows_gap = len(said) <= 2 and is_unlike_ids, False
        if is_leavers:
            later = (each for _, each in body[index + 1 :] if cell_at(each, at))
            if any(len(_said(e)) > 1 or _DIGIT.search(e[at]) for e in later if e != header):
                yield number


def _is_header(cells: Sequence[str], at: int, mapping: ColumnMapping) -> bool:
    return not _DIGIT.search(cell_at(cells, at)) and "id" in mapping.meanings(cells)


def _said(cells: Sequence[str]) -> set[str]:
    """A title that is merged over several columns says one thing."""
    return set(cells) - {""}


def _first(cells: Sequence[str]) -> str:
    return next(filter(None, cells))


def _shape(cell: str) -> str:
    """E0042 and E1001 have the same."""
    return _DIGIT.sub("9", cell)
