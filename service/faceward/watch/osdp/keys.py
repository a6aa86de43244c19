"""The key of the secure channel, which is either given or set by the controller."""

import contextlib
import os
import tempfile
from pathlib import Path

from faceward.errors import FacewardError, Reason
from faceward.watch.credentials import secret

_VARIABLE = "FACEWARD_OSDP_KEY"
_KEY_BYTES = 16
_PUBLIC_KEYS = (bytes(_KEY_BYTES), bytes(range(0x30, 0x40)))  # The second is the standard's SCBK-D.


def given_key(file: Path | None) -> bytes:
    if (text := secret(file, _VARIABLE)) is None:
        raise FacewardError(
            Reason.INVALID_SETTING,
            f"OSDP's secure channel needs the key that the controller has. Put it in {_VARIABLE}, "
            "or in a file named by --osdp-key-file. `--osdp-secure pair` lets the controller set "
            "one instead.",
        )
    with contextlib.suppress(ValueError):
        if len(key := bytes.fromhex(text)) == _KEY_BYTES and key not in _PUBLIC_KEYS:
            return key
    raise FacewardError(
        Reason.INVALID_SETTING,
        f"{file or _VARIABLE} must hold 32 hexadecimal digits, and not zeros or OSDP's default "
        "key, which everybody knows. This makes a key: openssl rand -hex 16",
    )


def store_key(file: Path, key: bytes) -> None:
    """Whole or not at all, and readable by this user alone."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as new:
        print(key.hex(), file=new, flush=True)
        os.fsync(new.fileno())
    Path(new.name).replace(file)
