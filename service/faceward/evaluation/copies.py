"""Drops a person's copies of a file: one enrolled and one at the door is a match for free."""

import hashlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path

from faceward.client.values import read_photo
from faceward.errors import FacewardError


def file_digest(path: Path) -> Hashable:
    """Equal for copies of a file. A file that cannot be read is left for its reader to report."""
    try:
        return hashlib.sha256(read_photo(path)).digest()
    except FacewardError:
        return path


def without_copies(
    files: Mapping[str, Sequence[Path]], digest: Callable[[Path], Hashable] = file_digest
) -> dict[str, list[Path]]:
    """Each person's files in their order. A person with none is left out."""
    people = {}
    for person_id, paths in files.items():
        first: dict[Hashable, Path] = {}
        for path in paths:
            first.setdefault(digest(path), path)
        if first:
            people[person_id] = list(first.values())
    return people
