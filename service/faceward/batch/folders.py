"""Finding pictures, and the people they belong to, in folders as users keep them."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from faceward.errors import FacewardError, Reason, invalid

_SYSTEM_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}
_SYSTEM_NAMES |= {"$recycle.bin", "system volume information", "lost+found", "readme", "license"}
# Known by what they are not: a picture with a wrong extension, or none, is still a picture.
_OTHER_SUFFIXES = {
    *(".aae", ".csv", ".db", ".doc", ".docx", ".htm", ".html", ".ini", ".json", ".jsonl", ".log"),
    *(".md", ".mov", ".mp4", ".tsv", ".txt", ".xls", ".xlsx", ".xml", ".xmp", ".zip"),
    *(".bak", ".gz", ".lnk", ".ods", ".tar", ".tmp", ".yaml", ".yml"),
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


@dataclass(frozen=True, slots=True)
class Find:
    """A picture and its person, or else a file or folder that is of no use, and why."""

    person_id: str
    path: Path
    refusal: FacewardError | None = None


def survey(folder: Path) -> list[Find]:
    """Each subfolder is a person, named by it. If none holds a picture, each file is, by its stem.

    Whatever fits neither layout is found too, with a refusal.
    """
    entries = _entries(folder)
    files = [Path(entry) for entry in entries if not entry.is_dir()]
    finds = [find for entry in entries if entry.is_dir() for find in _of_person(Path(entry))]
    people = {find.person_id for find in finds if not find.refusal}
    if not people:
        return [_named(file.stem, file) for file in files] + finds
    if len(files) > len(people):
        # Or a folder named `old` beside the badge photos would become a person.
        raise invalid(
            f"{folder} holds {len(files):,} pictures, such as {files[0].name}, and also folders of "
            f"pictures, such as {min(people)}, so it is unclear whether the files or the folders "
            "are the people. Move one kind out.",
        )
    message = "The picture lies beside the people's folders. Move it into its person's folder."
    return finds + [Find("", f, invalid(message)) for f in files]


def _of_person(folder: Path) -> Iterator[Find]:
    try:
        pictures = pictures_in(folder)
        if not pictures:
            raise invalid("The folder holds no pictures.")
    except FacewardError as refusal:
        yield _named(folder.name, folder, refusal)
    else:
        yield from (_named(folder.name, picture) for picture in pictures)


def _named(name: str, path: Path, refusal: FacewardError | None = None) -> Find:
    try:
        name.encode()
    except UnicodeEncodeError:
        message = "The name is not UTF-8, so it cannot be a person's ID. Rename it."
        return Find("", path, invalid(message))
    return Find(unicodedata.normalize("NFC", name).strip(), path, refusal)


def people_in(folder: Path) -> dict[str, list[Path]]:
    """The pictures that `survey` can give to a person, by ID."""
    people: dict[str, list[Path]] = {}
    for find in survey(folder):
        if not find.refusal:
            people.setdefault(find.person_id, []).append(find.path)
    return people
