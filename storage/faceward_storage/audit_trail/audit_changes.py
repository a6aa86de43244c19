"""The audit trail's changes: each write's entries, with its sealed effects on the last of them.

A change is stored under the write lock and names the one before it. So changes are in commit order
on both databases, and a reader can tell a gap, or a history that a restore has forked.
"""

import base64
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, bindparam, select, update

from faceward_storage import tables
from faceward_storage.audit_trail import audit, effects
from faceward_storage.audit_trail.audit import AuditRecord, Change, StoredEntry
from faceward_storage.audit_trail.effects import Effects
from faceward_storage.encryption.sealing import Keyring
from faceward_storage.errors import DamagedError

_table = tables.audit
_SEALED_FOR = "audit changes"
_HAS_CHANGE = _table.c.change.is_not(None)
_KEYS = select(tables.api_keys).where(tables.api_keys.c.revision == bindparam("number"))
_LATEST = select(tables.head.c.last_change)
_SET_LATEST = update(tables.head).values(last_change=bindparam("change"))
# A write's entries all bear its time.
_CLAIM = (
    update(_table)
    .where(_table.c.time == bindparam("now"))
    .where(_table.c.decision.is_(None), _table.c.revision.is_(None))
    .values(revision=bindparam("number"))
    .returning(_table.c.id)
)
_ATTACH = update(_table).where(_table.c.id == bindparam("entry"))


def site(keyring: Keyring) -> str:
    """Names the site. It outlasts a restore and a new master key."""
    return keyring.fingerprint("", b"site")[:16]


def revision_of(change_id: str) -> int:
    """Zero for text that is no change's ID."""
    number = change_id.partition("-")[0]
    return int(number) if number.isascii() and number.isdecimal() and len(number) < 19 else 0


def latest(connection: Connection) -> str:
    return str(connection.scalar(_LATEST))


def skip_past(connection: Connection, change_id: str) -> None:
    """Numbers the next write after that change, so that the numbers keep the order of causes."""
    number, head = revision_of(change_id), tables.head
    connection.execute(update(head).where(head.c.revision < number).values(revision=number))


def store(
    connection: Connection, keyring: Keyring, now: datetime, number: int, token: str, done: Effects
) -> None:
    """Ends a write. One with neither entry nor effect, such as a fit, is left out."""
    done.keys = [row._asdict() for row in connection.execute(_KEYS, {"number": number})]
    claim = {"now": now, "number": number}
    if not (entries := connection.scalars(_CLAIM, claim).all()):
        if not done.stated():
            return
        audit.add(connection, [AuditRecord(now, "", "write")])
        entries = connection.scalars(_CLAIM, claim).all()
    change_id, previous_id = f"{number}-{token}", latest(connection)
    sealed = keyring.sealer(_SEALED_FOR).seal(effects.pack(done), f"{change_id} {previous_id}")
    change = Change(site(keyring), change_id, previous_id, base64.b64encode(sealed).decode())
    connection.execute(_ATTACH, {"entry": max(entries), "change": " ".join(change)})
    connection.execute(_SET_LATEST, {"change": change_id})


def effects_of(keyring: Keyring, change: Change) -> Effects:
    """Raises DamagedError if any part of the change was altered."""
    try:
        sealed = base64.b64decode(change.effects)
    except ValueError:
        raise DamagedError from None
    label = f"{change.change_id} {change.previous_id}"
    return effects.unpack(keyring.sealer(_SEALED_FOR).open(sealed, label))


def after(connection: Connection, change_id: str, size: int) -> list[StoredEntry]:
    """About so many entries, of whole changes, oldest first.

    They begin with the oldest that is kept, if this history does not hold that change.
    """
    start = revision_of(change_id)
    own = audit.read(connection, audit.STORED.filter_by(revision=start).where(_HAS_CHANGE))
    if not any(each.change and each.change.change_id == change_id for each in own):
        start = 0
    later = _table.c.revision > start
    revisions = select(_table.c.revision).where(later).order_by(_table.c.revision).limit(size)
    if not (numbers := connection.scalars(revisions).all()):
        return []
    whole = audit.STORED.where(later, _table.c.revision <= numbers[-1])
    return audit.read(connection, whole.order_by(_table.c.revision, _table.c.id))


def kept_ids(connection: Connection) -> Sequence[str]:
    """Of the changes that the trail still holds."""
    stored = select(_table.c.change).where(_table.c.revision > 0, _HAS_CHANGE)
    rows = connection.scalars(stored, execution_options={"yield_per": 500})
    return [change.change_id for text in rows if (change := audit.change_in(text))]
