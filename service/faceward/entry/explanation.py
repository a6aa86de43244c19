"""The entry rule's answer about a person, in words that also say what would change it."""

from datetime import datetime

from faceward.entry import rule
from faceward.errors import Reason
from faceward_storage.galleries.entry_rights import EntryRights, Membership


def causes(rights: EntryRights, now: datetime) -> list[str]:
    """A sentence for each fact that keeps them out of every door."""
    found = []
    if rights.is_banned:
        found.append("They are banned.")
    if rights.suspension_time:
        found.append("They were suspended by hand.")
    if rights.withdrawal_time:
        found.append("They have withdrawn their consent, which only a new consent undoes.")
    if _has_passed(rights.by_hand.end_time, now):
        found.append("The expiry that was set by hand has passed.")
    for listing in rights.listings:
        name = listing.staff_list
        if listing.membership is Membership.MISSING:
            found.append(f"They are missing from the staff list {name}.")
        elif listing.membership is Membership.LEFT:
            found.append(f"The staff list {name} says that they have left.")
        elif _has_passed(listing.terms.end_time, now):
            found.append(f"Their end date on the staff list {name} has passed.")
    if rule.refusal(rights, None, now) is Reason.NOT_YET_VALID:
        found.append("Their start is still to come.")
    return found


def _has_passed(time: datetime | None, now: datetime) -> bool:
    return time is not None and time <= now
