"""A change to a person's details, and what it does to their record."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self, TypeVar

from faceward import limits
from faceward.app.people.changes import shown
from faceward.entry.permissions import Caller, Permission
from faceward.errors import invalid
from faceward.text import checks, consent
from faceward.text.invisible import visible
from faceward_storage.galleries.entry_rights import Listing, Membership, Status, Terms
from faceward_storage.galleries.people import Badge, PersonRecord

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Details:
    """None leaves a value as it is."""

    name: str | None = None
    consent: str | None = None
    consent_withdrawn: bool = False
    status: Status | None = None
    start_time: datetime | None = None
    no_start: bool = False
    expire_time: datetime | None = None
    never_expires: bool = False
    groups: Sequence[str] | None = None
    badges: Sequence[str] | None = None

    def checked(self, caller: Caller) -> Self:
        if self.status is Status.BANNED:
            caller.require(Permission.BAN)
        if self == NO_DETAILS:
            return self
        if self.name and not visible(self.name[: limits.TEXT_CHARACTERS]).strip():
            raise invalid("The name has only spaces or invisible characters.")
        reference = self.consent and checks.text(self.consent, "consent reference")
        if reference and not _may_be_consent(reference):
            raise invalid(
                f"{reference!r} is no consent: give a yes, a date, or a reference such as "
                "form-2291. To record a withdrawal, set `consent_withdrawn` or "
                "`--withdraw-consent`."
            )
        if reference and self.consent_withdrawn:
            raise invalid("A consent is either given or withdrawn, not both.")
        return replace(
            self,
            name=self.name and checks.text(self.name, "name"),
            consent=reference,
            expire_time=self.expire_time and checks.expiry(self.expire_time),
            groups=None if self.groups is None else checks.groups(self.groups),
            badges=None if self.badges is None else checks.badges(self.badges),
        )

    def applied_to(
        self, person: PersonRecord, now: datetime, staff_list: str = "", *, may_erase: bool = False
    ) -> PersonRecord:
        """As a staff list's word, or with none as set by hand. It lifts nothing.

        Without `may_erase`, an earlier expiry ends access and leaves the erasure where it is.
        """
        if staff_list:
            person = self._set_by_list(person, staff_list)
        elif self != NO_DETAILS:
            person = self._set_by_hand(person, may_erase)
        rights = person.rights
        if self.status is Status.BANNED and not rights.ban_time:
            rights = replace(rights, ban_time=now)
        if self.status is Status.SUSPENDED and not rights.suspension_time:
            rights = replace(rights, suspension_time=now)
        if self.consent_withdrawn and not rights.withdrawal_time:
            rights = replace(rights, withdrawal_time=now, withdrawal_list=staff_list)
        elif self.consent_withdrawn and rights.withdrawal_list != staff_list:
            rights = replace(rights, withdrawal_list="")  # No one list can take it back now.
        # A consent that was withdrawn stays on record, so that a new one can be told from it.
        reference = person.consent if rights.withdrawal_time else _or(self.consent, person.consent)
        name = _or(self.name, person.name)
        if (name, reference, rights) == (person.name, person.consent, person.rights):
            return person  # as in most rows of a sync
        return replace(person, name=name, rights=rights).with_consent(reference)

    def _set_by_hand(self, person: PersonRecord, may_erase: bool) -> PersonRecord:
        """Groups and badges that are left out go. A list's go until that list sets them again."""
        rights, badges, purge_time = person.rights, person.badges, person.purge_time
        terms = self._over(rights.by_hand)
        if terms.end_time != rights.by_hand.end_time:
            purge_time = terms.end_time if may_erase else later(terms.end_time, purge_time)
        if self.groups is not None:
            own = set(self.groups)
            for listing in rights.listings:
                kept = tuple(group for group in listing.terms.groups if group in self.groups)
                own -= set(kept) - set(rights.by_hand.groups)
                rights = rights.with_listing(
                    replace(listing, terms=replace(listing.terms, groups=kept))
                )
            terms = replace(terms, groups=tuple(sorted(own)))
        if self.badges is not None:
            badges = tuple(
                badge
                for number in self.badges
                for badge in [each for each in badges if each.number == number] or [Badge(number)]
            )
        rights = replace(rights, by_hand=terms)
        return replace(person, rights=rights, badges=badges, purge_time=purge_time)

    def _set_by_list(self, person: PersonRecord, staff_list: str) -> PersonRecord:
        rights, badges = person.rights, person.badges
        if (listing := rights.listing(staff_list)) is None:
            checks.at_most(len(rights.listings) + 1, limits.STAFF_LISTS, "staff lists a person")
            membership = Membership.GUEST if rights.staff_lists else Membership.LISTED
            listing = Listing(staff_list, membership=membership)
        if self.badges is not None:
            badges = with_list_badges(badges, staff_list, self.badges)
        terms = self._over(listing.terms)
        if (terms, badges) == (listing.terms, person.badges) and listing in rights.listings:
            return person
        listing = replace(listing, terms=terms)
        has_badge = any(badge.staff_list == staff_list for badge in badges)
        if listing == Listing(staff_list, membership=Membership.GUEST) and not has_badge:
            rights = rights.without_listing(staff_list)
        else:
            rights = rights.with_listing(listing)
        return replace(person, rights=rights, badges=badges)

    def _over(self, old: Terms) -> Terms:
        start = None if self.no_start else self.start_time or old.start_time
        end = None if self.never_expires else self.expire_time or old.end_time
        if (self.start_time or self.expire_time) and start and end and start >= end:
            raise invalid(
                f"The start {shown(start)} is not before the expiry {shown(end)}, so the person "
                "could never enter."
            )
        times_copied = old.times_copied and (start, end) == (old.start_time, old.end_time)
        return Terms(start, end, tuple(_or(self.groups, old.groups)), times_copied)


NO_DETAILS = Details()


def _may_be_consent(text: str) -> bool:
    """A site's own kind of code or path is stored, though only plain consent counts as consent."""
    is_code = len(text.split()) == 1 and any(map(str.isdecimal, text))
    return not consent.is_refused(text) if is_code else consent.is_given(text)


def with_list_badges(
    badges: tuple[Badge, ...], staff_list: str, numbers: Sequence[str]
) -> tuple[Badge, ...]:
    """The badges, with these in place of those that the list had set."""
    if [badge.number for badge in badges if badge.staff_list == staff_list] == list(numbers):
        return badges
    others = (badge for badge in badges if badge.staff_list != staff_list)
    return (*others, *(Badge(number, staff_list) for number in numbers))


def later(first: datetime | None, second: datetime | None) -> datetime | None:
    """None stands for never."""
    return first and second and max(first, second)


def _or(new: T | None, old: T) -> T:
    return old if new is None else new
