"""One person in several collections: what a copy carries, and what follows them afterwards."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from faceward.app import audit
from faceward.app.people import changes
from faceward.app.people.details import later
from faceward.entry import rule
from faceward.entry.permissions import Caller
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward_storage.database import Session, Write
from faceward_storage.galleries import people, photos
from faceward_storage.galleries.entry_rights import EntryRights, Listing, Terms
from faceward_storage.galleries.people import PersonRecord

_BARS = ("ban_time", "suspension_time", "withdrawal_time")


class Namesake(NamedTuple):
    """Someone who has the same ID in another collection."""

    loaded: LoadedCollection
    person: PersonRecord
    is_copy: bool  # one of the two records was copied from the other, or both from a third


class Elsewhere(NamedTuple):
    """The names of other collections that hold an ID."""

    also_in: Sequence[str] = ()
    admitted_in: Sequence[str] = ()
    shut_out_in: Sequence[str] = ()


def lineage(collection_id: str, person: PersonRecord) -> set[str]:
    """Two records that share one of these names are copies of one person."""
    return {people.origin(collection_id, person.create_time), *person.origins}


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
        person,
        name=original.name or person.name,
        consent=person.consent if old.withdrawal_time else original.consent or person.consent,
        badges=(*original.badges, *(b for b in person.badges if b.staff_list in own_lists)),
        rights=rights,
        purge_time=purge_time,
        origins=tuple(sorted({*person.origins, *original.origins})),
        lambdas=original.lambdas or person.lambdas,
    )


def _copied_terms(source: Terms, own: Terms) -> Terms:
    """Times that were set in the destination can only get stricter."""
    if own.times_copied or not _has_times(own):
        return replace(source, times_copied=True)
    start = _latest(source.start_time, own.start_time)
    return Terms(start, _earliest(source.end_time, own.end_time), source.groups)


def namesakes(
    session: Session, replica: Replica, loaded: LoadedCollection, own: Mapping[str, PersonRecord]
) -> Iterator[Namesake]:
    """Of these people, in the order of the collections' names, whoever may use those."""
    for other in sorted(replica.collections, key=lambda each: each.record.name):
        if other.record.id == loaded.record.id:
            continue
        held = [person_id for person_id in own if person_id in other]
        for person_id, person in people.get(session, other.record.id, held).items():
            shared = lineage(other.record.id, person) & lineage(loaded.record.id, own[person_id])
            yield Namesake(other, person, bool(shared))


def of(
    session: Session, replica: Replica, loaded: LoadedCollection, person: PersonRecord
) -> list[tuple[LoadedCollection, PersonRecord]]:
    """This person's records in other collections, whoever may use those."""
    return [
        (other, record)
        for other, record, is_copy in namesakes(
            session, replica, loaded, {person.person_id: person}
        )
        if not (record.damaged or record.is_due(session.now))
        and (is_copy or _share_a_photo(session, loaded, other, person))
    ]


def elsewhere(
    session: Session,
    replica: Replica,
    caller: Caller,
    loaded: LoadedCollection,
    person: PersonRecord,
) -> Elsewhere:
    """A collection that the key may not use is named only if it holds a copy of this person."""
    also_in, admitted_in, shut_out_in = list[str](), list[str](), list[str]()
    for other in namesakes(session, replica, loaded, {person.person_id: person}):
        if caller.may_use(name := other.loaded.record.name):
            also_in.append(name)
        elif not other.is_copy:
            continue
        is_out = other.person.damaged or rule.is_shut_out(other.person.rights, session.now)
        (shut_out_in if is_out else admitted_in).append(name)
    return Elsewhere(also_in, admitted_in, shut_out_in)


def carry_over(
    write: Write,
    replica: Replica,
    caller: Caller,
    loaded: LoadedCollection,
    changed: Sequence[tuple[PersonRecord, PersonRecord]],
    action: str,
) -> dict[str, list[str]]:
    """Makes what shut these people out, or let them in again, hold for their copies too.

    Returns, by ID, the other collections in which someone who is now shut out can still enter.
    """
    befores = {before.person_id: before for before, _ in changed}
    afters = {after.person_id: after for _, after in changed}
    left: dict[str, list[str]] = {}
    for other, person, is_copy in list(namesakes(write, replica, loaded, afters)):
        before, after = befores[person.person_id], afters[person.person_id]
        if person.damaged or person.is_due(write.now):
            continue
        may_use, followed = caller.may_use(other.record.name), person
        if may_use:
            is_downstream = people.origin(loaded.record.id, after.create_time) in person.origins
            followed = _following(before, after, person, is_downstream=is_downstream)
        is_out, follows = (rule.is_shut_out(each.rights, write.now) for each in (after, followed))
        is_left = is_out and not follows
        if followed == person and not is_left:
            continue
        if not (is_copy or (may_use and _share_a_photo(write, loaded, other, person))):
            continue
        if is_left:
            left.setdefault(person.person_id, []).append(other.record.name)
        if followed != person:
            people.replace(write, other.record.id, [followed])
            outcome = changes.described(person, followed) or "OK"
            audit.record(write, caller, action, other.record.name, person.person_id, outcome)
    return left


def _share_a_photo(
    session: Session, one: LoadedCollection, other: LoadedCollection, person: PersonRecord
) -> bool:
    person_id = person.person_id
    first, second = (
        {photo.photo_id for photo in photos.of(session, each.record.id, [person_id])[person_id]}
        for each in (one, other)
    )
    return not first.isdisjoint(second)


def _following(
    before: PersonRecord, after: PersonRecord, copy: PersonRecord, *, is_downstream: bool
) -> PersonRecord:
    """What shuts out always follows. A lift follows only where that very fact had been carried.

    A staff list reaches only records that were copied from its collection. Any other may be synced
    from a file of its own under the same list name, which must neither lift nor add a cause there.
    """
    old, new, rights, reference = before.rights, after.rights, copy.rights, copy.consent
    for bar in _BARS:
        if getattr(rights, bar) in (None, getattr(old, bar)):
            rights = replace(rights, **{bar: getattr(new, bar)})
    if rights.withdrawal_time != copy.rights.withdrawal_time:
        # The copy keeps its own reference, or its own file's would pass for a new consent.
        reference = (rights.withdrawal_time and copy.consent) or after.consent
        rights = replace(rights, withdrawal_list="")
    by_hand = _following_times(old.by_hand, new.by_hand, rights.by_hand, is_downstream)
    rights = replace(rights, by_hand=by_hand)
    if is_downstream:
        rights = _following_lists(old, new, rights)
    return replace(copy, consent=reference, rights=rights, purge_time=_purge_time(copy, rights))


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
            followed = replace(followed, membership=now.membership, leave_time=now.leave_time)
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
