"""The one entry rule. Doors, lists, syncs and the console all take their answer from here."""

from datetime import UTC, datetime

from faceward.entry.permissions import Caller
from faceward.errors import Reason
from faceward_storage.galleries.entry_rights import EntryRights

_ALWAYS = datetime.min.replace(tzinfo=UTC)


def refusal(rights: EntryRights | None, door: Caller | None, now: datetime) -> Reason | None:
    """Why a person may not enter, if they may not. No rights stand for someone who is not known.

    With no door, it gives only the reasons that hold at every door.
    """
    if rights is None:
        return Reason.PERSON_NOT_FOUND
    if rights.is_banned:
        return Reason.BANNED
    if rights.suspensions:
        return Reason.SUSPENDED
    terms = rights.terms
    if terms.end_time and now >= terms.end_time:
        return Reason.EXPIRED
    if terms.start_time and now < terms.start_time:
        return Reason.NOT_YET_VALID
    return _door_refusal(door, terms.groups, now) if door else None


def _door_refusal(door: Caller, groups: tuple[str, ...], now: datetime) -> Reason | None:
    if door.is_closed:
        return Reason.DOOR_CLOSED
    if door.groups and _folded(door.groups).isdisjoint(_folded(groups)):
        return Reason.NOT_IN_GROUP
    if door.hours and not door.hours.cover(_folded(groups), now):
        return Reason.OUTSIDE_HOURS
    return None


def refusal_of_everyone(door: Caller, now: datetime) -> Reason | None:
    """Why the door admits nobody at this time, if it does not."""
    named = door.hours.groups if door.hours else ()
    return _door_refusal(door, (*door.groups, *named), now)


def shut_out_from(rights: EntryRights) -> datetime | None:
    """From when no door admits them until someone changes their rights, if that time comes."""
    return _ALWAYS if rights.is_banned or rights.suspensions else rights.terms.end_time


def is_shut_out(rights: EntryRights, now: datetime) -> bool:
    return (start := shut_out_from(rights)) is not None and start <= now


def _folded(groups: tuple[str, ...]) -> set[str]:
    return {group.casefold() for group in groups}
