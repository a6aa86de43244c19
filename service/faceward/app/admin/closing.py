"""Closing doors and opening them again."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from faceward.app import audit
from faceward.app.admin.keys import require_etag
from faceward.entry.permissions import Caller, Permission, Role, denied
from faceward.errors import FacewardError, Reason, invalid
from faceward.replica.replica import Replica
from faceward.text import checks
from faceward_storage.callers import api_keys
from faceward_storage.callers.api_keys import KeyRecord


class Choice(NamedTuple):
    names: Sequence[str] = ()
    all: bool = False
    etags: Sequence[str] = ()  # none, or one for each name


def doors_of(replica: Replica, caller: Caller) -> dict[str, KeyRecord]:
    """The working door keys that can use a collection of the caller's, by name."""
    return {
        name: key
        for name, key in sorted(replica.keys.records.items())
        if key.role == Role.DOOR
        and (not key.collections or any(map(caller.may_use, key.collections)))
    }


def may_close(caller: Caller, door: KeyRecord) -> bool:
    """Closing or opening a door affects the people of every collection that it can use."""
    is_within = bool(door.collections) and all(map(caller.may_use, door.collections))
    return is_within or not caller.collections


def set_closed(
    replica: Replica, caller: Caller, choice: Choice, *, closed: bool
) -> tuple[list[KeyRecord], list[str]]:
    """The doors as they are now, and the names of those among `all` that the caller may not set.

    Closing a closed door renews its etag, so that a page from before cannot open it.
    """
    caller.require(Permission.CLOSE_DOORS)
    if bool(choice.names) == choice.all:
        raise invalid("Either name the doors, or ask for all of them.")
    if choice.etags and len(choice.etags) != len(choice.names):
        raise invalid("Give one etag for each door that is named, or none.")
    expected = dict(zip_longest(choice.names, choice.etags, fillvalue=""))
    with replica.write() as write:
        doors, done, skipped = doors_of(replica, caller), [], []
        for name in doors if choice.all else expected:
            if (old := doors.get(checks.name(name, "key"))) is None:
                raise FacewardError(Reason.KEY_NOT_FOUND, f"No working door key is named {name}.")
            if not may_close(caller, old):
                if not choice.all:
                    raise denied(f"{name} also serves collections that {caller.name} may not use.")
                skipped.append(name)
                continue
            key = replace(old, close_time=write.now if closed else None)
            if key != old:
                require_etag(old, expected.get(name, ""))
                api_keys.replace(write, old, key)
                audit.record(write, caller, "close_door" if closed else "open_door", outcome=name)
            done.append(key)
    return done, skipped
