"""A manifest as a table: a CSV file or a workbook's sheet, from its header row down."""

import contextlib
import csv
import io
import mimetypes
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from faceward.batch.columns import ColumnMapping, unnamed
from faceward.batch.leavers_title import leavers_title_row
from faceward.batch.page_breaks import without_page_breaks
from faceward.batch.second_table import Record, cell_at, second_table_row
from faceward.batch.workbook import read_sheets
from faceward.errors import FacewardError, Reason, invalid

_Parts: TypeAlias = tuple[list[Record], list[Record]]  # above the header, and from it down

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
_FEW_ROWS = 3
_LARGEST_BYTES = 2**28
_ZIP_START, _OLD_OFFICE_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_NEWER_PICTURE_SUFFIXES = (".avif", ".heic", ".heif", ".jfif", ".webp")
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u200e\u200f\ufeff"
_KEPT_AS_TEXT = re.compile(r'="[^"]*"')  # how exports keep a spreadsheet from making 007 a 7


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    width: int  # up to its last cell that is not blank
    by_meaning: dict[str, list[str]]  # the cells that are not blank
    meanings: Collection[str]  # of the table's columns

    def all(self, meaning: str) -> Sequence[str]:
        return self.by_meaning.get(meaning, ())

    def one(self, meaning: str) -> str:
        return self.by_meaning[meaning][0] if meaning in self.by_meaning else ""


@dataclass(frozen=True, slots=True)
class Table:
    width: int
    meanings: Collection[str]  # of each column that is used
    unused: list[str]  # headings
    rows: list[Row]
    seems_cut_off: bool = False


def read_table(file: Path, mapping: ColumnMapping | None = None, sheet: str = "") -> Table:
    """`sheet` names one of a workbook's sheets, which matters only if several hold a list."""
    mapping, content = mapping or ColumnMapping(), _content(file)
    if is_workbook := content.startswith(_ZIP_START):
        above, records = _sheet_records(file, read_sheets(file, content), mapping, sheet)
    else:
        above, records = _csv_records(file, _text(file, content), mapping)
    (_, header), *body = records
    body = without_page_breaks(above, header, body)
    filled = [(number, cells) for number, cells in body if any(cells) and cells != header]
    headings = [
        heading or (unnamed(i) if any(cell_at(cells, i) for _, cells in filled) else "")
        for i, heading in enumerate(header)
    ]
    columns = mapping.columns(file, headings)
    if stray := second_table_row(above, header, body, columns["id"][0], mapping):
        raise invalid(
            f"{file} seems to have a second table at row {stray}, and only one can be read. Remove "
            "it, or put everyone under one header, with a status column to mark the leavers."
        )
    used = {i for indices in columns.values() for i in indices}
    others = [
        (heading, [cell_at(cells, i) for _, cells in filled])
        for i, heading in enumerate(headings)
        if heading and i not in used
    ]
    unused = mapping.unused(file, others, columns)
    if "status" not in mapping.left_out and (title := leavers_title_row(above, columns)):
        raise invalid(
            f"By its title in row {title}, {file} lists people who may not enter, but no column "
            "marks them. Add a status column, or if all may enter, add --column status= to say so."
        )
    if is_workbook:  # A note beside the table makes no row.
        ours = used | {i for i, heading in enumerate(header) if heading}
        filled = [(number, cells) for number, cells in filled if any(cells[i] for i in ours)]
    rows = [_row(number, cells, columns) for number, cells in filled]
    ends_within_a_line = not (is_workbook or content.endswith((b"\n", b"\r")))
    widths = [len(cells) for _, cells in filled]
    seems_cut_off = ends_within_a_line and _only_last_is_short(widths)
    meanings = [meaning for meaning, indices in columns.items() for _ in indices]
    return Table(len(header), meanings, unused, rows, seems_cut_off)


def _only_last_is_short(widths: Sequence[int]) -> bool:
    """Programs write every row in full. People who type a file leave cells off here and there."""
    return len(widths) > _FEW_ROWS and widths[-1] < min(widths[:-1]) == max(widths)


def _row(number: int, cells: list[str], columns: Mapping[str, Sequence[int]]) -> Row:
    width = len(cells)
    while not cells[width - 1]:
        width -= 1
    by_meaning: dict[str, list[str]] = {}
    for meaning, indices in columns.items():
        for i in indices:
            if i < width and cells[i]:
                by_meaning.setdefault(meaning, []).append(cells[i])
    return Row(number, width, by_meaning, columns)


def _content(file: Path) -> bytes:
    kind = mimetypes.types_map.get(file.suffix.lower(), "")
    if kind.startswith("image/") or file.suffix.lower() in _NEWER_PICTURE_SUFFIXES:
        raise invalid(
            f"{file} is one picture, and `enroll` takes a folder or a manifest. To enroll one "
            f"person, run: faceward person add {shlex.quote(file.stem)} {shlex.quote(str(file))}"
        )
    try:
        if file.stat().st_size > _LARGEST_BYTES:
            message = f"A manifest has at most {_LARGEST_BYTES:,} bytes, and {file} has more."
            raise FacewardError(Reason.LIMIT_EXCEEDED, message)
        return file.read_bytes()
    except OSError as error:
        message = f"{file} cannot be read: {error.strerror}."
        raise FacewardError(Reason.UNREADABLE_FILE, message) from None


