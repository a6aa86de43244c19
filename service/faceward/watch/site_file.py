"""Reads the TOML file that describes a site's doors."""

import contextlib
import difflib
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, fields
from pathlib import Path
from typing import Any

from faceward.errors import FacewardError, Reason
from faceward.settings import Settings, read_file
from faceward.text import checks
from faceward.watch.door_settings import DoorSettings
from faceward.watch.sources import is_file

_DOOR = {each.name: each for each in fields(DoorSettings) if each.metadata}
_PROCESS = {
    each.name: each
    for each in fields(Settings)
    if each.name in ("models", "metrics", "threads", "cpu")
    or ("client" in each.metadata["users"] and each.name != "api_key")
}
_NEVER_SHARED = ("source", "api_key_file")
_MOST_BYTES = 100_000


@dataclass(frozen=True, slots=True)
class Site:
    settings: dict[str, Any]  # of the process, by their names in `Settings`
    doors: list[DoorSettings]


def read_site(file: Path, flags: Mapping[str, Any]) -> Site:
    """A door's own table goes before the flags, and those go before the top of the file."""
    reader = _Reader(file)
    tables = reader.document.pop("doors", None)
    if not tables or not isinstance(tables, dict):
        where: tuple[str, ...] = () if tables is None else ("doors",)
        raise reader.mistake(
            where, "each door needs a table such as [doors.front], named as its key"
        )
    shared = {name: each for name, each in _DOOR.items() if name not in _NEVER_SHARED}
    top = reader.values((), reader.document, _PROCESS | shared)
    top |= {name: value for name, value in flags.items() if value is not None}
    doors = []
    for name, table in tables.items():
        where = ("doors", name)
        if not isinstance(table, dict):
            raise reader.mistake(where, "this belongs in a door's table, such as [doors.front]")
        try:
            checks.name(name, "key")
        except FacewardError as error:
            raise reader.mistake(where, f"a door is named as its key. {error}") from None
        own = reader.values(where, table, _DOOR)
        for needed in _NEVER_SHARED if len(tables) > 1 else ("source",):
            if needed not in own:
                raise reader.mistake(where, f"the door {name} has no {needed}")
        doors.append(DoorSettings.of(top | own | {"name": name}))
    return Site({name: value for name, value in top.items() if name in _PROCESS}, doors)


class _Reader:
    """Its messages quote no value, since a URL may hold a password."""

    def __init__(self, file: Path) -> None:
        self._file = file
        if len(content := read_file(file)) > _MOST_BYTES:
            raise self.mistake((), f"a site file has at most {_MOST_BYTES:,} bytes")
        try:
            self._text = content.decode("utf-8-sig")
            self.document = tomllib.loads(self._text)
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise self.mistake((), f"line {line} is not UTF-8. Save the file as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            raise self.mistake((), f"{error}. {_about_syntax(error, self._text)}") from None

    def values(
        self, where: tuple[str, ...], table: dict[str, Any], known: dict[str, Field[Any]]
    ) -> dict[str, Any]:
        values = {}
        for key, value in table.items():
            name = key.lower().replace("-", "_")
            if name not in known:
                raise self.mistake((*where, key), _about_unknown(name, known))
            if name in values:
                raise self.mistake((*where, key), f"{name} is set twice")
            try:
                values[name] = self._parsed(known[name], value)
            except (ValueError, FacewardError) as error:
                raise self.mistake((*where, key), f"{key}: {error}") from None
        return values

    def _parsed(self, setting: Field[Any], value: object) -> object:
        """By the flag's own rule. A path counts from the site file's folder."""
        if isinstance(value, dict):
            raise ValueError("write a value, not a table")
        items = value if isinstance(value, list) else [value]
        text = ",".join(
            str(each).lower() if isinstance(each, bool) else str(each) for each in items
        )
        parsed = setting.metadata["parse"](text)
        if setting.name == "source" and is_file(parsed):
            return str(self._file.parent / parsed)
        if isinstance(parsed, Path):
            parsed = self._file.parent / parsed
            if setting.name not in ("home", "models"):
                try:
                    parsed.read_bytes()
                except OSError as error:  # The secret itself may stand in place of its file's name.
                    raise ValueError(f"its file cannot be read: {error.strerror}") from None
        return parsed

    def mistake(self, keys: tuple[str, ...], message: str) -> FacewardError:
        place = f"{self._file}, line {self._line_of(keys)}" if keys else self._file
        return FacewardError(Reason.INVALID_SETTING, f"{place}: {message.removesuffix('.')}.")

    def _line_of(self, keys: tuple[str, ...]) -> int:
        """The parser keeps no positions, so this finds the longest start that lacks the key."""
        lines, before = self._text.split("\n"), 0
        for count in range(1, len(lines) + 1):
            with contextlib.suppress(tomllib.TOMLDecodeError):
                found: Any = tomllib.loads("\n".join(lines[:count]) + "\n")
                for key in keys:
                    found = found.get(key) if isinstance(found, dict) else None
                if found is not None:
                    break
                before = count
        return before + 1


def _about_syntax(error: tomllib.TOMLDecodeError, text: str) -> str:
    """A word processor's quotes and spaces look like the right ones."""
    if place := re.search(r"line (\d+), column (\d+)", str(error)):
        character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not character.isascii():
            return f"The character there is a {unicodedata.name(character, 'symbol').lower()}"
    return 'A line is [doors.NAME], or a setting such as source = "rtsp://camera.local/1"'


def _about_unknown(name: str, known: Iterable[str]) -> str:
    if f"{name}_file" in _DOOR:
        return f"{name} is a secret. Keep it in a file of its own, and name that as {name}_file"
    if name in _PROCESS:
        return f"{name} holds for all doors, so it belongs above the first table"
    if name in _DOOR:
        return f"each door has its own {name}, so it belongs in a table such as [doors.front]"
    close = difflib.get_close_matches(name, [*known, "doors"], 1)
    return f"there is no setting {name!r}" + "".join(f". The nearest is {each}" for each in close)
