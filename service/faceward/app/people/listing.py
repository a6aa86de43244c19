"""Reading one person, or a page of them."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from faceward import limits
from faceward.app.audit import AuditTrail
from faceward.app.paging import Page
from faceward.app.people import copies, records, search
from faceward.app.people.selection import EVERYONE, Selection
from faceward.entry.permissions import Caller, Permission
from faceward.errors import invalid
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.text import checks
from faceward_storage.audit_trail import activity
from faceward_storage.audit_trail.activity import Activity
from faceward_storage.database import Session
from faceward_storage.galleries import people
from faceward_storage.galleries.people import PersonRecord
from faceward_storage.galleries.photos import PhotoRecord


class Listed(NamedTuple):
    record: PersonRecord
    activity: Activity


def get(
    replica: Replica,
    trail: AuditTrail,
    caller: Caller,
    collection: str,
    person_id: str,
    *,
    crops: bool,
) -> tuple[Listed, list[PhotoRecord], copies.Elsewhere]:
    """The person, their photos, and the other collections that hold the ID."""
    caller.require(Permission.READ_PEOPLE)
    if crops:
        caller.require(Permission.SEE_FACES)
    loaded = replica.collection(caller, collection)
    with replica.database.read() as session:
        person, stored = records.find_whole(session, loaded, person_id, crops=crops)
        (listed,) = with_activity(session, caller, loaded, [person])
        elsewhere = copies.elsewhere(session, replica, caller, loaded, person)
    if not caller.may(Permission.READ_EVENTS):  # A learnt photo has the time of a visit.
        stored = [photo for photo in stored if not photo.learnt]
    if crops:
        trail.note(caller, "show_crops", loaded.record.name, person.person_id, "OK")
    _note_last_seen(trail, caller, loaded, [listed], person.person_id)
    return listed, stored, elsewhere


def page(
    replica: Replica,
    trail: AuditTrail,
    caller: Caller,
    collection: str,
    page: Page,
    query: str,
    *,
    most_missed: bool,
    selection: Selection = EVERYONE,
) -> tuple[list[Listed], str]:
    caller.require(Permission.READ_PEOPLE)
    loaded = replica.collection(caller, collection)
    prefixes = search.words(checks.text(query, "query", limits.ID_CHARACTERS))
    if most_missed and (prefixes or selection != EVERYONE):
        raise invalid("A list is either searched and filtered, or ranked by misses, not both.")
    if most_missed:
        with replica.database.read() as session:
            found, token = _most_missed(session, loaded, page)
    else:
        now = datetime.now(UTC)
        following = _following(replica, loaded, prefixes, selection, page)
        selected = (pair for pair in following if selection.includes(pair[1], now))
        pairs, token = page.cut(selected, lambda pair: pair[0])
        found = [person for _, person in pairs]
    with replica.database.read() as session:
        present = [person for person in found if not person.is_due(session.now)]
        listed = with_activity(session, caller, loaded, present)
    _note_last_seen(trail, caller, loaded, listed, "")
    return listed, token


def _note_last_seen(
    trail: AuditTrail, caller: Caller, loaded: LoadedCollection, shown: list[Listed], about: str
) -> None:
    """The time of someone's last entry is one of their movements."""
    if any(each.activity.last_seen_time for each in shown):
        trail.note_reading(caller, "read_events", loaded.record.name, about, "last seen")


def _following(
    replica: Replica,
    loaded: LoadedCollection,
    prefixes: list[str],
    selection: Selection,
    page: Page,
) -> Iterator[tuple[str, PersonRecord]]:
    """Those after the page's start whom the selection may include, each with their sort key."""
    after, size = page.after, page.size + 1
    is_narrowed = selection.is_of_the_shut_out and not prefixes
    shut_out = sorted(loaded.directory.shut_out()) if is_narrowed else []
    while True:
        if prefixes:
            keys = search.search(replica, loaded, prefixes, after, size)
        else:
            start = bisect_right(shut_out, after)
            keys = shut_out[start : start + size]
        with replica.database.read() as session:
            if prefixes or is_narrowed:
                person_ids = [key.partition(" ")[2] for key in keys] if prefixes else keys
                found = people.get(session, loaded.record.id, person_ids)
            else:
                found = {
                    p.person_id: p for p in people.page(session, loaded.record.id, after, size)
                }
                keys = person_ids = list(found)
        yield from ((key, found[i]) for key, i in zip(keys, person_ids, strict=True) if i in found)
        if len(keys) < size:
            return
        after, size = keys[-1], limits.PAGE_SIZE


def with_activity(
    session: Session, caller: Caller, loaded: LoadedCollection, found: list[PersonRecord]
) -> list[Listed]:
    """Who may not read events learns only of misses, which call for a better photo."""
    seen = activity.of(session, loaded.record.id, [person.person_id for person in found])
    if not caller.may(Permission.READ_EVENTS):
        seen = {person_id: Activity(misses=each.misses) for person_id, each in seen.items()}
    return [Listed(person, seen.get(person.person_id, Activity())) for person in found]


def _most_missed(
    session: Session, loaded: LoadedCollection, page: Page
) -> tuple[list[PersonRecord], str]:
    if page.after and not (page.after.isdecimal() and len(page.after) < 10):
        raise Page.bad_token()
    skip = int(page.after or 0)
    following = activity.most_missed(session, loaded.record.id, skip, page.size + 1)
    person_ids, token = page.cut(following, lambda _: str(skip + page.size))
    return _in_order(session, loaded, person_ids), token


def _in_order(
    session: Session, loaded: LoadedCollection, person_ids: list[str]
) -> list[PersonRecord]:
    found = people.get(session, loaded.record.id, person_ids)
    return [found[person_id] for person_id in person_ids if person_id in found]
