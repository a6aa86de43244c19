"""What a copy takes from its source: when it is made, and when the source changes."""

from dataclasses import replace
from datetime import datetime

from faceward.app.people.details import later
from faceward.text import consent
from faceward_storage.galleries.entry_rights import EntryRights, Listing, Terms
from faceward_storage.galleries.people import PersonRecord

_BARS = ("ban_time", "suspension_time", "withdrawal_time")


def copied(original: PersonRecord, person: PersonRecord, *, is_new: bool) -> PersonRecord:
    """A copy lifts nothing that shuts the person out, and brings nobody's erasure forward."""
    source, old = original.rights, person.rights
    rights = replace(
        old,
        **{bar: getattr(old, bar) or getattr(source, bar) for bar in _BARS},
        by_hand=_copied_terms(source.by_hand, old.by_hand),
    )
    if not _has_times(rights.by_hand):  # so that an ordinary person's rights stay empty
        rights = replace(rights, by_hand=Terms(groups=source.by_hand.groups))
    for listing in source.listings:
        own = old.listing(listing.staff_list) or Listing(listing.staff_list)
        terms = _copied_terms(listing.terms, own.terms)
        rights = rights.with_listing(replace(own if own.suspension else listing, terms=terms))
    own_lists = set()
    for own in (each for each in old.listings if not source.listing(each.staff_list)):
        if not own.terms.times_copied:
            own_lists.add(own.staff_list)
        elif own.suspension or _has_times(own.terms):  # The source has dropped it since.
            rights = rights.with_listing(replace(own, terms=replace(own.terms, groups=())))
        else:
            rights = rights.without_listing(own.staff_list)
    purge_time = original.purge_time if is_new else _purge_time(person, rights)
    if not is_new and rights.by_hand.end_time == source.by_hand.end_time:
        purge_time = later(original.purge_time, purge_time)
    return replace(
        person.with_consent(_copied_consent(original, person), original.all_consents),
        name=original.name or person.name,
        badges=(*original.badges, *(b for b in person.badges if b.staff_list in own_lists)),
        rights=rights,
        purge_time=purge_time,
        origins=tuple(sorted({*person.origins, *original.origins})),
        lambdas=original.lambdas or person.lambdas,
    )


def _copied_consent(original: PersonRecord, person: PersonRecord) -> str:
    if person.rights.withdrawal_time or original.consent in ("", person.consent):
        return person.consent
    would_be_lost = consent.is_given(person.consent) and not consent.is_given(original.consent)
    return person.consent if would_be_lost else original.consent


def _copied_terms(source: Terms, own: Terms) -> Terms:
    """Times that were set in the destination can only get stricter."""
    if own.times_copied or not _has_times(own):
        return replace(source, times_copied=True)
    start = _latest(source.start_time, own.start_time)
    return Terms(start, _earliest(source.end_time, own.end_time), source.groups)


def following(
    before: PersonRecord, after: PersonRecord, copy: PersonRecord, *, is_downstream: bool
) -> PersonRecord:
    """What shuts out always follows. A lift follows only where that very fact had been carried.

    A staff list reaches only records that were copied from its collection. Any other may be synced
    from a file of its own under the same list name, which must neither lift nor add a cause there.
    """
    old, new, rights = before.rights, after.rights, copy.rights
    for bar in _BARS:
        if getattr(rights, bar) in (None, getattr(old, bar)):
            rights = replace(rights, **{bar: getattr(new, bar)})
    if rights.withdrawal_time != copy.rights.withdrawal_time:
        reference = (rights.withdrawal_time and copy.consent) or after.consent
        copy = copy.with_consent(reference, after.all_consents)
        rights = replace(rights, withdrawal_list="")
    by_hand = _following_times(old.by_hand, new.by_hand, rights.by_hand, is_downstream)
    rights = replace(rights, by_hand=by_hand)
    if is_downstream:
        rights = _following_lists(old, new, rights)
    return replace(copy, rights=rights, purge_time=_purge_time(copy, rights))


def _following_lists(old: EntryRights, new: EntryRights, rights: EntryRights) -> EntryRights:
    for name in dict.fromkeys(each.staff_list for each in (*old.listings, *new.listings)):
        was, now, own = (each.listing(name) or Listing(name) for each in (old, new, rights))
        if new.listing(name) is None:
            if (own.leave_time, *_times(own.terms)) == (was.leave_time, *_times(was.terms)):
                rights = rights.without_listing(name)
            continue
        if rights.listing(name) is None and not now.suspension:
            own = replace(own, membership=now.membership)
        followed = replace(own, terms=_following_times(was.terms, now.terms, own.terms, True))
        if own.leave_time in (None, was.leave_time) and (own.suspension or now.suspension):
            followed = replace(now, terms=followed.terms)
        if followed != own:
            rights = rights.with_listing(followed)
    return rights


def _following_times(old: Terms, new: Terms, own: Terms, is_downstream: bool) -> Terms:
    """A time that the copy had set itself can only get stricter."""
    start, end = _times(own)
    if new.start_time != old.start_time:
        start = new.start_time if start == old.start_time else _latest(new.start_time, start)
    if new.end_time != old.end_time:
        end = new.end_time if end == old.end_time else _earliest(new.end_time, end)
    if (start, end) == _times(own):
        return own
    is_copied = is_downstream and bool(start or end) and (own.times_copied or not _has_times(own))
    return Terms(start, end, own.groups, is_copied)


def _purge_time(person: PersonRecord, rights: EntryRights) -> datetime | None:
    return later(rights.by_hand.end_time, person.purge_time)


def _times(terms: Terms) -> tuple[datetime | None, datetime | None]:
    return terms.start_time, terms.end_time


def _has_times(terms: Terms) -> bool:
    return any(_times(terms))


def _earliest(*times: datetime | None) -> datetime | None:
    return min(filter(None, times), default=None)


def _latest(*times: datetime | None) -> datetime | None:
    return max(filter(None, times), default=None)
