"""What the cells of one manifest row say, as far as all sites write it alike."""

import functools
import re
import unicodedata

from faceward.batch.dates import means_no_date
from faceward.batch.table import Row
from faceward.batch.workbook import NO_VALUE
from faceward.errors import invalid

_FORMULA_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|CALC!)")
# What an export leaves of an ID that it took for a number.
_SPOILT_NUMBER = re.compile(r"\d+\.0|\d([.,]\d+)?E\+\d+")
_BLANK = {"-", "–", "—", "n/a", "null"}
_NONE = {"never", "none"}
_SEPARATORS = re.compile(r"[,;|\n\r]")
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_SHOWN_CHARACTERS = 100


@functools.lru_cache(maxsize=1024)  # A column of statuses has a few values.
def words(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", cell).casefold()))


def line(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def filled(row: Row, meaning: str) -> list[str]:
    cells = row.by_meaning.get(meaning)
    return [cell for cell in cells if cell.casefold() not in _BLANK] if cells else []


def dates(row: Row, meaning: str) -> list[str]:
    cells = row.by_meaning.get(meaning)
    return [cell for cell in cells if not _is_no_date(cell)] if cells else []


@functools.lru_cache(maxsize=2**14)
def _is_no_date(cell: str) -> bool:
    return cell.casefold() in _BLANK | _NONE or means_no_date(cell)


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= _SHOWN_CHARACTERS else f"{cell[:_SHOWN_CHARACTERS]}…")


def check_shape(row: Row, width: int) -> None:
    """Raises unless it is sure whose row this is, and which cell is which."""
    if row.width > width:
        raise invalid(
            f"The row has {row.width} cells, and the header {width}. Put quotes around a cell "
            "that holds the separator."
        )
    person_id = row.one("id")
    if not person_id:
        raise invalid("The row has no ID.")
    if _SPOILT_NUMBER.fullmatch(person_id) or _FORMULA_ERROR.fullmatch(person_id):
        raise invalid(
            "The ID was spoilt as a number or formula. Make its column text, and fill it anew."
        )
    check_formula("ID", person_id)


def check_formulas(row: Row) -> None:
    """A fault in a photo's cell costs only that photo, so it is not looked for here."""
    for meaning, cells in row.by_meaning.items():
        for cell in cells:
            if cell.startswith("#") and meaning != "photo":
                check_formula(meaning, cell)


def check_formula(meaning: str, cell: str) -> None:
    if cell == NO_VALUE:
        raise invalid(
            f"The {meaning} cell is a formula without a saved value. Open the workbook in a "
            "spreadsheet program, recalculate it (Ctrl+Shift+F9 in LibreOffice), and save it."
        )
    if meaning == "photo" and (cell == "#VALUE!" or cell.startswith("=DISPIMG(")):
        raise invalid(
            "The photo cell holds a picture placed in the cell, or the error #VALUE!. Save each "
            "picture as a file, and write its path in the cell."
        )
    if _FORMULA_ERROR.fullmatch(cell):
        raise invalid(f"The {meaning} cell holds the error {cell}.")


def name(row: Row) -> str:
    """A column headed Name may be the whole name, or the half that another column lacks."""
    if not (row.all("first_name") or row.all("last_name")):
        return line(row.one("name"))
    whole, first, last = (line(row.one(each)) for each in ("name", "first_name", "last_name"))
    if whole and first and last:
        return whole
    known = f" {words(whole)} "
    first, last = ("" if whole and f" {words(part)} " in known else part for part in (first, last))
    return " ".join(filter(None, (first, whole, last)))


def groups(row: Row) -> set[str] | None:
    named = _items(filled(row, "groups"))
    return None if named is None else set(named)


def badges(row: Row) -> list[str] | None:
    """Systems write 0 for someone who has none, so that counts as blank."""
    cells = [cell for cell in filled(row, "badge") if cell.strip("0")]
    for cell in cells:
        if any(map(_SPOILT_NUMBER.fullmatch, (cell, *map(str.strip, _SEPARATORS.split(cell))))):
            raise invalid(
                f"The badge {quoted(cell)} was spoilt as a number. Make its column text, and fill "
                "it anew."
            )
        if _GROUPED_DIGITS.fullmatch(cell):
            raise invalid(
                f"The badge {quoted(cell)} could be one number or several. Write one without "
                "commas, and separate several with semicolons."
            )
    return _items(cells)


def _items(cells: list[str]) -> list[str] | None:
    """None if the cells say nothing. The word `none` stands for no items."""
    if not cells:
        return None
    items = (line(item) for cell in cells for item in _SEPARATORS.split(cell))
    return [item for item in items if item and item.casefold() not in _NONE]
