"""What calamine does not tell of a workbook's cells: number formats, and uncomputed formulas.

Without the first, the ID that a sheet shows as 007 would be 7. Without the second, a formula that
was never computed would be a blank or a 0, and both change who may enter.
"""

import functools
import posixpath
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import TypeAlias
from xml.etree import ElementTree
from xml.parsers import expat

Position: TypeAlias = tuple[int, int]  # the row and the column, from 0


@dataclass(slots=True)
class CellNotes:
    number_formats: dict[Position, str] = field(default_factory=dict)  # those that may pad
    uncomputed: set[Position] = field(default_factory=set)
    height: int = 0
    width: int = 0


class WorkbookNotes:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._names = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        book, links = self._xml("xl/workbook.xml"), self._xml("xl/_rels/workbook.xml.rels")
        paths = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
        self._sheets = {
            sheet.get("name"): posixpath.normpath(paths[link]).lstrip("/")
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for attribute, link in sheet.items()
            if attribute.endswith("}id")
        }
        # Libraries that cannot compute ask for this, and write a 0 as each formula's value.
        self._awaits_computing = any(
            each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr")
        )
        self._formats = self._formats_by_style() if "xl/styles.xml" in self._names else {}

    def of_sheet(self, title: str) -> CellNotes:
        scan = _SheetScan(self._formats, self._awaits_computing)
        return scan.run(self._read(self._sheets[title]))

    def _formats_by_style(self) -> dict[str, str]:
        """No built-in format pads a number, so only the workbook's own are of interest."""
        styles = self._xml("xl/styles.xml")
        codes = {
            each.get("numFmtId"): each.get("formatCode", "")
            for each in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        used = (codes.get(xf.get("numFmtId"), "") for xf in styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(style): code for style, code in enumerate(used) if "0" in code}

    def _read(self, path: str) -> bytes:
        return self._archive.read(self._names[path.lower()])

    def _xml(self, path: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._read(path))


class _SheetScan:
    """One pass over a sheet's tags. It builds no tree, and reads no text but formulas' values."""

    def __init__(self, formats: Mapping[str, str], awaits_computing: bool) -> None:
        self._formats, self._awaits_computing = formats, awaits_computing
        self._notes = CellNotes()
        self._parser = expat.ParserCreate()
        self._row = self._column = -1
        self._cell: Mapping[str, str] = {}
        self._formula_values: dict[Position, list[str]] = {}
        self._array_ends: dict[Position, Position] = {}

    def run(self, xml: bytes) -> CellNotes:
        self._parser.StartElementHandler = self._start
        self._parser.Parse(xml[: xml.rfind(b"sheetData")])  # Rules below it have formulas too.
        for (top, left), pieces in self._formula_values.items():
            value = "".join(pieces).strip()
            if not value or (self._awaits_computing and value in ("0", "0.0")):
                bottom, right = self._array_ends.get((top, left), (top, left))
                rows = range(top, min(bottom + 1, self._notes.height))
                columns = range(left, min(right + 1, self._notes.width))
                self._notes.uncomputed.update(product(rows, columns))
        return self._notes

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        match tag.rpartition(":")[2]:
            case "c":
                self._cell, self._parser.CharacterDataHandler = attributes, None
                if "r" in attributes:
                    self._row, self._column = _position(attributes["r"])
                else:
                    self._column += 1
            case "v":
                self._note_extent()
                if self._cell.get("t", "n") == "n":
                    self._note_number()
            case "is":
                self._note_extent()
            case "f":
                self._note_extent()
                self._note_formula(attributes)
            case "row":
                self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1

    def _note_extent(self) -> None:
        if self._row >= self._notes.height:
            self._notes.height = self._row + 1
        if self._column >= self._notes.width:
            self._notes.width = self._column + 1

    def _note_number(self) -> None:
        here = self._row, self._column
        if here in self._formula_values:
            self._parser.CharacterDataHandler = self._formula_values[here].append
        if number_format := self._formats.get(self._cell.get("s", "0")):
            self._notes.number_formats[here] = number_format

    def _note_formula(self, attributes: Mapping[str, str]) -> None:
        # One that gave "" is marked as a string. One that was never computed is not.
        if self._cell.get("t", "n") == "n":
            self._formula_values[self._row, self._column] = []
            if attributes.get("t") == "array":
                last = attributes["ref"].rpartition(":")[2]
                self._array_ends[self._row, self._column] = _position(last)


def _position(reference: str) -> Position:
    letters = reference.rstrip("0123456789")
    return int(reference[len(letters) :]) - 1, _column(letters)


@functools.cache
def _column(letters: str) -> int:
    return sum((ord(c) - 64) * 26**i for i, c in enumerate(reversed(letters.upper()))) - 1
