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


def cell_at(cells: Sequence[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def distinct(cells: Sequence[str]) -> set[str]:
    """Without blanks. A title that is merged over several columns says one thing."""
    return set(cells) - {""}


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
        if len(like_ids) > 1 or (_first(cells) in ids and len(distinct(cells)) > 1):
            yield number


def _rows_below(
    body: Sequence[Record], header: list[str], at: int, mapping: ColumnMapping
) -> Iterator[int]:
    """A title or an empty row stands before it. A header that is merely repeated starts none."""
    starts_with_status = mapping.meanings(header)[0] == "status"
    shapes: Counter[str] = Counter()
    follows_title = follows_gap = False
    for index, (number, cells) in enumerate(body):
        if len(said := distinct(cells)) > 1 and not (follows_title or follows_gap):
            is_above_header = index + 1 < len(body) and body[index + 1][1] == header
            if not (is_above_header and is_about_leaving(_first(cells))):
                continue
        if not said:
            follows_gap = True
            continue
        if cells == header:
            if follows_title:
                yield number
            follows_title = follows_gap = False
            continue
        if (follows_gap or follows_title) and _is_header(cells, at, mapping):
            yield number
        shapes = shapes or _id_shapes(body, header, at)
        is_short, first = len(said) <= 2, _first(cells)
        follows_title, follows_gap = is_short and shapes[_shape(first)] < 2, False
        may_be_title = is_short or _lacks_id(cells, at, shapes, starts_with_status)
        if may_be_title and is_about_leaving(first) and _has_people(body[index + 1 :], header, at):
            yield number


def _id_shapes(body: Sequence[Record], header: list[str], at: int) -> Counter[str]:
    """Leaves out rows above a header, since the titles of two years would pass for two IDs."""
    filled = [cells for _, cells in body if any(cells)]
    return Counter(
        _shape(cell_at(cells, at)) for cells, below in pairwise([*filled, []]) if below != header
    )


def _lacks_id(cells: list[str], at: int, shapes: Counter[str], starts_with_status: bool) -> bool:
    """After a status such as Terminated, any text in the ID column counts as an ID."""
    first, own_id = _first(cells), cell_at(cells, at)
    if shapes[_shape(first)] >= 2:
        return False
    return own_id in ("", first) or (shapes[_shape(own_id)] < 2 and not starts_with_status)


def _has_people(records: Sequence[Record], header: list[str], at: int) -> bool:
    rows = (cells for _, cells in records if cell_at(cells, at) and cells != header)
    return any(len(distinct(cells)) > 1 or _DIGIT.search(cells[at]) for cells in rows)


def _is_header(cells: Sequence[str], at: int, mapping: ColumnMapping) -> bool:
    return not _DIGIT.search(cell_at(cells, at)) and "id" in mapping.meanings(cells)


def _first(cells: Sequence[str]) -> str:
    return next(filter(None, cells))


def _shape(cell: str) -> str:
    """E0042 and E1001 have the same."""
    return _DIGIT.sub("9", cell)
