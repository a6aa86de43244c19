"""Bringing enrolled people into line with a staff list. Its photos come afterwards, by Enroll."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from faceward import limits
from faceward.app.enrollment.outcomes import PhotoOutcome, PhotoStatus
from faceward.app.people import changes, copies, records, required_consent, returns
from faceward.app.people.badges import BadgeHolders
from faceward.app.people.sync_rules import Change, ListedPerson, Standing, SyncedPerson, SyncRules
from faceward.entry import rule
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason, invalid
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.text import checks
from faceward_storage.audit_trail import audit
from faceward_storage.database import Session, Write
from faceward_storage.galleries import erased_people, people, people_lookup, refused_photos

DEFAULT_STAFF_LIST = "default"
_CONFIRMED_ABOVE = 0.1  # of the people who may enter
_FEW_PEOPLE = 10
_LONGEST_PADDED_ID = 12


@dataclass(frozen=True, slots=True)
class StaffList:
    name: str
    people: Iterable[ListedPerson]  # read only once the caller is known to be allowed
    complete: bool
    ending_columns: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class SyncOutcome:
    listed: list[SyncedPerson]  # in the order given
    missing: list[SyncedPerson]
    confirmation_needed: str  # why, if it is


def sync(
    replica: Replica,
    who: Callable[[], Caller],
    collection: str,
    staff: StaffList,
    *,
    dry_run: bool,
    confirmed: bool,
) -> SyncOutcome:
    """Plans on a snapshot, so that a list which changes nothing never takes the write lock."""
    caller = who()
    caller.require(Permission.ENROLL)
    loaded = replica.collection(caller, collection)
    name = checks.name(staff.name or DEFAULT_STAFF_LIST, "staff list")
    rules = SyncRules(caller, name, staff.complete, returns.checked_columns(staff.ending_columns))
    entries = [_resolved(loaded, entry) for entry in staff.people]
    by_id = _by_id(entries)
    if staff.complete:
        replica.refresh()  # so that someone whom another replica has just enrolled can be missed
        loaded = records.same_collection(replica, caller, loaded)
        for person_id in _missing(loaded, name, by_id):
            by_id[person_id] = ListedPerson(person_id, standing=Standing.MISSING)
    with replica.database.read() as session:
        planned = _plan(session, loaded, rules, by_id.values())
        _refuse_misspelt_leavers(session, loaded, planned)
        warning = _why_confirmation_is_needed(session, loaded, rules, planned.values())
    if not dry_run:
        if warning and not confirmed:
            raise FacewardError(Reason.CONFIRMATION_NEEDED, f"{warning} Nothing was changed.")

        def store(person_ids: Iterable[str]) -> dict[str, SyncedPerson]:
            """Each chunk is planned again under the lock, since someone may be banned by now."""
            stored: dict[str, SyncedPerson] = {}
            for chunk in people.in_chunks(person_ids):
                with replica.write() as write:
                    current = records.same_collection(replica, who(), loaded)
                    replanned = _plan(write, current, rules, map(by_id.__getitem__, chunk))
                    _store(write, replica, caller, current, replanned)
                stored |= replanned
            return stored

        first = store(_to_be_changed(planned))
        # A badge's old holder may have been in a later chunk.
        refusals = {i: each.refusal.reason for i, each in first.items() if each.refusal}
        waiting = [i for i, reason in refusals.items() if reason is Reason.BADGE_EXISTS]
        planned |= first | {i: first[i].followed_by(each) for i, each in store(waiting).items()}
    with replica.database.read() as session:
        _recognise_photos(session, loaded, by_id.values(), planned)
    missing = (planned[i] for i, entry in by_id.items() if entry.standing is Standing.MISSING)
    return SyncOutcome(
        [
            SyncedPerson(e.person_id, refusal=e.refusal) if e.refusal else planned[e.person_id]
            for e in entries
        ],
        [each for each in missing if each.change is Change.LEAVER],
        warning if dry_run else "",
    )


def _resolved(loaded: LoadedCollection, entry: ListedPerson) -> ListedPerson:
    try:
        person_id = records.resolve_id(loaded, entry.person_id)
    except FacewardError as refusal:
        return replace(entry, refusal=refusal.with_traceback(None))
    return entry if person_id == entry.person_id else replace(entry, person_id=person_id)


def _by_id(entries: Iterable[ListedPerson]) -> dict[str, ListedPerson]:
    by_id = {}
    for entry in entries:
        if entry.person_id in by_id:
            raise invalid(f"The list has the ID {entry.person_id!r} twice.")
        if not entry.refusal:
            by_id[entry.person_id] = entry
    return by_id


def _missing(loaded: LoadedCollection, staff_list: str, listed: Container[str]) -> list[str]:
    return sorted(
        person_id
        for person_id, rights in loaded.directory.everyone().items()
        if rights.listings and person_id not in listed and staff_list in rights.staff_lists
    )


def _to_be_changed(planned: dict[str, SyncedPerson]) -> list[str]:
    """Leavers come first: that shuts doors soonest, and frees their badges for the others."""
    changed = (each for each in planned.values() if each.after)
    return [each.person_id for each in sorted(changed, key=lambda each: not each.suspension)]


def _plan(
    session: Session, loaded: LoadedCollection, rules: SyncRules, entries: Iterable[ListedPerson]
) -> dict[str, SyncedPerson]:
    by_id = {entry.person_id: entry for entry in entries}
    stored = people.get(session, loaded.record.id, by_id)
    traces = erased_people.get(session, loaded.record.id, by_id.keys() - stored.keys())
    planned = {i: rules.apply(session, e, stored.get(i), traces.get(i)) for i, e in by_id.items()}
    _hold_returners_with_new_photos(session, loaded, rules, by_id, planned)
    if loaded.record.require_consent:
        for person_id, synced in planned.items():
            _require_consent(session, loaded, by_id[person_id], synced)
    _share_out_badges(session, loaded, planned.values())
    return planned


def _hold_returners_with_new_photos(
    session: Session,
    loaded: LoadedCollection,
    rules: SyncRules,
    entries: Mapping[str, ListedPerson],
    planned: Mapping[str, SyncedPerson],
) -> None:
    """Their ID may have gone to someone else, whose row must not let the old face in."""
    returners = {
        person_id: each.before
        for person_id, each in planned.items()
        if each.before and each.after and entries[person_id].photo_sha256
        if returns.is_let_back(each.before, each.after, rules.staff_list, session.now)
    }
    held = people_lookup.file_fingerprints(session, loaded.record.id, returners)
    for person_id, person in returners.items():
        if held.isdisjoint(_files(session, entries[person_id])):
            planned[person_id].settle(person, session.now)
            if person.rights.withdrawal_time:
                planned[person_id].refusal = returns.may_be_anothers_consent(person_id)
            else:
                planned[person_id].awaits_photo = True


def _require_consent(
    session: Session, loaded: LoadedCollection, entry: ListedPerson, synced: SyncedPerson
) -> None:
    """Someone who is enrolled keeps the consent that they had. The rest of their row counts."""
    person_id, before, after = entry.person_id, synced.before, synced.after
    if synced.change is Change.JOINER:
        if lack := required_consent.refusal(loaded, person_id, entry.details.consent or ""):
            synced.change, synced.refusal = Change.UNCHANGED, lack
    elif before and after and after.consent != before.consent:
        synced.refusal = required_consent.refusal(loaded, person_id, after.consent)
        if synced.refusal:
            kept = replace(after, consent=before.consent, former_consents=before.former_consents)
            synced.settle(kept, session.now)


def _share_out_badges(
    session: Session, loaded: LoadedCollection, planned: Iterable[SyncedPerson]
) -> None:
    """Two people may swap badges. One that is taken costs its row nothing else."""
    holders = BadgeHolders(loaded.directory)
    changed = [(each, each.before, each.after) for each in planned if each.before and each.after]
    for _, before, after in changed:
        holders.release(before, after)
    for synced, _, after in changed:
        after, refusal = holders.claim_free(after)
        if refusal:
            synced.refusal = refusal
            synced.settle(after, session.now)


def _refuse_misspelt_leavers(
    session: Session, loaded: LoadedCollection, planned: dict[str, SyncedPerson]
) -> None:
    """A spreadsheet turns 007 into 7. That row ends nobody's access, and has to say so."""
    leavers = {
        spelling: each
        for each in planned.values()
        if each.suspension and not each.before
        for spelling in _other_spellings(each.person_id)
        if spelling not in planned and spelling in loaded
    }
    for person_id, person in people.get(session, loaded.record.id, leavers).items():
        if not rule.is_shut_out(person.rights, session.now):
            leavers[person_id].refusal = invalid(
                f"Nobody has the ID {leavers[person_id].person_id!r}, but {person_id!r} is "
                "enrolled and keeps their access. If they are meant, write the ID that way."
            )


