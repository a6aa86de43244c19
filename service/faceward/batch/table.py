"""A manifest as a table: a CSV file or a workbook's sheet, from its header row down."""

import contextlib
import csv
import io
import mimetypes
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from faceward.batch.columns import ColumnMapping
from faceward.batch.workbook import read_sheets
from faceward.errors import FacewardError, Reason, invalid

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
_FEW_ROWS = 3
_LARGEST_BYTES = 2**28
_ZIP_START, _OLD_OFFICE_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_NEWER_PICTURE_SUFFIXES = (".avif", ".heic", ".heif", ".jfif", ".webp")
_PADDING = re.compile(r"^[\s\u200b\u200e\u200f\ufeff]+|[\s\u200b\u200e\u200f\ufeff]+$")
_KEPT_AS_TEXT = re.compile(r'="[^"]*"')  # how exports keep a spreadsheet from making 007 a 7


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    width: int  # up to its last cell that is not blank
    by_meaning: dict[str, list[str]]  # the cells that are not blank

    def all(self, meaning: str) -> Sequence[str]:
        return self.by_meaning.get(meaning, ())

    def one(self, meaning: str) -> str:
        return self.by_meaning[meaning][0] if meaning in self.by_meaning else ""


@dataclass(frozen=True, slots=True)
class Table:
    width: int
    unused: list[str]  # headings
    rows: list[Row]
    seems_cut_off: bool = False


def read_table(file: Path, mapping: ColumnMapping | None = None, sheet: str = "") -> Table:
    """`sheet` names one of a workbook's sheets, which matters only if several hold a list."""
    mapping, content = mapping or ColumnMapping(), _content(file)
    if is_workbook := content.startswith(_ZIP_START):
        records = _sheet_records(file, read_sheets(file, content), mapping, sheet)
    else:
        records = _csv_records(file, _text(file, content), mapping)
    _, header = next(records)
    meanings = mapping.columns(file, header)
    unused = [heading for i, heading in enumerate(header) if heading and i not in meanings]
    filled = [(number, cells) for number, cells in records if any(cells) and cells != header]
    rows = [_row(number, cells, meanings) for number, cells in filled]
    ends_within_a_line = not (is_workbook or content.endswith((b"\n", b"\r")))
    widths = [len(cells) for _, cells in filled]
    return Table(len(header), unused, rows, ends_within_a_line and _only_last_is_short(widths))


def _only_last_is_short(widths: Sequence[int]) -> bool:
    """Programs write every row in full. People who type a file leave cells off here and there."""
    return len(widths) > _FEW_ROWS and widths[-1] < min(widths[:-1]) == max(widths)


def _row(number: int, cells: list[str], meanings: dict[int, str]) -> Row:
    filled = [i for i, cell in enumerate(cells) if cell]
    by_meaning: dict[str, list[str]] = {}
    for i in filled:
        if i in meanings:
            by_meaning.setdefault(meanings[i], []).append(cells[i])
    return Row(number, filled[-1] + 1, by_meaning)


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


def _likeness_to_header(cells: Iterable[str], mapping: ColumnMapping) -> int:
    """0 without an ID column. A title may hold the word ID, but hardly a second heading too."""
    meanings = {mapping.meaning(cell) for cell in cells} - {None}
    return min(len(meanings), 2) + ("photo" in meanings) if "id" in meanings else 0


def _no_header(file: Path) -> FacewardError:
    return invalid(
        f"{file} has no header row with an ID column. A manifest starts with a row such as "
        "id,photo,name,consent,expiry. If its ID column has another heading, name that, as in "
        "--column 'id=Staff code'."
    )


def _csv_records(file: Path, text: str, mapping: ColumnMapping) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline="").readlines()
    likeness = {}
    for start, line in enumerate(lines[:_TITLE_ROWS]):
        for separator in _SEPARATORS:
            with contextlib.suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                likeness[start, separator] = _likeness_to_header(cells, mapping)
    if not any(likeness.values()):
        raise _no_header(file)
    start, separator = max(likeness, key=likeness.__getitem__)
    # Strict, since a quote that is never closed would otherwise swallow the rows below it.
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    number = start
    try:
        for number, cells in enumerate(reader, start + 1):
            yield number, [_cleaned(cell) for cell in cells]
    except csv.Error as error:
        message = f"Row {number + 1} of {file} is not CSV ({error}). Look for a stray quote."
        raise invalid(message) from None


def _sheet_records(
    file: Path, sheets: dict[str, list[list[str]]], mapping: ColumnMapping, wanted: str
) -> Iterator[tuple[int, list[str]]]:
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
    rows = sheets[title][start:]
    for number, cells in enumerate(rows, start + 1):
        yield number, [_cleaned(cell) for cell in cells[: len(rows[0])]]


def _header_row(rows: Sequence[list[str]], mapping: ColumnMapping) -> int | None:
    likeness = [_likeness_to_header(cells, mapping) for cells in rows[:_TITLE_ROWS]]
    return likeness.index(max(likeness)) if any(likeness) else None


def _cleaned(cell: str) -> str:
    cell = cell.strip() if cell.isascii() else _PADDING.sub("", cell)
    return cell[2:-1] if cell.startswith("=") and _KEPT_AS_TEXT.fullmatch(cell) else cell
