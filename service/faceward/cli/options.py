"""What commands share: their common flags, argument types, and the client that they call with."""

import argparse
import contextlib
import re
from collections.abc import Callable
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import Any, TypeAlias

from faceward.batch.dates import read_time
from faceward.client import Client
from faceward.errors import FacewardError
from faceward.settings import Settings, switch

Args: TypeAlias = argparse.Namespace
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_AMOUNT = r"(\d+(?:\.\d+)?)([a-z]+)"
_UNITS = {
    spelling: timedelta(**{f"{unit}s": 1})
    for unit in ("second", "minute", "hour", "day", "week")
    for spelling in (unit[0], unit[:3], unit, f"{unit}s")
}


def group(commands: Commands, name: str, about: str) -> Commands:
    parser = commands.add_parser(name, help=about, description=about)
    return parser.add_subparsers(title="commands", metavar="COMMAND", required=True)


def command(
    commands: Commands,
    name: str,
    run: Callable[[Args], int | None],
    *,
    settings: str = "client",
    collection: bool = False,
    reports: bool = True,
) -> argparse.ArgumentParser:
    """Adds a command whose help is the docstring of `run`, with the flags of these `settings`."""
    about = run.__doc__ or ""
    parser = commands.add_parser(name, help=about.partition("\n")[0], description=about)
    parser.set_defaults(run=run)
    # So that `--since -2h` is a value and not a flag, as it is from Python 3.14 on.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    if reports:
        parser.add_argument("--json", action="store_true", help="print JSON Lines")
    if collection:
        parser.add_argument("--collection", default="", type=text, metavar="NAME")
    flags = parser.add_argument_group("settings, which FACEWARD_* variables can also give")
    for setting in fields(Settings):
        if settings in setting.metadata["users"]:
            add_setting(flags, setting.name)
    return parser


def add_setting(parser: "argparse._ActionsContainer", name: str) -> None:
    setting = Settings.__dataclass_fields__[name]
    about = setting.metadata["about"]
    flag = "--" + name.replace("_", "-")
    if setting.metadata["parse"] is switch:
        parser.add_argument(flag, action="store_const", const=True, help=about)
    else:
        default = f" Default: {setting.default}" if setting.default else ""
        parser.add_argument(
            flag, metavar=setting.metadata["parse"].__name__.upper(), help=about + default
        )


def add_groups(parser: argparse.ArgumentParser, about: str, about_none: str = "") -> None:
    """--group, and --no-groups if that has a help text. `groups` is None if neither is given."""
    add = parser.add_mutually_exclusive_group().add_argument
    about += "; may be repeated"
    add("--group", dest="groups", action="append", type=text, metavar="GROUP", help=about)
    if about_none:
        add("--no-groups", dest="groups", action="store_const", const=[], help=about_none)


def _given(args: Args) -> dict[str, Any]:
    return {setting.name: getattr(args, setting.name, None) for setting in fields(Settings)}


def settings_of(args: Args) -> Settings:
    return Settings.load(**_given(args))


def client_of(args: Args, **options: Any) -> Client:
    return Client(collection=getattr(args, "collection", None) or "", **_given(args), **options)


def text(value: str) -> str:
    """Refuses an argument whose bytes are not text, which no message could carry."""
    value.encode()
    return value


def numbers(value: str) -> list[float]:
    return [float(each) for each in value.split(",")]


def share(value: str) -> float:
    """0.001 or 0.1%."""
    return float(value.removesuffix("%")) / 100 if value.endswith("%") else float(value)


def on_or_off(value: str) -> bool:
    if value.lower() not in ("on", "off"):
        raise argparse.ArgumentTypeError(f"{value!r} is neither on nor off")
    return value.lower() == "on"


def duration(value: str) -> timedelta:
    """90s, 30m, 8h, 7d, 2w, 1h30m, or a number of seconds."""
    written = f"{value}s" if value.isdecimal() else value.lower().replace(" ", "")
    if re.fullmatch(f"(?:{_AMOUNT})+", written):
        with contextlib.suppress(OverflowError, KeyError):
            parts = re.findall(_AMOUNT, written)
            return sum((float(number) * _UNITS[unit] for number, unit in parts), timedelta())
    raise argparse.ArgumentTypeError(f"{value!r} is not a duration like 90s, 30m, 8h or 7d")


def moment(value: str) -> datetime:
    """A time. A day alone, such as `today` or 2030-01-31, is its start."""
    return _time(value, day_end=False)


def deadline(value: str) -> datetime:
    """A time. A day alone, such as `today` or 2030-01-31, is its end."""
    return _time(value, day_end=True)


def _time(value: str, *, day_end: bool) -> datetime:
    now, written = datetime.now(UTC), value.strip().lower()
    if written == "now":
        return now
    if written.startswith(("+", "-")) or written.endswith(" ago"):
        if written[1:].isdecimal():
            raise argparse.ArgumentTypeError(f"{value!r} needs a unit, as in {value}h or {value}d")
        offset = duration(written.lstrip("+-").removesuffix(" ago"))
        try:
            return now + offset if written.startswith("+") else now - offset
        except OverflowError:
            raise argparse.ArgumentTypeError(f"{value!r} is too far from now") from None
    if re.match(r"\d\d?:", written):
        written = f"today {written}"
    for word, days in _DAYS.items():
        written = written.replace(word, str(now.astimezone().date() + timedelta(days)))
    try:
        return read_time(written.upper(), None, "time", day_end=day_end)
    except FacewardError:
        raise argparse.ArgumentTypeError(
            f"{value!r} is not a time like today, yesterday, 09:02, +8h, -2h, 2030-01-31 or "
            "2030-01-31T17:00Z"
        ) from None
