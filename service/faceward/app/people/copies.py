"""Finding a person in other collections, and carrying a change over to their copies."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from faceward.app import audit
from faceward.app.people import changes, copy_rules
from faceward.entry import rule
from faceward.entry.permissions import Caller
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward_storage.database import Session, Write
from faceward_storage.galleries import people, photos
from faceward_storage.galleries.people import PersonRecord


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
    copies_in: Sequence[str] = ()


def lineage(collection_id: str, person: PersonRecord) -> set[str]:
    """Two records that share one of these names are copies of one person."""
    return {people.origin(collection_id, person.create_time), *person.origins}


def namesakes(
    session: Session, replica: Replica, loaded: LoadedCollection, own: Mapping[str, PersonRecord]
) -> Iterator[Namesake]:
    """Of these people, in the order of the collections' names, whoever may use those."""
    for other in sorted(replica.collections, key=lambda each: each.record.name):
        if other.record.id == loaded.record.id:
            continue
        held = [person_id for person_id in own if person_id in other]
        for person_id, person in people.get(session, other.record.id, held).items():
            yield Namesake(other, person, _is_copy(loaded, own[person_id], other, person))


def _is_copy(
    loaded: LoadedCollection, person: PersonRecord, other: LoadedCollection, record: PersonRecord
) -> bool:
    return bool(lineage(loaded.record.id, person) & lineage(other.record.id, record))


def are_one_person(
    session: Session,
    loaded: LoadedCollection,
    person: PersonRecord,
    other: LoadedCollection,
    record: PersonRecord,
) -> bool:
    """Whether two holders of one ID are known to be: one is a copy, or they share a photo."""
    if _is_copy(loaded, person, other, record):
        return True
    first, second = (
        {photo.photo_id for photo in photos.of(session, each.record.id, [own_id])[own_id]}
        for each, own_id in ((loaded, person.person_id), (other, record.person_id))
    )
    return not first.isdisjoint(second)


def of(
    session: Session, replica: Replica, loaded: LoadedCollection, person: PersonRecord
) -> list[tuple[LoadedCollection, PersonRecord]]:
    """This person's records in other collections, whoever may use those."""
    return [
        (other, record)
        for other, record, _ in namesakes(session, replica, loaded, {person.person_id: person})
        if not (record.damaged or record.is_due(session.now))
        and are_one_person(session, loaded, person, other, record)
    ]


def held_in(
    session: Session,
    replica: Replica,
    caller: Caller,
    loaded: LoadedCollection,
    found: Iterable[PersonRecord],
) -> dict[str, list[str]]:
    """By ID, the other collections that hold these very people, as far as the key may know."""
    own = {person.person_id: person for person in found}
    names: dict[str, list[str]] = {person_id: [] for person_id in own}
    for other, record, is_copy in namesakes(session, replica, loaded, own):
        may_know = is_copy or caller.may_use(other.record.name)
        if may_know and are_one_person(session, loaded, own[record.person_id], other, record):
            names[record.person_id].append(other.record.name)
    return names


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
    copies_in = held_in(session, replica, caller, loaded, [person])[person.person_id]
    return Elsewhere(also_in, admitted_in, shut_out_in, copies_in)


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
            followed = copy_rules.following(before, after, person, is_downstream=is_downstream)
        is_out, follows = (rule.is_shut_out(each.rights, write.now) for each in (after, followed))
        is_left = is_out and not follows
        if followed == person and not is_left:
            continue
        if not (is_copy or (may_use and are_one_person(write, loaded, after, other, person))):
            continue
        if is_left:
            left.setdefault(person.person_id, []).append(other.record.name)
        if followed != person:
            people.replace(write, other.record.id, [followed])
            outcome = changes.described(person, followed) or "OK"
            audit.record(write, caller, action, other.record.name, person.person_id, outcome)
    return left
