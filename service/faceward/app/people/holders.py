"""Who holds or last held an ID in each collection, and which of those are one person."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from faceward.app.people import copies, records
from faceward.entry.permissions import Caller
from faceward.errors import invalid
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.text import checks
from faceward.text.invisible import visible
from faceward_storage.audit_trail import audit
from faceward_storage.audit_trail.audit import AuditRecord
from faceward_storage.database import Session
from faceward_storage.galleries import people
from faceward_storage.galleries.people import PersonRecord

_ALWAYS = datetime.min.replace(tzinfo=UTC)
_ERASURES = ("delete_person", "expire_person", "erase_leaver")
_ENROLLED = re.compile(r"\d+ added")
_RENAMED_FROM = "from "
_ALSO_IN = "also in "


@dataclass(frozen=True, slots=True, eq=False)
class Holder:
    """An ID's present or last holder in one collection, which may have been deleted."""

    collection: str
    person_id: str  # as it is stored there
    since: datetime
    entries: list[AuditRecord]  # newest first, without events
    stored: tuple[LoadedCollection, PersonRecord] | None  # None if only the audit trail is left


class Subject(NamedTuple):
    """The holders that are the person whom a call means, and the rest. By collection."""

    theirs: list[Holder]
    others: list[Holder]

    @property
    def stored(self) -> list[tuple[LoadedCollection, PersonRecord]]:
        return [each.stored for each in self.theirs if each.stored]


def erasure_outcome(copies_in: Sequence[str]) -> str:
    """For an erasure's audit entry, which is then all that links the person to their copies."""
    return _ALSO_IN + ", ".join(copies_in) if copies_in else "OK"


def subject(
    session: Session, replica: Replica, caller: Caller, collection: str, person_id: str
) -> Subject:
    """The ID's holder in that collection, or with none its only one. It never chooses among two."""
    if collection:
        caller.require_collection(checks.name(collection, "collection"))
    found = _holders(session, replica, caller, person_id)
    if collection:
        meant = [each for each in found if each.collection == collection]
    else:
        meant = _candidates(found)
    theirs = meant[:1]
    for known in theirs:  # which grows meanwhile
        theirs += [each for each in found if each not in theirs and _are_one(session, known, each)]
    if any(each not in theirs for each in meant):
        raise invalid(
            f"The ID {person_id!r} may stand for different people in "
            f"{', '.join(each.collection for each in meant)}. Say whom you mean by naming their "
            "collection: `collection`, or `--collection`."
        )
    return Subject([e for e in found if e in theirs], [e for e in found if e not in theirs])


def _candidates(found: list[Holder]) -> list[Holder]:
    """Someone who was erased may be the one who asks, and must not get a namesake's data."""
    return [each for each in found if each.stored or _was_erased(each)] or found


def _was_erased(holder: Holder) -> bool:
    return any(entry.action in _ERASURES for entry in holder.entries)


def _are_one(session: Session, first: Holder, second: Holder) -> bool:
    if first.stored and second.stored:
        return copies.are_one_person(session, *first.stored, *second.stored)
    return _points_to(first, second) or _points_to(second, first)


def _points_to(holder: Holder, other: Holder) -> bool:
    """Whether their audit entries show that the other is a copy of them, or the reverse."""
    origins = origin_times(other.stored[1]) if other.stored else []
    return any(
        (_enrolls(entry) and entry.time in origins)
        or (other.collection in _copies_at_erasure(entry) and other.since <= entry.time)
        for entry in holder.entries
    )


def _copies_at_erasure(entry: AuditRecord) -> list[str]:
    is_noted = entry.action in _ERASURES and entry.outcome.startswith(_ALSO_IN)
    return entry.outcome.removeprefix(_ALSO_IN).split(", ") if is_noted else []


def origin_times(person: PersonRecord) -> list[datetime]:
    """When they were enrolled in each collection that they were copied from."""
    return [datetime.fromtimestamp(float(each.partition("/")[2]), UTC) for each in person.origins]


def _holders(session: Session, replica: Replica, caller: Caller, person_id: str) -> list[Holder]:
    found: dict[str, Holder] = {}
    for loaded, stored_id in records.find_everywhere(session, replica, caller, person_id):
        person = people.get(session, loaded.record.id, [stored_id])[stored_id]
        name = loaded.record.name
        found[name] = _holder(session, name, stored_id, (loaded, person))
    spellings = {each.person_id for each in found.values()} or {visible(person_id) or person_id}
    for spelling in sorted(spellings):
        for name in audit.collections_naming(session.connection, spelling):
            if name not in found and caller.may_use(name):
                found[name] = _holder(session, name, spelling, None)
    return [found[name] for name in sorted(found)]


def _holder(
    session: Session,
    collection: str,
    person_id: str,
    stored: tuple[LoadedCollection, PersonRecord] | None,
) -> Holder:
    entries = list(_entries(session, collection, person_id))
    since = stored[1].create_time if stored else _last_reuse(entries)
    return Holder(collection, person_id, since, entries_since(entries, since), stored)


def entries_since(entries: Iterable[AuditRecord], enrolled: datetime) -> list[AuditRecord]:
    """The ID's last holder may have been purged by the very write that enrolled this one."""
    return [
        entry
        for entry in entries
        if entry.time > enrolled or (entry.time == enrolled and entry.action not in _ERASURES)
    ]


def _entries(
    session: Session, collection: str, person_id: str, before: datetime | None = None
) -> Iterator[AuditRecord]:
    """Newest first. Where the ID came by a rename, the earlier entries are those of the old ID."""
    for entry in audit.about_person(session.connection, person_id, [collection]):
        if before and entry.time >= before:
            continue
        yield entry
        if _gives_the_id(entry):
            old_id = entry.outcome.removeprefix(_RENAMED_FROM)
            yield from _entries(session, collection, old_id, entry.time)
            return


def _last_reuse(entries: Iterable[AuditRecord]) -> datetime:
    """When the ID's last holder was enrolled, if someone else may have had it before them."""
    ordered = sorted(entries, key=lambda each: (each.time, not _frees_the_id(each)))
    # The entries of someone who was renamed to it do not show whether it had been another's.
    start, is_free = _ALWAYS, any(map(_gives_the_id, ordered))
    for entry in ordered:
        if _frees_the_id(entry):
            is_free = True
        elif is_free and _enrolls(entry):
            start, is_free = entry.time, False
    return start


def _enrolls(entry: AuditRecord) -> bool:
    return entry.action == "enroll" and bool(_ENROLLED.match(entry.outcome))


def _gives_the_id(entry: AuditRecord) -> bool:
    return entry.action == "rename_person" and entry.outcome.startswith(_RENAMED_FROM)


def _frees_the_id(entry: AuditRecord) -> bool:
    return entry.action in _ERASURES or (
        entry.action == "rename_person" and not _gives_the_id(entry)
    )