def _other_spellings(person_id: str) -> set[str]:
    if person_id.isdecimal():
        return {person_id.lstrip("0").zfill(width + 1) for width in range(_LONGEST_PADDED_ID)}
    return {person_id.lower(), person_id.upper()}


def _why_confirmation_is_needed(
    session: Session, loaded: LoadedCollection, rules: SyncRules, planned: Iterable[SyncedPerson]
) -> str:
    """One leaver is ordinary at a site of any size."""
    if (shut_out := sum(each.is_shut_out(session.now) for each in planned)) <= 1:
        return ""
    counts = loaded.directory.head_count().items()
    admitted = {rights: n for rights, n in counts if not rule.is_shut_out(rights, session.now)}
    active = sum(admitted.values())
    where = f"in {loaded.record.name}"
    if rules.complete and _FEW_PEOPLE < shut_out <= _CONFIRMED_ABOVE * active:
        # A site's many visitors must not hide the loss of its staff.
        active = sum(n for rights, n in admitted.items() if rules.staff_list in rights.staff_lists)
        where = f"on the staff list {rules.staff_list}"
    if shut_out <= _CONFIRMED_ABOVE * active:
        return ""
    return (
        f"The list would shut out {shut_out:,} of the {active:,} active people {where}. That is "
        "over a tenth, and needs confirmation."
    )


