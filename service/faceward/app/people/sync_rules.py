"""What one entry of a staff list does to one person."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum, auto

from faceward.app.enrollment.outcomes import PhotoOutcome
from faceward.app.people import erased, records, returns, withdrawals
from faceward.app.people.changes import changed_fields
from faceward.app.people.details import NO_DETAILS, Details, with_list_badges
from faceward.app.people.returns import CONSENT_COLUMNS, LEAVING_COLUMNS
from faceward.entry import rule
from faceward.entry.permissions import Caller
from faceward.errors import FacewardError, Reason
from faceward_storage.database import Session
from faceward_storage.galleries.entry_rights import Listing, Membership, Suspension
from faceward_storage.galleries.erased_people import ErasedPerson
from faceward_storage.galleries.people import PersonRecord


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
    admitted_in: Sequence[str] = ()  # other collections, which the list or the key cannot reach
    awaits_photo: bool = False  # They come back once a listed photo has been stored as theirs.

    @property
    def changed_fields(self) -> list[str]:
        return list(changed_fields(self.before, self.after)) if self.before and self.after else []

    def is_shut_out(self, now: datetime) -> bool:
        """Someone who loses every group counts, since their doors are likely to ask for one."""
        if not (self.before and self.after) or rule.refusal(self.before.rights, None, now):
            return False
        loses_groups = self.before.rights.terms.groups and not self.after.rights.terms.groups
        return bool(loses_groups or rule.refusal(self.after.rights, None, now))

    def followed_by(self, later: "SyncedPerson") -> "SyncedPerson":
        """Two passes over one row, as one outcome."""
        if later.before is None:  # They were erased in between.
            return later
        return replace(
            later,
            change=later.change if self.change is Change.UNCHANGED else self.change,
            before=self.before,
            after=later.after or self.after,
            admitted_in=later.admitted_in or self.admitted_in,
        )

    def settle(self, after: PersonRecord, now: datetime) -> None:
        assert self.before
        if after == self.before:
            self.after, self.change = None, Change.UNCHANGED
            return
        self.after = after
        was_out, is_out = (rule.is_shut_out(each.rights, now) for each in (self.before, after))
        if was_out != is_out:
            self.change = Change.LEAVER if is_out else Change.RETURNER
        else:
            self.change = Change.CHANGED if self.changed_fields else Change.UNCHANGED


@dataclass(frozen=True, slots=True)
class SyncRules:
    caller: Caller
    staff_list: str
    complete: bool
    ending_columns: Sequence[str]

    def apply(
        self,
        session: Session,
        entry: ListedPerson,
        person: PersonRecord | None,
        trace: ErasedPerson | None,
    ) -> SyncedPerson:
        """`trace` is what shut out the ID's last holder, if they were erased."""
        now = session.now
        if person and person.is_due(now):
            trace = erased.trace_of(session, person)
            person = None
        synced = SyncedPerson(entry.person_id, before=person)
        if entry.standing is Standing.UNREADABLE:
            return synced
        leaving, withdraws = _leaving(entry, now), _withdraws(entry)
        if withdraws:
            synced.suspension = Suspension.CONSENT_WITHDRAWN
        elif leaving:
            synced.suspension = Suspension[leaving.name]
        try:
            if person is None:
                if not synced.suspension:
                    self._join(session, entry, trace, synced)
            elif person.damaged:
                raise records.damaged(person.person_id)
            elif synced.suspension:
                synced.settle(self._shut_out(person, leaving, withdraws, now), now)
            else:
                synced.settle(after := self._listed(entry, person, now), now)
                if after.rights.withdrawal_time:
                    synced.suspension = Suspension.CONSENT_WITHDRAWN
        except FacewardError as refusal:
            synced.refusal = refusal.with_traceback(None)  # A long list would keep every frame.
        return synced

    def _join(
        self,
        session: Session,
        entry: ListedPerson,
        trace: ErasedPerson | None,
        synced: SyncedPerson,
    ) -> None:
        given = entry.details.checked(self.caller).consent
        refusal = erased.refusal(
            session, self.caller, entry.person_id, trace, given, is_import=True
        )
        if refusal is None:
            synced.change = Change.JOINER
        elif refusal.reason is Reason.CONSENT_REQUIRED and self.complete and not given:
            synced.suspension = Suspension.CONSENT_WITHDRAWN  # as it was before the erasure
        else:
            raise refusal

    def _shut_out(
        self, person: PersonRecord, leaving: Membership | None, withdraws: bool, now: datetime
    ) -> PersonRecord:
        """A leaver gives up the list's badges, which the site may hand to someone else."""
        is_news = withdraws and not person.rights.withdrawal_time
        person = Details(consent_withdrawn=withdraws).applied_to(person, now, self.staff_list)
        if is_news and not self.complete:  # The whole list, with its yes, may be the older file.
            person = replace(person, rights=replace(person.rights, withdrawal_list=""))
        listing = self._listing(person)
        if not (leaving or self.complete or person.rights.listing(self.staff_list)):
            listing = replace(listing, membership=Membership.GUEST)
        if withdraws:
            listing = returns.noting(listing, self.ending_columns, CONSENT_COLUMNS)
        if leaving is Membership.LEFT:
            listing = returns.noting(listing, self.ending_columns, LEAVING_COLUMNS)
        if leaving is None:
            return (
                self._with(person, listing) if self.complete or listing.ending_columns else person
            )
        if listing.membership is not Membership.LEFT:
            listing = replace(listing, membership=leaving, leave_time=listing.leave_time or now)
        badges = with_list_badges(person.badges, self.staff_list, ())
        return replace(self._with(person, listing), badges=badges)

    def _listed(self, entry: ListedPerson, person: PersonRecord, now: datetime) -> PersonRecord:
        """Only a complete list restores someone by just naming them: an old file must not."""
        details = entry.details.checked(self.caller)
        returns.refuse_reused_id(person, details, now)
        if person.rights.is_banned:  # An enroller changes only what the list itself says of them.
            details = replace(details, name=None, consent=None)
        old = listing = self._listing(person)
        if not returns.lacking(old, self.ending_columns, CONSENT_COLUMNS):
            whole_list = self.staff_list if self.complete else ""
            person = withdrawals.renewed(person, details.consent, whole_list)
        if not person.rights.withdrawal_time:
            listing = returns.noting(listing, (), CONSENT_COLUMNS)
        if self.complete or entry.standing is Standing.ACTIVE or details.expire_time:
            if listing.suspension:
                returns.refuse_lack_of_columns(person.person_id, listing, self.ending_columns)
                listing = returns.noting(listing, (), LEAVING_COLUMNS)
                listing = replace(listing, membership=Membership.LISTED, leave_time=None)
            end = listing.terms.end_time
            if end and details.start_time and details.start_time >= end:  # a new employment
                listing = replace(listing, terms=replace(listing.terms, end_time=None))
        if self.complete or listing != old:
            person = self._with(person, listing)
        if details == NO_DETAILS and self.staff_list in person.rights.staff_lists:
            return person
        return details.applied_to(person, now, self.staff_list)

    def _listing(self, person: PersonRecord) -> Listing:
        listing = person.rights.listing(self.staff_list) or Listing(self.staff_list)
        if self.complete and listing.membership is Membership.GUEST:
            return replace(listing, membership=Membership.LISTED)
        return listing

    def _with(self, person: PersonRecord, listing: Listing) -> PersonRecord:
        if person.rights.listing(self.staff_list) == listing:
            return person
        return replace(person, rights=person.rights.with_listing(listing))


def _leaving(entry: ListedPerson, now: datetime) -> Membership | None:
    if entry.standing is Standing.MISSING:
        return Membership.MISSING
    expiry = entry.details.expire_time
    return (
        Membership.LEFT if entry.standing is Standing.LEFT or (expiry and expiry <= now) else None
    )


def _withdraws(entry: ListedPerson) -> bool:
    return entry.standing is Standing.CONSENT_WITHDRAWN or entry.details.consent_withdrawn
