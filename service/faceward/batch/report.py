"""What became of a batch: a JSON object a person, and a CSV of refusals for a spreadsheet."""

import csv
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from faceward.batch.plan import Item, PlannedPerson

_COLUMNS = ("row", "person_id", "file", "reason", "detail")
_FORMULA_STARTS = tuple("=+-@＝＋－＠\t\r\n")


def _described(item: Item) -> dict[str, Any]:
    return {
        "row": item.row,
        "file": item.file and _text(os.fspath(item.file)),
        "status": item.status,
        "reason": item.refusal and item.refusal.reason,
        "detail": item.refusal and _text(item.refusal.message),
    }


def _text(text: str) -> str:
    """A file name's bytes that are not UTF-8 are shown as \\xe9."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def summary(entry: PlannedPerson) -> dict[str, Any]:
    """`reason` and `detail` are set if none of the person's photos is in."""
    photos = [_described(item) for item in entry.items]
    counts = Counter(item.status for item in entry.items)
    first = photos[0] if counts["REFUSED"] == len(photos) else {}
    return {
        "person_id": entry.person_id or None,
        "added": counts["ADDED"],
        "duplicate": counts["DUPLICATE"],
        "refused": counts["REFUSED"],
        "photo_count": entry.photo_count,
        "reason": first.get("reason"),
        "detail": first.get("detail"),
        "photos": photos,
    }


def write_refusals(file: Path, plan: Iterable[PlannedPerson]) -> None:
    rows = [{"person_id": e.person_id, **_described(item)} for e in plan for item in e.refused]
    rows.sort(key=lambda row: row["row"] or 0)
    # The byte-order mark is what makes Excel read UTF-8.
    with file.open("w", encoding="utf-8-sig", newline="") as out:
        writer = csv.writer(out, quoting=csv.QUOTE_ALL)
        writer.writerow(_COLUMNS)
        writer.writerows([_inert(row[column]) for column in _COLUMNS] for row in rows)


def _inert(value: object) -> str:
    cell = "" if value is None else str(value)
    is_formula = cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith(_FORMULA_STARTS)
    return "'" + cell if is_formula else cell
