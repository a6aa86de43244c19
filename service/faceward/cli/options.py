"""What commands share: their common flags, argument types, and the client that they call with."""

import argparse
import contextlib
from collections.abc import Callable
from dataclasses import fields
from datetime import datetime
from typing import Any, TypeAlias

from faceward.client import Client
from faceward.settings import Settings, switch

Args: TypeAlias = argparse.Namespace
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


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


def _given(args: Args) -> dict[str, Any]:
    return {setting.name: getattr(args, setting.name, None) for setting in fields(Settings)}


def settings_of(args: Args) -> Settings:
    return Settings.load(**_given(args))


def client_of(args: Args) -> Client:
    return Client(collection=getattr(args, "collection", None) or "", **_given(args))


def text(value: str) -> str:
    """Refuses an argument whose bytes are not text, which no message could carry."""
    value.encode()
    return value


def numbers(value: str) -> list[float]:
    return [float(each) for each in value.split(",")]


def share(value: str) -> float:
    """0.001 or 0.1%."""
    return float(value.removesuffix("%")) / 100 if value.endswith("%") else float(value)


def moment(value: str) -> datetime:
    with contextlib.suppress(ValueError, OverflowError):
        return datetime.fromisoformat(value).astimezone()
    raise argparse.ArgumentTypeError(
        f"{value!r} is not a time like 2030-01-31 or 2030-01-31T17:00Z"
    )
