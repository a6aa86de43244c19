"""What one entry of a staff list does to one person."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum, auto

from faceward.app.enrollment.outcomes import PhotoOutcome
from faceward.app.people import records, search
from faceward.app.people.details import Details, changed_fields
from faceward.errors import FacewardError, invalid
from faceward.permissions import Caller, Permission
from faceward_storage.people import PersonRecord
from faceward_storage.people_access import Status, Suspension


class Standing(Enum):
    """What the list says about a person's right to enter."""

    UNSPECIFIED = auto()
    ACTIVE = auto()
    LEFT = auto()
    CONSENT_WITHDRAWN = auto()
    UNREADABLE = auto()
    MISSING = auto()


class Change(Enum):
    UNCHANGED = auto()
    JOINER = auto()
    LEAVER = auto()
    RETURNER = auto()
    CHANGED = auto()


@dataclass(frozen=True, slots=True)
class ListedPerson:
    person_id: str
    details: Details = field(default_factory=Details)
    standing: Standing = Standing.UNSPECIFIED
    photo_sha256: Sequence[bytes] = ()
    refusal: FacewardError | None = None  # set if the ID is no ID


@dataclass(slots=True)
class SyncedPerson:
    person_id: str
    change: Change = Change.UNCHANGED
    before: PersonRecord | None = None
    after: PersonRecord | None = None  # set if the person's row changes
    suspension: Suspension | None = None  # why the list keeps them out
    refusal: FacewardError | None = None
    photos: Sequence[PhotoOutcome | None] = ()  # None for a file that has to be sent

    @property
    def changed_fields(self) -> list[str]:
        return list(changed_fields(self.before, self.after)) if self.before and self.after else []

    def is_shut_out(self, now: datetime) -> bool:
        if not (self.before and self.after):
            return False
        return _may_enter(self.before, now) and not _may_enter(self.after, now)


@dataclass(frozen=True, slots=True)
class SyncRules:
    caller: Caller
    staff_list: str
    complete: bool

    def apply(
        self, entry: ListedPerson, person: PersonRecord | None, now: datetime
    ) -> SyncedPerson:
        if person and person.is_due(now):
            person = None
        synced = SyncedPerson(entry.person_id, before=person, suspension=_suspension(entry, now))
        if entry.standing is Standing.UNREADABLE:
            return synced
        try:
            if person is None:
                if not synced.suspension:
                    entry.details.checked(self.caller)
                    synced.change = Change.JOINER
            elif person.damaged:
                raise records.damaged(person.person_id)
            else:
                self._change(entry, person, synced, now)
        except FacewardError as refusal:
            synced.refusal = refusal
        return synced

    def _change(
        self, entry: ListedPerson, person: PersonRecord, synced: SyncedPerson, now: datetime
    ) -> None:
        if person.access.is_banned:
            after = person
        elif synced.suspension:
            after = _suspended(person, synced.suspension)
        else:
            after = self._restored(entry, person, now)
            may_erase = self.caller.may(Permission.ERASE) and not self.complete
            after = entry.details.checked(self.caller).applied_to(after, may_erase=may_erase)
            if after.access.suspension is Suspension.CONSENT_WITHDRAWN:
                synced.suspension = Suspension.CONSENT_WITHDRAWN
        if after != person:
            synced.change = _kind_of_change(person, after, now)
        if person.staff_list != self.staff_list and (self.complete or not person.staff_list):
            after = replace(after, staff_list=self.staff_list)
        synced.after = None if after == person else after

    def _restored(self, entry: ListedPerson, person: PersonRecord, now: datetime) -> PersonRecord:
        """Only a complete list restores someone by just naming them: an old file must not."""
        access, details = person.access, entry.details
        if access.suspension is Suspension.CONSENT_WITHDRAWN:
            returns = bool(details.consent) and (self.complete or details.consent != person.consent)
        else:
            returns = (
                self.complete or entry.standing is Standing.ACTIVE or bool(details.expire_time)
            )
        if not returns or access.is_blocked_by_hand:
            return person
        starts_anew = (
            details.start_time and person.expire_time and details.start_time >= person.expire_time
        )
        if not (access.suspension or starts_anew):
            return person  # A blank cell does not lift an expiry, which may have been set by hand.
        _refuse_reused_id(person, details.name or "")
        if person.has_expired(now):
            person = replace(person, expire_time=person.purge_time)
        return replace(person, access=replace(access, status=Status.ACTIVE, suspension=None))


def _refuse_reused_id(leaver: PersonRecord, listed_name: str) -> None:
    """If a newcomer gets a leaver's badge number, the leaver's face must not open doors again."""
    old, new = set(search.words(leaver.name)), set(search.words(listed_name))
    if old and new and old.isdisjoint(new):
        raise invalid(
            f"The ID {leaver.person_id!r} belongs to someone with another name, whose access has "
            "ended. If the ID was given to a new person, delete the old one first. If it is the "
            "same person, update their name first."
        )


def _suspension(entry: ListedPerson, now: datetime) -> Suspension | None:
    if suspension := Suspension.__members__.get(entry.standing.name):
        return suspension
    expiry = entry.details.expire_time
    return Suspension.LEFT if expiry and expiry <= now else None


def _suspended(person: PersonRecord, cause: Suspension) -> PersonRecord:
    """A cause that is harder to lift is not replaced by an easier one."""
    present = person.access.suspension
    if present is Suspension.BY_HAND or (present and cause is not Suspension.CONSENT_WITHDRAWN):
        return person
    return replace(person, access=replace(person.access, status=Status.SUSPENDED, suspension=cause))


def _is_active(person: PersonRecord, now: datetime) -> bool:
    return person.access.status is Status.ACTIVE and not person.has_expired(now)


def _may_enter(person: PersonRecord, now: datetime) -> bool:
    return _is_active(person, now) and (person.access.start_time or now) <= now


def _kind_of_change(before: PersonRecord, after: PersonRecord, now: datetime) -> Change:
    if _is_active(before, now) == _is_active(after, now):
        return Change.CHANGED
    return Change.RETURNER if _is_active(after, now) else Change.LEAVER
