"""The master key, which lives in a file outside the database and wraps the data keys.

The file holds 32 bytes in Base64. During a rotation it holds two such lines, the new one first.
"""

import base64
import contextlib
import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select

from faceward_storage import tables
from faceward_storage.encryption.sealing import KEY_BYTES, Keyring, Sealer
from faceward_storage.errors import DamagedError, RefusedError
from faceward_storage.files import write_secret


def read(path: Path) -> list[bytes]:
    try:
        lines = path.read_text("utf-8-sig").split()
        keys = [base64.b64decode(line, validate=True) for line in lines]
    except OSError as error:
        raise RefusedError(
            f"The master key {path} cannot be read ({error.strerror}), so nothing was changed. "
            "Put the database's key there, or name its file in FACEWARD_MASTER_KEY_FILE."
        ) from None
    except ValueError:
        keys = []
    if not keys or any(len(key) != KEY_BYTES for key in keys):
        raise RefusedError(
            f"{path} is no master key: it must hold 32 bytes in Base64, as "
            "`faceward master-key create` or `openssl rand -base64 32` writes them."
        )
    return keys


def _write(path: Path, keys: Sequence[bytes]) -> None:
    write_secret(path, "".join(base64.b64encode(key).decode() + "\n" for key in keys))


def create(path: Path) -> None:
    if path.exists():
        raise RefusedError(f"{path} exists, and a master key is never overwritten.")
    _write(path, [os.urandom(KEY_BYTES)])


def unwrap(connection: Connection, path: Path) -> dict[str, bytes]:
    """The data keys by purpose."""
    wrapped = connection.execute(select(tables.data_keys)).all()
    for master in map(Sealer, read(path)):
        with contextlib.suppress(DamagedError):
            return {purpose: master.open(key, purpose) for purpose, key in wrapped}
    raise RefusedError(
        f"The master key in {path} is not this database's, so nothing was changed. "
        "Name the right file in FACEWARD_MASTER_KEY_FILE."
    )


def wrap(connection: Connection, path: Path, data_keys: Mapping[str, bytes]) -> None:
    master = Sealer(read(path)[0])
    connection.execute(delete(tables.data_keys))
    connection.execute(
        insert(tables.data_keys),
        [{"purpose": name, "wrapped": master.seal(key, name)} for name, key in data_keys.items()],
    )


def new_data_keys() -> dict[str, bytes]:
    return {purpose: os.urandom(KEY_BYTES) for purpose in Keyring.PURPOSES}


def begin_rotation(path: Path) -> Path:
    """Puts a new key in front of the old, so that the file opens the database throughout.

    Returns a copy of the old file, which earlier backups still need.
    """
    old = read(path)
    retired = path.with_name(f"{path.name}.retired-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}")
    _write(retired, old)
    _write(path, [os.urandom(KEY_BYTES), *old])
    return retired


def end_rotation(path: Path) -> None:
    _write(path, read(path)[:1])
