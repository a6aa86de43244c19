"""Joining two accounts of a person's rights, so that whatever shuts a door in either holds."""

from dataclasses import replace

from faceward_storage.galleries.entry_rights import EntryRights, Listing, Terms


def stricter(old: EntryRights, new: EntryRights) -> EntryRights:
    """Each cause stays with its owner, so that the usual action lifts it."""
    groups = {group.casefold() for group in old.terms.groups}
    rights = replace(
        new,
        ban_time=new.ban_time or old.ban_time,
        suspension_time=new.suspension_time or old.suspension_time,
        withdrawal_time=new.withdrawal_time or old.withdrawal_time,
        withdrawal_list=(new if new.withdrawal_time else old).withdrawal_list,
        by_hand=_terms(old.by_hand, new.by_hand, groups),
    )
    for name in dict.fromkeys(each.staff_list for each in (*new.listings, *old.listings)):
        was, now = (each.listing(name) or Listing(name) for each in (old, new))
        kept = was if was.suspension and not now.suspension else now
        kept = replace(kept, terms=_terms(was.terms, now.terms, groups))
        if new.listing(name) or kept != Listing(name):
            rights = rights.with_listing(kept)
    return rights


def _terms(old: Terms, new: Terms, groups: set[str]) -> Terms:
    start = max(filter(None, (old.start_time, new.start_time)), default=None)
    end = min(filter(None, (old.end_time, new.end_time)), default=None)
    is_copied = new.times_copied and (start, end) == (new.start_time, new.end_time)
    return Terms(start, end, tuple(g for g in new.groups if g.casefold() in groups), is_copied)
