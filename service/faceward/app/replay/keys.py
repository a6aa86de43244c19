"""Replaying what became of the API keys.

A restore revokes them all. This decides which can be reinstated, and with what secret and settings.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from faceward.app import audit
from faceward.app.replay.history import Branch
from faceward.app.replay.report import Done, Left, Report, Todo
from faceward.entry.permissions import SERVICE
from faceward_storage.callers import api_keys
from faceward_storage.callers.api_keys import KeyRecord
from faceward_storage.database import Write


def apply(write: Write, branches: Sequence[Branch], report: Report) -> None:
    last_states: dict[str, list[tuple[KeyRecord, bool]]] = defaultdict(list)
    for branch in branches:
        keys = (_key(row) for step in branch.steps for row in step.effects.keys)
        for key in {(key.name, key.create_time): key for key in keys}.values():
            last_states[key.name].append((key, branch.continues_backup))
    stored = api_keys.changed(write, 0)
    for key in stored:
        if key.name in last_states and not _is_revoked_for_good(key):
            _follow(write, key, last_states[key.name], report)
    held = {(key.name, key.create_time) for key in stored}
    for name, states in last_states.items():
        if any((name, key.create_time) not in held and not key.revoke_time for key, _ in states):
            report.todo.append(Todo(Left.KEY_CREATED, key=name))


def _follow(
    write: Write, key: KeyRecord, states: Sequence[tuple[KeyRecord, bool]], report: Report
) -> None:
    # A name is given out again only once its key is revoked.
    is_revoked = any(
        _is_revoked_for_good(each) if each.create_time == key.create_time else is_certain
        for each, is_certain in states
    )
    own = [(each, is_certain) for each, is_certain in states if each.create_time == key.create_time]
    if not is_revoked and all(each == key for each, _ in own):
        return
    last = own[-1][0] if own else key
    if not is_revoked and all(each == last and is_certain for each, is_certain in own):
        api_keys.replace(write, key, last)
        audit.record(write, SERVICE, "update_key", outcome=key.name)
        report.done[Done.KEYS_CHANGED] += 1
        return
    api_keys.replace(write, key, replace(key, revoke_time=write.now, revoked_by_restore=False))
    audit.record(write, SERVICE, "revoke_key", outcome=key.name)
    report.done[Done.KEYS_REVOKED] += 1
    if not is_revoked:
        report.todo.append(Todo(Left.KEY_UNCERTAIN, key=key.name))


def _is_revoked_for_good(key: KeyRecord) -> bool:
    return key.revoke_time is not None and not key.revoked_by_restore


def _key(row: dict[str, Any]) -> KeyRecord:
    values: dict[str, Any] = {
        name: datetime.fromisoformat(value) if value and name.endswith("_time") else value
        for name, value in row.items()
        if name != "revision"
    }
    return KeyRecord(**values)
