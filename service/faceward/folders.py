"""Finding pictures, and the people they belong to, in folders as users keep them."""

import os
import unicodedata
from pathlib import Path

from faceward.errors import FacewardError, Reason

_SYSTEM_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}
# Known by what they are not: a picture with a wrong extension, or none, is still a picture.
_OTHER_SUFFIXES = {
    *(".aae", ".csv", ".db", ".doc", ".docx", ".htm", ".html", ".ini", ".json", ".jsonl", ".log"),
    *(".md", ".mov", ".mp4", ".tsv", ".txt", ".xls", ".xlsx", ".xml", ".xmp", ".zip"),
}


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            entries = sorted(found, key=lambda entry: entry.name)
    except OSError as error:
        message = f"{folder} cannot be read: {error.strerror}."
        raise FacewardError(Reason.UNREADABLE_FILE, message) from None
    return [
        entry
        for entry in entries
        if not entry.name.startswith((".", "~$"))
        and entry.name.lower() not in _SYSTEM_NAMES
        and (entry.is_dir() or Path(entry.name).suffix.lower() not in _OTHER_SUFFIXES)
    ]


def pictures_in(folder: Path) -> list[Path]:
    """At any depth, by name, without the files that systems and offices leave about."""
    pictures = []
    for entry in _entries(folder):
        if entry.is_dir(follow_symlinks=False):
            pictures += pictures_in(Path(entry))
        elif not entry.is_dir():
            pictures.append(Path(entry))
    return pictures


def people_in(folder: Path) -> dict[str, list[Path]]:
    """Each subfolder is a person, named by it. With no subfolders, each file is, by its stem."""
    entries = _entries(folder)
    subfolders = [entry for entry in entries if entry.is_dir()]
    people: dict[str, list[Path]] = {}
    for entry in subfolders or entries:
        path = Path(entry)
        name, pictures = (path.name, pictures_in(path)) if subfolders else (path.stem, [path])
        people.setdefault(unicodedata.normalize("NFC", name).strip(), []).extend(pictures)
    return people
