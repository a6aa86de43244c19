"""Creating, listing and revoking API keys."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from faceward import access, checks, limits
from faceward.access import SERVICE, Caller, Permission, Role
from faceward.app import audit
from faceward.app.paging import Page
from faceward.errors import FacewardError, Reason
from faceward.replica.replica import Replica
from faceward_storage import api_keys
from faceward_storage.api_keys import KeyRecord
from faceward_storage.database import Session, Write
from faceward_storage.files import write_secret

ADMIN_KEY_NAME = "admin"


def _working(session: Session) -> dict[str, KeyRecord]:
    return {key.name: key for key in api_keys.changed(session, 0) if key.revoke_time is None}


def _is_full_admin(key: KeyRecord) -> bool:
    return key.role == Role.ADMIN and not key.collections


def _add(
    write: Write, caller: Caller, name: str, role: Role, collections: Sequence[str] = ()
) -> tuple[KeyRecord, str]:
    secret = "fw_" + secrets.token_urlsafe(32)
    key = KeyRecord(access.digest(secret), name, role.value, list(collections), write.now)
    api_keys.add(write, key)
    audit.record(write, caller, "create_key", outcome=f"{name} ({role})")
    return key, secret


def _revoke(write: Write, caller: Caller, key: KeyRecord) -> KeyRecord:
    api_keys.revoke(write, key)
    audit.record(write, caller, "revoke_key", outcome=key.name)
    return replace(key, revoke_time=write.now)


def has_admin(session: Session) -> bool:
    return any(map(_is_full_admin, _working(session).values()))


def issue_admin_key(write: Write, file: Path) -> None:
    """Replaces the key named `admin`. The file comes first, so that no crash locks everyone out."""
    if old := _working(write).get(ADMIN_KEY_NAME):
        _revoke(write, SERVICE, old)
    write_secret(file, _add(write, SERVICE, ADMIN_KEY_NAME, Role.ADMIN)[1] + "\n")


def create(
    replica: Replica, caller: Caller, name: str, role: Role, collections: Sequence[str]
) -> tuple[KeyRecord, str]:
    caller.require(Permission.MANAGE_KEYS)
    checks.name(name, "key")
    checks.at_most(len(collections), limits.PAGE_SIZE, "collections for a key")
    scope = sorted({checks.name(each, "collection") for each in collections})
    with replica.write() as write:
        if name in _working(write):
            raise FacewardError(Reason.KEY_EXISTS, f"A working key is already named {name}.")
        return _add(write, caller, name, role, scope)


def page(replica: Replica, caller: Caller, page: Page) -> tuple[list[KeyRecord], str]:
    caller.require(Permission.MANAGE_KEYS)
    with replica.database.read() as session:
        keys = api_keys.changed(session, 0)
    return page.of(keys, lambda key: f"{key.name} {key.create_time:%Y%m%d%H%M%S%f}")


def revoke(replica: Replica, caller: Caller, name: str) -> KeyRecord:
    caller.require(Permission.MANAGE_KEYS)
    with replica.write() as write:
        others = _working(write)
        key = others.pop(checks.name(name, "key"), None)
        if key is None:
            raise FacewardError(Reason.KEY_NOT_FOUND, f"No working key is named {name}.")
        if not any(map(_is_full_admin, others.values())):
            message = f"{name} is the last admin key. Create another before you revoke it."
            raise FacewardError(Reason.LAST_ADMIN_KEY, message)
        return _revoke(write, caller, key)
