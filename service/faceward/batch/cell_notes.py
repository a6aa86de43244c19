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
            if attribute.endswith("}id") and link in paths
        }
        # Libraries that cannot compute write a 0 as each formula's value. They ask to have all
        # computed on opening, or leave out the settings that every spreadsheet program saves.
        settings = book.find("{*}calcPr")
        self._awaits_computing = settings is None or settings.get("fullCalcOnLoad") in ("1", "true")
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


@dataclass(slots=True)
class _Formula:
    first: Position
    last: Position  # of the cells that it fills
    kind: str  # of its value: n for a number, b for TRUE or FALSE, and others for text
    value: list[str] | None = None  # in the pieces that the parser gave

    def is_computed(self, workbook_awaits_computing: bool) -> bool:
        if self.value is None:
            return False
        if not (value := "".join(self.value).strip()):
            return self.kind != "n"  # One that gave "" is marked as text.
        return not (
            workbook_awaits_computing and self.kind in ("n", "str") and value in ("0", "0.0")
        )


class _SheetScan:
    """One pass over a sheet's tags. It builds no tree, and reads no text but formulas' values."""

    def __init__(self, formats: Mapping[str, str], awaits_computing: bool) -> None:
        self._formats, self._awaits_computing = formats, awaits_computing
        self._notes = CellNotes()
        self._parser = expat.ParserCreate()
        self._row = self._column = -1
        self._cell: Mapping[str, str] = {}
        self._formulas: list[_Formula] = []

    def run(self, xml: bytes) -> CellNotes:
        self._parser.StartElementHandler = self._start
        self._parser.Parse(xml[: xml.rfind(b"sheetData")])  # Rules below it have formulas too.
        for formula in self._formulas:
            if not formula.is_computed(self._awaits_computing):
                (top, left), (bottom, right) = formula.first, formula.last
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
            case "v" | "is":
                self._note_extent()
                self._note_value()
            case "f":
                self._note_extent()
                first = last = self._row, self._column
                if attributes.get("t") == "array":
                    last = _position(attributes["ref"].rpartition(":")[2])
                self._formulas.append(_Formula(first, last, self._cell.get("t", "n")))
            case "row":
                self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1

    def _note_extent(self) -> None:
        if self._row >= self._notes.height:
            self._notes.height = self._row + 1
        if self._column >= self._notes.width:
            self._notes.width = self._column + 1

    def _note_value(self) -> None:
        here = self._row, self._column
        if self._formulas and (formula := self._formulas[-1]).first == here:
            formula.value = []
            self._parser.CharacterDataHandler = formula.value.append
        number_format = self._formats.get(self._cell.get("s", "0"))
        if number_format and self._cell.get("t", "n") == "n":
            self._notes.number_formats[here] = number_format


def _position(reference: str) -> Position:
    letters = reference.rstrip("0123456789")
    return int(reference[len(letters) :]) - 1, _column(letters)


@functools.cache
def _column(letters: str) -> int:
    return sum((ord(c) - 64) * 26**i for i, c in enumerate(reversed(letters.upper()))) - 1
