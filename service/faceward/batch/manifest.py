"""From a manifest's rows to people, their photos and their details."""

import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import Any

from faceward.batch import cells
from faceward.batch.columns import ACCESS_MEANINGS
from faceward.batch.dialect import Dialect
from faceward.batch.folders import pictures_in
from faceward.batch.hints import CONSENT_MEANINGS, LEAVING_MEANINGS
from faceward.batch.paths import Locator
from faceward.batch.plan import Ending, EnrollmentPlan, Item, PlannedPerson
from faceward.batch.table import Row, Table
from faceward.errors import FacewardError, invalid

_SINGLE_DETAILS = {
    "name": "name",
    "consent": "consent reference",
    "expire_time": "expiry",
    "start_time": "start",
}
_ENDING_MEANINGS = (*LEAVING_MEANINGS, *CONSENT_MEANINGS)
_CLEARED_BY_A_BLANK = {
    "expiry": "expire_time",
    "start": "start_time",
    "groups": "groups",
    "badge": "badges",
}


def read_manifest(table: Table, photos: Path, dialect: Dialect | None = None) -> EnrollmentPlan:
    """`photos` is the folder that relative paths start from."""
    plan, locator, dialect = EnrollmentPlan(), Locator(photos), dialect or Dialect()
    # A blank end date says that there is none, but statuses that are all blank have been lost.
    lost = () if any(cells.filled(row, "status") for row in table.rows) else ("status",)
    plan.ending_columns = [e for e in table.meanings if e in _ENDING_MEANINGS and e not in lost]
    rows_of: dict[int, list[Row]] = defaultdict(list)  # by the identity of the person
    for row in table.rows:
        rows_of[id(plan.person(unicodedata.normalize("NFC", row.one("id"))))].append(row)
    for person in plan:
        _read_person(person, rows_of[id(person)], table, dialect, locator)
    _refuse_shared_photos(plan)
    return plan


def _read_person(
    person: PlannedPerson, rows: list[Row], table: Table, dialect: Dialect, locator: Locator
) -> None:
    faults: dict[int, FacewardError] = {}  # by row number
    ended: list[tuple[Row, Ending]] = []
    current: list[Row] = []
    for row in rows:
        try:
            cells.check_shape(row, table.width)
        except FacewardError as fault:
            faults[row.number] = fault
        else:
            if ending := dialect.ending(row):
                ended.append((row, ending))
            else:
                current.append(row)
    person.row = rows[0].number
    if all(_is_over_by_rehire(row, ending, current, dialect) for row, ending in ended):
        history = {row.number for row, _ in ended}
        rows = [row for row in rows if row.number not in history]
        _read_current(person, rows, faults, dialect, locator)
        if not faults:
            person.blanks = [
                meaning
                for meaning, detail in _CLEARED_BY_A_BLANK.items()
                if meaning in table.meanings and getattr(person, detail) is None
            ]
    else:
        _read_leaver(person, rows, faults, {row.number: ending for row, ending in ended})


def _is_over_by_rehire(old: Row, ending: Ending, current: list[Row], dialect: Dialect) -> bool:
    """An export may keep the row of an earlier employment. A withdrawn consent always holds."""
    return not ending.withdraws_consent and any(dialect.is_rehire(row, old) for row in current)


def _read_leaver(
    person: PlannedPerson,
    rows: list[Row],
    faults: dict[int, FacewardError],
    endings: dict[int, Ending],
) -> None:
    number, ending = max(endings.items(), key=lambda each: each[1].withdraws_consent)
    person.ending = ending._replace(has_left=any(each.has_left for each in endings.values()))
    person.name = cells.name(rows[0]) or None  # for the report; a leaver's details are not sent
    message = f"Row {number} ends this ID's access, and this row does not. {person.ending.why}"
    if not person.ending.withdraws_consent:
        message += " For a rehire, give this row a later start date, or remove that row."
    for row in rows:
        if row.number not in endings:
            person.items.append(_unsent(row, faults.get(row.number) or invalid(message)))
        elif row.one("photo"):
            person.items.append(_unsent(row, None))


def _read_current(
    person: PlannedPerson,
    rows: list[Row],
    faults: dict[int, FacewardError],
    dialect: Dialect,
    locator: Locator,
) -> None:
    for row in rows:
        if row.number not in faults:
            try:
                _merge(person, row, dialect)
            except FacewardError as fault:
                faults[row.number] = fault
        refusal = faults.get(row.number)
        person.items += [_unsent(row, refusal)] if refusal else _photos(row, locator)
    person.is_unreadable = len(faults) == len(rows)
    if not faults:
        return
    understood = {cell for row in rows if row.number not in faults for cell in _access_cells(row)}
    for row in rows:
        # The ID's other rows might let the person in where this one would not.
        if row.number in faults and not _access_cells(row) <= understood:
            person.is_unreadable = True
            message = f"Row {row.number} bears on this ID's access too: put it right."
            person.refuse(invalid(message))
            break


def _unsent(row: Row, refusal: FacewardError | None) -> Item:
    written = row.one("photo")
    return Item(Path(written) if written else None, row.number, refusal)


def _access_cells(row: Row) -> set[tuple[str, str]]:
    return {(meaning, cell) for meaning in ACCESS_MEANINGS for cell in cells.filled(row, meaning)}


def _merge(person: PlannedPerson, row: Row, dialect: Dialect) -> None:
    """Adds the row's details to those of the ID's earlier rows, unless it contradicts them."""
    cells.check_formulas(row)
    is_active = dialect.says_active(row)
    details: dict[str, Any] = {
        "name": cells.name(row),
        "consent": dialect.consent(row),
        "expire_time": dialect.expiry(row),
        "start_time": dialect.start(row),
    }
    groups, badges = cells.groups(row), cells.badges(row)
    details = {field: value for field, value in details.items() if value}
    for field, value in details.items():
        if (earlier := getattr(person, field)) not in (None, value):
            raise invalid(
                f"An earlier row gives this ID the {_SINGLE_DETAILS[field]} '{earlier}', and this "
                f"one '{value}'."
            )
    for field, value in details.items():
        setattr(person, field, value)
    person.is_active |= is_active
    if groups is not None:
        person.groups = groups | (person.groups or set())
    if badges is not None:
        person.badges = list(dict.fromkeys([*(person.badges or ()), *badges]))


def _photos(row: Row, locator: Locator) -> list[Item]:
    items = []
    for written in cells.filled(row, "photo"):
        try:
            cells.check_formula("photo", written)
            path = locator.find(written)
            files = pictures_in(path) if path.is_dir() else [path]
            if not files:
                raise invalid("The folder holds no pictures.")
            items += [Item(file, row.number) for file in files]
        except FacewardError as refusal:
            items.append(Item(Path(written), row.number, refusal))
    return items


def _refuse_shared_photos(plan: EnrollmentPlan) -> None:
    """Nothing tells whose face it is, and the first row would otherwise get it."""
    claims: dict[str, list[tuple[str, Item]]] = defaultdict(list)
    for person in plan:
        for item in person.items:
            if not (item.refusal or person.ending):
                claims[str(item.file)].append((person.person_id, item))
    for claimed in claims.values():
        if len(ids := sorted({person_id for person_id, _ in claimed})) > 1:
            for _, item in claimed:
                item.refusal = invalid(f"This photo is given for both {ids[0]!r} and {ids[1]!r}.")
