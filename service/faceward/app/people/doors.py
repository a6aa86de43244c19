"""Where people can enter: the doors that admit a person, and the groups that are in use."""

from datetime import UTC, datetime
from typing import NamedTuple

from faceward.app.paging import Page
from faceward.entry import rule
from faceward.errors import Reason
from faceward.permissions import Caller, Mode, Permission
from faceward.replica.groups import Group
from faceward.replica.replica import Replica
from faceward_storage.people import PersonRecord


class Admission(NamedTuple):
    door: str
    refusal: Reason | None
    lacks_badge: bool


def admissions(
    replica: Replica, caller: Caller, collection: str, person: PersonRecord
) -> list[Admission]:
    """The entry rule's answer now, at each door that can use the person's collection."""
    caller.require(Permission.READ_PEOPLE)
    name, now = replica.collection(caller, collection).record.name, datetime.now(UTC)
    return [
        Admission(
            door.name,
            rule.refusal(person.rights, door, now),
            door.mode is Mode.BADGE_AND_FACE and not person.badges,
        )
        for _, door in sorted(replica.keys.doors.items())
        if door.may_use(name)
    ]


def groups(
    replica: Replica, caller: Caller, collection: str, page: Page
) -> tuple[list[Group], str]:
    caller.require(Permission.READ_PEOPLE)
    in_use = replica.collection(caller, collection).directory.groups
    return page.of(in_use.all(), lambda group: group.name.casefold())
