"""Finding the file that a manifest names, though the manifest was written on another system."""

import contextlib
import functools
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from faceward.errors import FacewardError, Reason


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _names_in(folder: Path) -> dict[str, list[Path]]:
    names: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        names.setdefault(_folded(path.name), []).append(path)
    return names


class Locator:
    """An exact name goes first. Then letter case and Unicode form count for nothing."""

    def __init__(self, base: Path) -> None:
        self._base = base
        self._names_in = functools.cache(_names_in)

    def find(self, written: str) -> Path:
        try:
            found = self._find(written)
        except OSError as error:
            message = f"{written} cannot be read: {error.strerror}."
            raise FacewardError(Reason.UNREADABLE_FILE, message) from None
        if found is None:
            raise FacewardError(
                Reason.UNREADABLE_FILE,
                f"There is no file {written}. Paths start from {self._base.absolute()}, unless "
                "--photos names another folder.",
            )
        return found

    def _find(self, written: str) -> Path | None:
        # From Python 3.14, `exists` would hide a cause such as a folder that may not be read.
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, ValueError):
            (exact := self._base / written).stat()
            return exact
        path = PureWindowsPath(written)  # which splits at both kinds of slash
        if not path.drive:
            root = Path(os.sep) if path.root else self._base
            return self._walk(root, path.parts[bool(path.root) :])
        # Another machine's drive or share: the longest end of its folder that is here stands in.
        folders = path.parent.parts[1:]
        ends = (self._walk(self._base, folders[start:]) for start in range(len(folders)))
        return self._walk(next(filter(None, ends), self._base), [path.name])

    def _walk(self, path: Path, names: Sequence[str]) -> Path | None:
        for name in names:
            exact = path / name
            alike = [exact] if exact.exists() else self._names_in(path).get(_folded(name))
            if not alike:
                return None
            if len(alike) > 1:
                message = f"{name} could be {alike[0]} or {alike[1]}. Write its exact name."
                raise FacewardError(Reason.UNREADABLE_FILE, message)
            (path,) = alike
        return path
