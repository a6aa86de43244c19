"""A manifest's text as a table: its separator, its header, and what each column means."""

import contextlib
import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from faceward.errors import FacewardError, Reason, invalid

# Without case, spaces and punctuation. Of several of one kind, only the plain name counts.
HEADINGS = {
    "id": "id personid person employeeid employeenumber employeeno staffid userid badge badgeid "
    "badgenumber",
    "photo": "photo photos photofile photopath file filename filepath path image imagefile "
    "imagepath picture",
    "name": "name fullname displayname employeename",
    "consent": "consent consentreference consentref consentid",
    "expiry": "expiry expirydate expires expiresat expireson expiretime expiration expirationdate "
    "validuntil",
}
_MEANINGS = {word: meaning for meaning, words in HEADINGS.items() for word in words.split()}
_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
_LARGEST_BYTES = 2**28
_PADDING = re.compile(r"^[\s\u200b\u200e\u200f\ufeff]+|[\s\u200b\u200e\u200f\ufeff]+$")
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # how exports keep a spreadsheet from making 007 a 7


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    cells: list[str]
    columns: dict[str, list[int]]  # by meaning

    def all(self, meaning: str) -> list[str]:
        """The cells of that meaning that are not blank."""
        return [
            cell for i in self.columns.get(meaning, ()) for cell in self.cells[i : i + 1] if cell
        ]

    def one(self, meaning: str) -> str:
        return next(iter(self.all(meaning)), "")


@dataclass(frozen=True, slots=True)
class Table:
    width: int
    unused: list[str]  # headings
    rows: list[Row]


def read_table(file: Path) -> Table:
    lines = io.StringIO(_text(file), newline="").readlines()
    for start, line in enumerate(lines[:_TITLE_ROWS]):
        for separator in _SEPARATORS:
            with contextlib.suppress(csv.Error):
                header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if {"id", "photo"} <= {_MEANINGS.get(_key(heading)) for heading in header}:
                    return _table(file, _records(file, lines, start, separator))
    raise invalid(
        f"{file} has no header row with an ID column and a photo column. A manifest starts with a "
        "row such as: id,photo,name,consent,expiry"
    )


def _text(file: Path) -> str:
    try:
        if file.stat().st_size > _LARGEST_BYTES:
            message = f"A manifest has at most {_LARGEST_BYTES:,} bytes, and {file} has more."
            raise FacewardError(Reason.LIMIT_EXCEEDED, message)
        return file.read_bytes().decode("utf-8-sig")
    except OSError as error:
        message = f"{file} cannot be read: {error.strerror}."
        raise FacewardError(Reason.UNREADABLE_FILE, message) from None
    except UnicodeDecodeError:
        raise invalid(
            f"{file} is neither a folder nor UTF-8 text. Save a manifest as 'CSV UTF-8' (Excel), "
            "or as CSV with the character set UTF-8."
        ) from None


def _records(
    file: Path, lines: list[str], start: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    # Strict, since a quote that is never closed would otherwise swallow the rows below it.
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    number = start
    try:
        for number, cells in enumerate(reader, start + 1):
            yield number, [_cleaned(cell) for cell in cells]
    except csv.Error as error:
        message = f"Row {number + 1} of {file} is not CSV ({error}). Look for a stray quote."
        raise invalid(message) from None


def _cleaned(cell: str) -> str:
    cell = _PADDING.sub("", cell)
    return kept[1] if (kept := _KEPT_AS_TEXT.fullmatch(cell)) else cell


def _key(heading: str) -> str:
    key = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", heading).casefold()))
    unnumbered = key.rstrip("0123456789")
    return unnumbered if _MEANINGS.get(unnumbered) == "photo" else key


def _table(file: Path, records: Iterator[tuple[int, list[str]]]) -> Table:
    _, header = next(records)
    keys = [_key(heading) for heading in header]
    columns = {}
    for meaning in HEADINGS:
        alike = [i for i, key in enumerate(keys) if _MEANINGS.get(key) == meaning]
        chosen = [i for i in alike if keys[i] == meaning] or alike
        if len({keys[i] for i in chosen} if meaning == "photo" else chosen) > 1:
            raise invalid(
                f"In {file}, both {header[chosen[0]]!r} and {header[chosen[1]]!r} could be the "
                f"{meaning} column. Name the right one, and no other, {meaning!r}."
            )
        columns[meaning] = chosen
    used = {i for chosen in columns.values() for i in chosen}
    unused = [heading for i, heading in enumerate(header) if heading and i not in used]
    rows = [Row(n, cells, columns) for n, cells in records if any(cells) and cells != header]
    return Table(len(header), unused, rows)
