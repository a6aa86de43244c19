"""Reading one person, or a page of them."""

from typing import NamedTuple

from faceward import checks, limits
from faceward.app.audit import AuditTrail
from faceward.app.paging import Page
from faceward.app.people import copies, records, search
from faceward.errors import invalid
from faceward.permissions import Caller, Permission
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward_storage import activity, people
from faceward_storage.activity import Activity
from faceward_storage.database import Session
from faceward_storage.people import PersonRecord
from faceward_storage.photos import PhotoRecord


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
        (listed,) = with_activity(session, loaded, [person])
        elsewhere = copies.elsewhere(session, replica, caller, loaded, person)
    if crops:
        trail.note(caller, "show_crops", loaded.record.name, person.person_id, "OK")
    return listed, stored, elsewhere


def page(
    replica: Replica, caller: Caller, collection: str, page: Page, query: str, *, most_missed: bool
) -> tuple[list[Listed], str]:
    caller.require(Permission.READ_PEOPLE)
    loaded = replica.collection(caller, collection)
    prefixes = search.words(checks.text(query, "query", limits.ID_CHARACTERS))
    if prefixes and most_missed:
        raise invalid("A list is either searched or ranked by misses, not both.")
    if prefixes:
        entries = search.search(replica, loaded, prefixes, page.after, page.size + 1)
    with replica.database.read() as session:
        if prefixes:
            entries, token = page.cut(entries, str)
            found = _in_order(session, loaded, [entry.partition(" ")[2] for entry in entries])
        elif most_missed:
            found, token = _most_missed(session, loaded, page)
        else:
            following = people.page(session, loaded.record.id, page.after, page.size + 1)
            found, token = page.cut(following, lambda person: person.person_id)
        present = [person for person in found if not person.is_due(session.now)]
        return with_activity(session, loaded, present), token


def with_activity(
    session: Session, loaded: LoadedCollection, found: list[PersonRecord]
) -> list[Listed]:
    seen = activity.of(session, loaded.record.id, [person.person_id for person in found])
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