def _text(file: Path, content: bytes) -> str:
    if content.startswith(_OLD_OFFICE_START):
        raise invalid(
            f"{file} is an old .xls workbook, or has a password. Save it as .xlsx without one."
        )
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise invalid(
            f"{file} is not a folder, an .xlsx workbook or UTF-8 text. Save a manifest as .xlsx, "
            "as 'CSV UTF-8' (Excel), or as CSV with the character set UTF-8."
        ) from None


def _likeness_to_header(cells: Sequence[str], mapping: ColumnMapping) -> int:
    """0 without an ID column. A title may hold the word ID, but hardly a second heading too."""
    meanings = set(mapping.meanings(cells)) - {None}
    return min(len(meanings), 2) + ("photo" in meanings) if "id" in meanings else 0


def _no_header(file: Path) -> FacewardError:
    return invalid(
        f"{file} has no header row with an ID column. A manifest starts with a row such as "
        "id,photo,name,consent,expiry. If its ID column has another heading, name that, as in "
        '--column "id=Staff code".'
    )


def _csv_records(file: Path, text: str, mapping: ColumnMapping) -> _Parts:
    lines = io.StringIO(text, newline="").readlines()
    likeness, split = {}, {}
    for start, line in enumerate(lines[:_TITLE_ROWS]):
        for separator in _SEPARATORS:
            with contextlib.suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                split[start, separator] = cells
                likeness[start, separator] = _likeness_to_header(cells, mapping)
    if not any(likeness.values()):
        raise _no_header(file)
    start, separator = max(likeness, key=likeness.__getitem__)
    above = _numbered([split.get((i, separator), []) for i in range(start)], 1)
    # Strict, since a quote that is never closed would otherwise swallow the rows below it.
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    records: list[Record] = []
    try:
        for number, cells in enumerate(reader, start + 1):
            records.append((number, [_cleaned(cell) for cell in cells]))
    except csv.Error as error:
        number = start + len(records) + 1
        message = f"Row {number} of {file} is not CSV ({error}). Look for a stray quote."
        raise invalid(message) from None
    return above, records


def _sheet_records(
    file: Path, sheets: dict[str, list[list[str]]], mapping: ColumnMapping, wanted: str
) -> _Parts:
    if wanted and wanted not in sheets:
        raise invalid(f"{file} has no sheet {wanted!r}. Its sheets are: {', '.join(sheets)}.")
    starts = {
        title: start
        for title, rows in sheets.items()
        if wanted in ("", title) and (start := _header_row(rows, mapping)) is not None
    }
    if not starts:
        raise _no_header(file)
    if len(starts) > 1:
        titles = ", ".join(map(repr, starts))
        raise invalid(f"In {file}, several sheets list people: {titles}. Name one with --sheet.")
    ((title, start),) = starts.items()
    header, start, end = _stacked_header(sheets[title], start, mapping)
    body = sheets[title][end:]
    # A column that is merged into its neighbour says nothing of its own.
    merged = [
        i
        for i in range(1, len(header))
        if header[i] in ("", header[i - 1]) and all(r[i] in ("", r[i - 1]) for r in body)
    ]
    records = _numbered([header, *body], end)
    for _, cells in records:
        for i in merged:
            cells[i] = ""
    return _numbered(sheets[title][:start], 1), records


def _numbered(rows: Sequence[Sequence[str]], first: int) -> list[Record]:
    return [(n, [_cleaned(cell) for cell in cells]) for n, cells in enumerate(rows, first)]


def _stacked_header(
    rows: Sequence[list[str]], start: int, mapping: ColumnMapping
) -> tuple[list[str], int, int]:
    """A header takes every row that its ID heading is merged over. Also gives their range."""
    at = mapping.meanings(rows[start]).index("id")
    while start and rows[start - 1][at] == rows[start][at]:
        start -= 1
    header, end = rows[start], start + 1
    while end < len(rows) and rows[end][at] == rows[start][at]:
        header = [_joined(*parts, mapping) for parts in zip(header, rows[end], strict=True)]
        end += 1
    return header, start, end


def _joined(above: str, below: str, mapping: ColumnMapping) -> str:
    """Status is the heading under Employee details, but under Consent it is Consent Status."""
    both = f"{above} {below}".strip()
    together, alone = mapping.meanings([both, below])
    return below if above == below or (alone and not together) else both


def _header_row(rows: Sequence[list[str]], mapping: ColumnMapping) -> int | None:
    likeness = [_likeness_to_header(cells, mapping) for cells in rows[:_TITLE_ROWS]]
    return likeness.index(max(likeness)) if any(likeness) else None


def _cleaned(cell: str) -> str:
    cell = cell.strip() if cell.isascii() else cell.strip(_PADDING)
    return cell[2:-1] if cell.startswith("=") and _KEPT_AS_TEXT.fullmatch(cell) else cell
