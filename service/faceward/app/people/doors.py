"""Where people can enter: the doors that admit a person, and the groups that are in use."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from faceward.app.paging import Page
from faceward.entry import rule
from faceward.entry.permissions import Caller, Mode, Permission
from faceward.errors import Reason
from faceward.replica.collection import LoadedCollection
from faceward.replica.groups import Group
from faceward.replica.replica import Replica
from faceward.scoring.values import Probe
from faceward.text import checks
from faceward_storage.galleries.entry_rights import EntryRights, Terms
from faceward_storage.galleries.people import PersonRecord


class Admission(NamedTuple):
    door: str
    refusal: Reason | None
    lacks_badge: bool


def admissions(
    replica: Replica, caller: Caller, collection: str, person: PersonRecord
) -> tuple[list[Admission], str]:
    """The answer now at each door that can use the person's collection, and whose ban holds them.

    That is the ID of someone else who is banned, if doors take this person's face for theirs.
    """
    doors, loaded = _doors(replica, caller, collection), replica.collection(caller, collection)
    found = _admissions(doors, person.rights, bool(person.badges))
    if banned_as := _banned_as(loaded, person.person_id):
        found = [each._replace(refusal=Reason.BANNED) for each in found]
    return found, banned_as


def _banned_as(loaded: LoadedCollection, person_id: str) -> str:
    """Tries each of their enrolled photos as a door would."""
    gallery, banned = loaded.gallery, loaded.directory.banned
    if gallery is None or not banned or person_id in banned:
        return ""
    template = gallery.template(person_id)
    for vector in template.enrolled if template else ():
        scores = gallery.verify(person_id, Probe(vector)).scores
        if scores and scores.candidate in banned:
            return scores.candidate
    return ""


def preview(
    replica: Replica, caller: Caller, collection: str, groups: Sequence[str], *, has_badge: bool
) -> tuple[list[Admission], list[str]]:
    """The same for a newcomer in these groups, and the groups that those doors name."""
    doors = _doors(replica, caller, collection)
    rights = EntryRights(by_hand=Terms(groups=tuple(checks.groups(groups))))
    named = {group for door in doors for group in door.groups}
    named |= {group for door in doors if door.hours for group in door.hours.groups}
    return _admissions(doors, rights, has_badge), sorted(named)


def _doors(replica: Replica, caller: Caller, collection: str) -> list[Caller]:
    caller.require(Permission.READ_PEOPLE)
    name = replica.collection(caller, collection).record.name
    return [door for _, door in sorted(replica.keys.doors.items()) if door.may_use(name)]


def _admissions(doors: list[Caller], rights: EntryRights, has_badge: bool) -> list[Admission]:
    now = datetime.now(UTC)
    return [
        Admission(
            door.name,
            rule.refusal(rights, door, now),
            door.mode is Mode.BADGE_AND_FACE and not has_badge,
        )
        for door in doors
    ]


def groups(
    replica: Replica, caller: Caller, collection: str, page: Page
) -> tuple[list[Group], str]:
    caller.require(Permission.READ_PEOPLE)
    in_use = replica.collection(caller, collection).directory.groups
    return page.of(in_use.all(), lambda group: group.name.casefold())
