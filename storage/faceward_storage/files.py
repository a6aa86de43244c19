"""Private files that appear whole or not at all."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Yields an empty file of mode 0600 that durably becomes `path` if the block succeeds."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        yield draft
        _sync(draft, os.O_RDWR)  # Windows syncs only what is open for writing.
        draft.replace(path)
    if sys.platform != "win32":  # which cannot open a folder
        _sync(path.parent, os.O_RDONLY)


def write_secret(path: Path, text: str) -> None:
    with drafted(path) as draft:
        draft.write_text(text)
