"""An Excel workbook's sheets as rows of text, which say what a CSV of the same cells would."""

import contextlib
import io
import re
import warnings
import zipfile
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from faceward.errors import FacewardError, Reason, invalid

NO_VALUE = "#FORMULA!"
"""Stands for a formula whose value the file does not hold."""

_LARGEST_UNPACKED_BYTES = 2**28
_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 1_000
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
        sheets = _sheets(content, computed=False)
        if any(NO_VALUE in row for rows in sheets.values() for row in rows):
            for title, rows in _sheets(content, computed=True).items():
                for row, values in zip(sheets[title], rows, strict=True):
                    row[:] = [
                        new if old == NO_VALUE else old
                        for old, new in zip(row, values, strict=True)
                    ]
        return sheets
    except FacewardError:
        raise
    except Exception:  # Damage surfaces as any of a dozen errors of zipfile, XML and openpyxl.
        raise invalid(
            f"{file} is not a whole .xlsx workbook. Save it as 'Excel Workbook (.xlsx)' or as CSV."
        ) from None


def _sheets(content: bytes, *, computed: bool) -> dict[str, list[list[str]]]:
    """With `computed`, formulas give the values that were saved with them."""
    import openpyxl

    # The warnings are about styles and extensions, which do not matter.
    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=computed)
        with contextlib.closing(book):
            sheets = {}
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
                    sheets[sheet.title] = [
                        [_text(cell, computed) for cell in row[:_MOST_COLUMNS]]
                        for row in islice(sheet.iter_rows(), _MOST_ROWS)
                    ]
            return sheets


def _text(cell: Any, computed: bool) -> str:
    match cell.value:
        case _ if cell.data_type == "f":
            return NO_VALUE
        case None:
            # A formula that gave "" is marked as a string. One that was never computed is not.
            return NO_VALUE if computed and cell.data_type == "n" else ""
        case bool() as value:
            return str(value).upper()
        case datetime() as value:
            return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
        case int() | float() as value if abs(value) >= _EXACT_BELOW:
            return f"{value:.5E}"
        case int() | float() as value if value == int(value):
            return _whole_number(int(value), cell.number_format)
    return str(cell.value)


def _whole_number(value: int, number_format: str) -> str:
    """As the sheet shows it, if its format pads it: 7 as 007."""
    number_format = _NOT_SHOWN.sub("", number_format)
    if value < 0 or not _PADDED.fullmatch(number_format):
        return str(value)
    parts = list(_LITERAL_OR_ZERO.finditer(number_format))
    if not (places := sum(part[0] == "0" for part in parts)):
        return str(value)
    padded = f"{value:0{places}}"
    spare = len(padded) - places  # Digits that the format has no place for join the first.
    digits = iter([padded[: spare + 1], *padded[spare + 1 :]])
    return "".join(next(digits) if part[0] == "0" else "".join(part.groups("")) for part in parts)