def _store(
    write: Write,
    replica: Replica,
    caller: Caller,
    loaded: LoadedCollection,
    planned: dict[str, SyncedPerson],
) -> None:
    changed = [(each.before, each.after) for each in planned.values() if each.before and each.after]
    people.replace(write, loaded.record.id, [after for _, after in changed])
    entries = [
        audit.AuditRecord(
            write.now, caller.name, "sync_person", loaded.record.name, after.person_id, outcome
        )
        for before, after in changed
        if (outcome := changes.described(before, after))
    ]
    audit.add(write.connection, entries)
    carried = [(before, after) for before, after in changed if before.rights != after.rights]
    left = copies.carry_over(write, replica, caller, loaded, carried, "sync_person")
    for person_id, collections in left.items():
        planned[person_id].admitted_in = collections


def _recognise_photos(
    session: Session,
    loaded: LoadedCollection,
    entries: Iterable[ListedPerson],
    planned: dict[str, SyncedPerson],
) -> None:
    """Notes in the plan which files are stored already, and which were refused."""
    files = {
        entry.person_id: _files(session, entry)
        for entry in entries
        if entry.photo_sha256 and len(entry.photo_sha256) <= limits.PHOTOS_PER_PERSON
    }
    enrolled = (person_id for person_id in files if planned[person_id].before)
    held = people_lookup.file_fingerprints(session, loaded.record.id, enrolled)
    others = {file for own in files.values() for file in own} - held
    refused = refused_photos.get(session, loaded.record.id, others)
    for person_id, own in files.items():
        planned[person_id].photos = [_known(file, held, refused) for file in own]


def _files(session: Session, entry: ListedPerson) -> list[str]:
    return [session.keyring.fingerprint(entry.person_id, each) for each in entry.photo_sha256]


def _known(file: str, held: set[str], refused: dict[str, tuple[str, str]]) -> PhotoOutcome | None:
    if file in held:
        return PhotoOutcome(PhotoStatus.DUPLICATE)
    reason, detail = refused.get(file, ("", ""))
    if reason in Reason.__members__:
        return PhotoOutcome(PhotoStatus.REFUSED, refusal=FacewardError(Reason(reason), detail))
    return None
