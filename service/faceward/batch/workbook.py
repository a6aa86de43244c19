"""An Excel workbook's sheets as rows of text, which say what the sheet shows."""

import io
import re
import zipfile
from datetime import datetime, time
from pathlib import Path

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from faceward.batch.cell_notes import CellNotes, WorkbookNotes
from faceward.errors import FacewardError, Reason, invalid

NO_VALUE = "#FORMULA!"
"""Stands for a formula whose value the file does not hold."""

_LARGEST_UNPACKED_BYTES = 2**28
_MOST_CELLS = 20_000_000  # Calamine holds every cell up to the last one, blank or not.
_EXACT_BELOW = 1e15  # A spreadsheet keeps 15 digits of a number.
_LITERAL_OR_ZERO = re.compile(r'"([^"]*)"|\\(.)|(-)|0')
_PADDED = re.compile(f"(?:{_LITERAL_OR_ZERO.pattern})+")  # such as 000, "E"0000 or 00-000
_NOT_SHOWN = re.compile(r"\[[^]]*]|_.|;.*")  # colours, locales, margins, other signs' formats


def read_sheets(file: Path, content: bytes) -> dict[str, list[list[str]]]:
    """The sheets that are not hidden, by title."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > _LARGEST_UNPACKED_BYTES:
                message = f"{file} unpacks to more than {_LARGEST_UNPACKED_BYTES:,} bytes."
                raise FacewardError(Reason.LIMIT_EXCEEDED, message)
            if {"content.xml", "xl/workbook.bin"} & set(archive.namelist()):
                # Calamine opens them, but nothing would tell 007 from 7.
                raise invalid(f"{file} is an .ods or .xlsb workbook. Save it as .xlsx.")
            notes = WorkbookNotes(archive)
            with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
                return {
                    sheet.name: _rows(book, sheet.name, notes.of_sheet(sheet.name))
                    for sheet in book.sheets_metadata
                    if sheet.visible == SheetVisibleEnum.Visible
                    and sheet.typ == SheetTypeEnum.WorkSheet
                }
    except FacewardError:
        raise
    except Exception:  # Damage surfaces as any of a dozen errors of zipfile, XML and calamine.
        raise invalid(
            f"{file} is not a whole .xlsx workbook. Save it as 'Excel Workbook (.xlsx)' or as CSV."
        ) from None


def _rows(book: CalamineWorkbook, title: str, notes: CellNotes) -> list[list[str]]:
    if notes.height * notes.width > _MOST_CELLS:
        raise FacewardError(
            Reason.LIMIT_EXCEEDED,
            f"The sheet {title!r} reaches to row {notes.height:,} and column {notes.width:,}, and "
            f"the limit is {_MOST_CELLS:,} cells. Delete the stray cells beyond the list.",
        )
    sheet = book.get_sheet_by_name(title, load_merged_cells=True)
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[cell if isinstance(cell, str) else _text(cell) for cell in row] for row in values]
    # Calamine leaves out the last rows and columns if their formulas have no value.
    rows += ([] for _ in range(notes.height - len(rows)))
    for cells in rows:
        cells.extend([""] * (notes.width - len(cells)))
    for (row, column), number_format in notes.number_formats.items():
        if rows[row][column].isdecimal():
            rows[row][column] = _padded(rows[row][column], number_format)
    for row, column in notes.uncomputed:
        rows[row][column] = NO_VALUE
    _spread_merged_cells(sheet, rows)
    return rows


def _spread_merged_cells(sheet: CalamineSheet, rows: list[list[str]]) -> None:
    """A file holds a merged cell's value only in its first row and column."""
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if top < len(rows) and left < len(rows[top]):
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])


def _text(value: object) -> str:
    match value:
        case CellError():
            return value.value
        case bool():
            return str(value).upper()
        case int() | float() if abs(value) >= _EXACT_BELOW:
            return f"{value:.5E}"
        case float() if value.is_integer():
            return str(int(value))
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)


def _padded(number: str, number_format: str) -> str:
    """As the sheet shows it, if its format pads it: 7 as 007."""
    number_format = _NOT_SHOWN.sub("", number_format)
    if not _PADDED.fullmatch(number_format):
        return number
    parts = list(_LITERAL_OR_ZERO.finditer(number_format))
    if not (places := sum(part[0] == "0" for part in parts)):
        return number
    padded = number.zfill(places)
    spare = len(padded) - places  # Digits that the format has no place for join the first.
    digits = iter([padded[: spare + 1], *padded[spare + 1 :]])
    return "".join(next(digits) if part[0] == "0" else "".join(part.groups("")) for part in parts)
