"""What became of a batch: as JSON, as sentences, and as a CSV of refusals for a spreadsheet."""

import csv
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from faceward.batch.plan import Item, PlannedPerson
from faceward.text.spreadsheets import inert

DEFAULT_REPORT = Path("faceward-refusals.csv")
_WHY_SUSPENDED = {
    "MISSING": "missing from the list",
    "LEFT": "has left",
    "CONSENT_WITHDRAWN": "consent withdrawn",
}
_COLUMNS = ("row", "person_id", "file", "reason", "detail")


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


def summary(person: PlannedPerson) -> dict[str, Any]:
    """`reason` and `detail` are set if none of the person's photos is in."""
    photos = [_described(item) for item in person.items]
    counts = Counter(item.status for item in person.items)
    first = photos[0] if 0 < counts["REFUSED"] == len(photos) else {}
    return {
        "person_id": person.person_id or None,
        "change": person.change,
        "changed_fields": person.changed_fields,
        "suspension": person.suspension,
        "admitted_in": person.admitted_in,
        "added": counts["ADDED"],
        "duplicate": counts["DUPLICATE"],
        "refused": counts["REFUSED"],
        "photo_count": person.photo_count,
        "reason": first.get("reason"),
        "detail": first.get("detail"),
        "photos": photos,
    }


def described_change(person: PlannedPerson) -> str:
    """Such as `leaver    007 (a name): missing from the list`."""
    line = f"{person.change.lower():<9} {person.person_id}"
    if person.name:
        line += f" ({person.name})"
    if person.change == "LEAVER":
        return f"{line}: {_WHY_SUSPENDED[person.suspension or 'LEFT']}"
    if person.change == "CHANGED":
        photos = ["photos"] if any(item.added for item in person.items) else []
        return f"{line}: {', '.join(person.changed_fields + photos)}"
    return line


def cautions(people: Iterable[PlannedPerson]) -> Iterator[str]:
    """Where the outcome is not what the file says, though nothing was refused."""
    for person in people:
        if person.admitted_in:
            yield (
                f"{person.person_id} can still enter in {', '.join(person.admitted_in)}, which "
                "this list or this key does not reach."
            )
        if person.awaits_photo:
            yield (
                f"{person.person_id} stays out, since none of the row's photos was accepted as "
                "theirs. If it is the same person, give a better photo, or run `faceward person "
                "update ID --leave-list LIST`. If the ID is now another's, delete the old holder."
            )
        if person.suspension == "CONSENT_WITHDRAWN" and person.consent and not person.ending:
            yield (
                f"{person.person_id} withdrew their consent, and stays out until `faceward person "
                "update ID --consent` gives a new one, or a row gives a consent that is dated "
                "since then, in a file that still has all its consent columns."
            )


def totals(
    plan: Sequence[PlannedPerson],
    missing: Sequence[PlannedPerson],
    collection: str,
    *,
    dry_run: bool,
) -> str:
    photos = Counter(item.status for person in plan for item in person.items)
    changes = Counter(person.change for person in (*plan, *missing))
    wanted = [p for p in plan if p.person_id and (p.items or not p.suspension)]
    enrolled = sum(not p.items or len(p.refused) < len(p.items) for p in wanted)
    return (
        f"{'A dry run stores nothing. It would enroll' if dry_run else 'Enrolled'} "
        f"{enrolled:,} of {len(wanted):,} people in {collection}. Joiners: {changes['JOINER']:,}, "
        f"leavers: {changes['LEAVER']:,}, returners: {changes['RETURNER']:,}, changed: "
        f"{changes['CHANGED']:,}. Photos: {photos['ADDED']:,} added, {photos['DUPLICATE']:,} there "
        f"already, {photos['REFUSED']:,} refused."
    )


def write_refusals(file: Path, plan: Iterable[PlannedPerson]) -> None:
    rows = [{"person_id": p.person_id, **_described(item)} for p in plan for item in p.refused]
    rows.sort(key=lambda row: row["row"] or 0)
    # The byte-order mark is what makes Excel read UTF-8.
    with file.open("w", encoding="utf-8-sig", newline="") as out:
        writer = csv.writer(out, quoting=csv.QUOTE_ALL)
        writer.writerow(_COLUMNS)
        writer.writerows([inert(row[column]) for column in _COLUMNS] for row in rows)
