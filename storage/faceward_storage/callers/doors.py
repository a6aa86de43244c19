"""Each door key's liveness calibration, which all replicas read and write."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import bindparam, delete, select
from sqlalchemy.dialects import postgresql, sqlite

from faceward_storage import tables
from faceward_storage.database import Session
from faceward_storage.errors import DamagedError

_table = tables.door_calibrations
_SEALED_FOR = "doors"
_VERSIONS = select(_table.c.key, _table.c.version)
_GET = select(_table).where(_table.c.key.in_(bindparam("keys", expanding=True)))


@dataclass(frozen=True, slots=True)
class CalibrationRecord:
    version: int  # random, so that none comes back after a reset or a restore
    update_time: datetime
    state: bytes | None  # None if it fails its integrity check


def versions(session: Session) -> dict[str, int]:
    return {row.key: row.version for row in session.connection.execute(_VERSIONS)}


def get(session: Session, keys: Collection[str]) -> dict[str, CalibrationRecord]:
    sealer, found = session.keyring.sealer(_SEALED_FOR), {}
    for row in session.connection.execute(_GET, {"keys": list(keys)}):
        try:
            state = sealer.open(row.sealed_state, row.key)
        except DamagedError:
            state = None
        found[row.key] = CalibrationRecord(row.version, row.update_time, state)
    return found


def put(
    session: Session, key: str, state: bytes, over: CalibrationRecord | None
) -> CalibrationRecord | None:
    """Stores the state, unless another replica has written since `over` was read."""
    record = CalibrationRecord(secrets.randbits(63), session.now, state)
    values = {
        "version": record.version,
        "update_time": record.update_time,
        "sealed_state": session.keyring.sealer(_SEALED_FOR).seal(state, key),
    }
    if over:
        changing = _table.update().filter_by(key=key, version=over.version)
        stored = session.connection.execute(changing.returning(_table.c.key), values)
    else:
        dialect = postgresql if session.connection.dialect.name == "postgresql" else sqlite
        adding = dialect.insert(_table).on_conflict_do_nothing()
        stored = session.connection.execute(adding.returning(_table.c.key), values | {"key": key})
    return record if stored.first() else None


def forget(session: Session, key: str) -> None:
    session.connection.execute(delete(_table).filter_by(key=key))
