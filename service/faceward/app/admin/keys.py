"""Creating, changing, rotating, revoking and reinstating API keys."""

import secrets
from collections.abc import Sequence
from dataclasses import astuple, replace
from datetime import datetime, timedelta
from pathlib import Path

from faceward import limits
from faceward.app import audit, etags
from faceward.app.admin.door_settings import UNCHANGED, DoorSettings, described
from faceward.app.paging import Page
from faceward.entry import permissions
from faceward.entry.permissions import SERVICE, Caller, Permission, Role
from faceward.errors import FacewardError, Reason, invalid
from faceward.replica.replica import Replica
from faceward.text import checks
from faceward_storage.callers import api_keys
from faceward_storage.callers.api_keys import KeyRecord
from faceward_storage.database import Session, Write
from faceward_storage.files import write_secret

ADMIN_KEY_NAME = "admin"
DEFAULT_OVERLAP = timedelta(days=1)
LONGEST_OVERLAP = timedelta(days=90)


def has_admin(session: Session) -> bool:
    return any(map(_is_full_admin, _working(session).values()))


def issue_admin_key(write: Write, file: Path) -> None:
    """Replaces the key named `admin`. The file comes first, so that no crash locks everyone out."""
    if old := _working(write).get(ADMIN_KEY_NAME):
        _revoke(write, SERVICE, old)
    secret = _new_secret()
    _add(
        write,
        SERVICE,
        KeyRecord(permissions.digest(secret), ADMIN_KEY_NAME, "admin", [], write.now),
    )
    write_secret(file, secret + "\n")


def create(
    replica: Replica,
    caller: Caller,
    name: str,
    role: Role,
    collections: Sequence[str],
    settings: DoorSettings = UNCHANGED,
) -> tuple[KeyRecord, str]:
    """The key and its secret."""
    caller.require(Permission.MANAGE_KEYS)
    checks.name(name, "key")
    checks.at_most(len(collections), limits.PAGE_SIZE, "collections for a key")
    scope = sorted({checks.name(each, "collection") for each in collections})
    secret = _new_secret()
    with replica.write() as write:
        if name in _working(write):
            raise FacewardError(Reason.KEY_EXISTS, f"A working key is already named {name}.")
        key = KeyRecord(permissions.digest(secret), name, role.value, scope, write.now)
        key = settings.applied_to(key)
        _add(write, caller, key)
    return key, secret


def etag(key: KeyRecord) -> str:
    return etags.etag_of(astuple(key))


def own(replica: Replica, caller: Caller) -> KeyRecord:
    caller.require(Permission.DESCRIBE)
    if key := replica.keys.records.get(caller.name):
        return key
    raise FacewardError(Reason.UNAUTHENTICATED, "The API key was revoked during the call.")


def page(replica: Replica, caller: Caller, page: Page) -> tuple[list[KeyRecord], str]:
    caller.require(Permission.MANAGE_KEYS)
    with replica.database.read() as session:
        keys = api_keys.changed(session, 0)
    return page.of(keys, lambda key: f"{key.name} {key.create_time:%Y%m%d%H%M%S%f}")


def update(
    replica: Replica, caller: Caller, name: str, settings: DoorSettings, expected: str = ""
) -> KeyRecord:
    """One that changes nothing succeeds with any etag, as a repeat after a lost reply must."""
    caller.require(Permission.MANAGE_KEYS)
    with replica.write() as write:
        old = _find(write, name)
        if (key := settings.applied_to(old)) != old:
            require_etag(old, expected)
            api_keys.replace(write, old, key)
            audit.record(write, caller, "update_key", outcome=described(key))
    return key


def rotate(
    replica: Replica, caller: Caller, name: str, overlap: timedelta | None, expected: str = ""
) -> tuple[KeyRecord, str]:
    """The key and its new secret. The secret that this replaces works until the overlap ends.

    Older secrets keep their own ends, since one of them may be the one that is at the door.
    """
    caller.require(Permission.MANAGE_KEYS)
    overlap = DEFAULT_OVERLAP if overlap is None else overlap
    if not timedelta() <= overlap <= LONGEST_OVERLAP:
        raise invalid(f"An overlap lasts from 0 seconds to {LONGEST_OVERLAP.days} days.")
    secret = _new_secret()
    with replica.write() as write:
        old = _find(write, name)
        require_etag(old, expected)
        old_secrets = _overlapping(old, write.now, overlap) if overlap else {}
        key = replace(old, digest=permissions.digest(secret), old_secrets=old_secrets)
        api_keys.replace(write, old, key)
        audit.record(write, caller, "rotate_key", outcome=f"{name} (overlap {overlap})")
    return key, secret


