"""When a staff list may not let a leaver back in: it cannot know, or it means someone else."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from faceward.app.people import search
from faceward.app.people.details import Details
from faceward.entry import rule
from faceward.errors import FacewardError, Reason, invalid
from faceward_storage.galleries.entry_rights import Listing
from faceward_storage.galleries.people import PersonRecord

LEAVING_COLUMNS = ("status", "ended", "expiry")
CONSENT_COLUMNS = ("consent", "withdrawn")


def checked_columns(columns: Sequence[str]) -> tuple[str, ...]:
    known = (*LEAVING_COLUMNS, *CONSENT_COLUMNS)
    if not set(columns) <= set(known):
        raise invalid(f"Each of `ending_columns` is one of: {', '.join(known)}.")
    return tuple(columns)


def noting(listing: Listing, columns: Sequence[str], kinds: Sequence[str]) -> Listing:
    """With these columns in place of those that were noted, as far as they are of these kinds."""
    if not (columns or listing.ending_columns):
        return listing  # as in most rows of a sync
    kept = (each for each in listing.ending_columns if each not in kinds)
    noted = sorted([*kept, *(each for each in columns if each in kinds)])
    return replace(listing, ending_columns=tuple(noted))


def lacking(listing: Listing, columns: Sequence[str], kinds: Sequence[str]) -> list[str]:
    """The columns of these kinds that the list had when it shut them out, and has no longer."""
    if not listing.ending_columns:
        return []
    return [each for each in Counter(listing.ending_columns) - Counter(columns) if each in kinds]


def refuse_lack_of_columns(person_id: str, listing: Listing, columns: Sequence[str]) -> None:
    if lacked := lacking(listing, columns, LEAVING_COLUMNS):
        raise invalid(
            f"{person_id!r} left according to a file with a column that this one lacks or leaves "
            f"blank ({', '.join(lacked)}), so they stay out. Add the column. If they are back, run "
            f"`faceward person update ID --leave-list {listing.staff_list}` first."
        )


def refuse_reused_id(person: PersonRecord, details: Details, now: datetime) -> None:
    """If a list gives a leaver's ID to a newcomer, the leaver's face must not open doors again."""
    if not details.name or details.name == person.name or not rule.is_shut_out(person.rights, now):
        return
    old, new = set(search.words(person.name)), set(search.words(details.name))
    if not (old <= new or new <= old):
        raise invalid(
            f"The ID {person.person_id!r} belongs to someone with another name, whose access has "
            "ended. If the ID was given to a new person, delete the old one first. If it is the "
            "same person, update their name first."
        )


def is_let_back(before: PersonRecord, after: PersonRecord, staff_list: str, now: datetime) -> bool:
    """Whether this list has lifted a cause, even if another still keeps them out."""
    if before.rights.withdrawal_time and not after.rights.withdrawal_time:
        return True
    old, new = (each.rights.listing(staff_list) for each in (before, after))
    return _has_ended(old, now) and not _has_ended(new, now)


def has_left(person: PersonRecord | None, now: datetime) -> bool:
    """According to any of their lists."""
    return person is not None and any(_has_ended(each, now) for each in person.rights.listings)


def _has_ended(listing: Listing | None, now: datetime) -> bool:
    if listing is None:
        return False
    end = listing.terms.end_time
    return bool(listing.suspension or (end and end <= now))


def may_be_anothers_consent(person_id: str) -> FacewardError:
    """No photo is compared with the face of someone who has withdrawn."""
    return FacewardError(
        Reason.CONSENT_REQUIRED,
        f"{person_id!r} has withdrawn their consent, and the row has none of their photos. If the "
        "ID was given to a new person, delete the old one first. If it is the same person, give "
        "the new consent with `faceward person update` first.",
    )
