"""What a manifest's rows mean: people, their photos and their details."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import Any

from faceward.batch.dates import DateOrder, read_expiry
from faceward.batch.folders import pictures_in
from faceward.batch.paths import Locator
from faceward.batch.plan import EnrollmentPlan, Item, PlannedPerson
from faceward.batch.table import Row, Table
from faceward.errors import FacewardError, invalid

# What an export leaves of an ID that it took for a number, and of a formula that failed.
_SPOILT_ID = re.compile(r"\d+\.0|\d([.,]\d+)?E\+\d+|#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")
_NO_EXPIRY = {"", "-", "n/a", "never", "none", "null"}
_NO_CONSENT = {"0", "declined", "denied", "false", "n", "no", "refused", "revoked", "withdrawn"}
_DETAILS = {"name": "name", "consent": "consent reference", "expire_time": "expiry"}


def read_manifest(table: Table, photos: Path, order: DateOrder = None) -> EnrollmentPlan:
    """`photos` is the folder that relative paths start from."""
    plan, locator = EnrollmentPlan(), Locator(photos)
    doubtful: list[tuple[PlannedPerson, Row]] = []
    for row in table.rows:
        entry = plan.entry(unicodedata.normalize("NFC", row.one("id")))
        try:
            _merge(entry, _details(row, table.width, order))
        except FacewardError as refusal:
            written = row.one("photo")
            entry.items.append(Item(Path(written) if written else None, row.number, refusal))
            doubtful.append((entry, row))
        else:
            entry.items += _photos(row, locator)
    for entry, row in doubtful:
        # The other rows would let the person in without consent, or for good.
        if _withholds_consent(row) or (_has_expiry(row) and entry.expire_time is None):
            entry.refuse(
                invalid(f"Row {row.number} has this ID's consent or expiry: put it right.")
            )
    _refuse_shared_photos(plan)
    return plan


def _withholds_consent(row: Row) -> bool:
    return row.one("consent").casefold() in _NO_CONSENT


def _has_expiry(row: Row) -> bool:
    return row.one("expiry").casefold() not in _NO_EXPIRY


def _details(row: Row, width: int, order: DateOrder) -> dict[str, Any]:
    """Those that the row gives, by field of Entry."""
    if any(row.cells[width:]):
        raise invalid(
            f"The row has {len(row.cells)} cells, and the header {width}. Put quotes around a cell "
            "that holds the separator."
        )
    if not row.one("id"):
        raise invalid("The row has no ID.")
    if _SPOILT_ID.fullmatch(row.one("id")):
        raise invalid(
            "The ID was spoilt as a number or formula. Make its column text, and fill it anew."
        )
    if _withholds_consent(row):
        raise invalid(f"The consent cell says {row.one('consent')!r}.")
    details = {
        "name": unicodedata.normalize("NFC", " ".join(row.one("name").split())),
        "consent": unicodedata.normalize("NFC", " ".join(row.one("consent").split())),
        "expire_time": _has_expiry(row) and read_expiry(row.one("expiry"), order),
    }
    return {field: value for field, value in details.items() if value}


def _merge(entry: PlannedPerson, details: dict[str, Any]) -> None:
    for field, value in details.items():
        if (earlier := getattr(entry, field)) not in (None, value):
            raise invalid(
                f"An earlier row gives this ID the {_DETAILS[field]} '{earlier}', and this one "
                f"'{value}'."
            )
    for field, value in details.items():
        setattr(entry, field, value)


def _photos(row: Row, locator: Locator) -> list[Item]:
    items = []
    for written in row.all("photo"):
        try:
            path = locator.find(written)
            files = pictures_in(path) if path.is_dir() else [path]
            if not files:
                raise invalid("The folder holds no pictures.")
            items += [Item(file, row.number) for file in files]
        except FacewardError as refusal:
            items.append(Item(Path(written), row.number, refusal))
    return items or [Item(None, row.number, invalid("The row names no photo."))]


def _refuse_shared_photos(plan: EnrollmentPlan) -> None:
    """Nothing tells whose face it is, and the first row would otherwise get it."""
    claims: dict[Path | None, list[tuple[str, Item]]] = defaultdict(list)
    for entry in plan:
        for item in entry.items:
            if not item.refusal:
                claims[item.file].append((entry.person_id, item))
    for claimed in claims.values():
        if len(ids := sorted({person_id for person_id, _ in claimed})) > 1:
            for _, item in claimed:
                item.refusal = invalid(f"This photo is given for both {ids[0]!r} and {ids[1]!r}.")