def revoke(replica: Replica, caller: Caller, name: str, expected: str = "") -> KeyRecord:
    """Safe to repeat. A door key that a restore revoked can then never be reinstated."""
    caller.require(Permission.MANAGE_KEYS)
    with replica.write() as write:
        key = _working(write).get(name) or _reinstatable(write).get(name)
        if key is None:
            return _last_revoked(write, name)
        require_etag(key, expected)
        if not any(_is_full_admin(each) for each in _working(write).values() if each != key):
            message = f"{name} is the last admin key. Create another before you revoke it."
            raise FacewardError(Reason.LAST_ADMIN_KEY, message)
        return _revoke(write, caller, key)


def reinstate(replica: Replica, caller: Caller, names: Sequence[str]) -> list[KeyRecord]:
    """Lets these door keys work again, or with no names all that the last restore revoked."""
    caller.require(Permission.MANAGE_KEYS)
    with replica.write() as write:
        revoked = _reinstatable(write)
        if not names:
            last_restore = api_keys.last_restore_time(write)
            names = [name for name, key in revoked.items() if key.revoke_time == last_restore]
        reinstated = []
        for name in sorted(set(names)):
            if checks.name(name, "key") not in revoked:
                message = f"{name} is not a door key that a restore revoked."
                raise FacewardError(Reason.KEY_NOT_FOUND, message)
            key = replace(revoked[name], revoke_time=None, revoked_by_restore=False)
            api_keys.replace(write, revoked[name], key)
            audit.record(write, caller, "reinstate_key", outcome=name)
            reinstated.append(key)
    return reinstated


def can_be_reinstated(key: KeyRecord) -> bool:
    """Other keys can read or change people, so one that may have leaked must not come back."""
    return key.revoked_by_restore and key.role == Role.DOOR


def require_etag(key: KeyRecord, expected: str) -> None:
    etags.require(expected, etag(key), f"the key {key.name}")


def _overlapping(key: KeyRecord, now: datetime, overlap: timedelta) -> dict[str, float]:
    """The key's old secrets that still work, and its present one."""
    working = {digest: end for digest, end in key.old_secrets.items() if end > now.timestamp()}
    if len(working) >= limits.OLD_SECRETS:
        message = (
            f"{key.name} has {len(working)} old secrets that still work, which is the limit. "
            "Wait until one has ended, or end them all with an overlap of 0."
        )
        raise FacewardError(Reason.LIMIT_EXCEEDED, message)
    return working | {key.digest: (now + overlap).timestamp()}


def _last_revoked(session: Session, name: str) -> KeyRecord:
    checks.name(name, "key")
    if named := [key for key in api_keys.changed(session, 0) if key.name == name]:
        return max(named, key=lambda key: key.create_time)
    raise FacewardError(Reason.KEY_NOT_FOUND, f"No key is named {name}.")


def _working(session: Session) -> dict[str, KeyRecord]:
    return {key.name: key for key in api_keys.changed(session, 0) if key.revoke_time is None}


def _reinstatable(session: Session) -> dict[str, KeyRecord]:
    return {key.name: key for key in api_keys.changed(session, 0) if can_be_reinstated(key)}


def _find(session: Session, name: str) -> KeyRecord:
    if key := _working(session).get(checks.name(name, "key")):
        return key
    raise FacewardError(Reason.KEY_NOT_FOUND, f"No working key is named {name}.")


def _is_full_admin(key: KeyRecord) -> bool:
    return key.role == Role.ADMIN and not key.collections


def _new_secret() -> str:
    return "fw_" + secrets.token_urlsafe(32)


def _add(write: Write, caller: Caller, key: KeyRecord) -> None:
    api_keys.add(write, key)
    audit.record(write, caller, "create_key", outcome=described(key))


def _revoke(write: Write, caller: Caller, key: KeyRecord) -> KeyRecord:
    revoked = replace(key, revoke_time=write.now, revoked_by_restore=False)
    api_keys.replace(write, key, revoked)
    audit.record(write, caller, "revoke_key", outcome=key.name)
    return revoked
