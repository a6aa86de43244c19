"""key create, list, own, update, rotate, revoke, reinstate and recover."""

import argparse
from collections.abc import Iterable
from datetime import UTC
from typing import Any

from faceward.cli.options import (
    Args,
    Commands,
    add_groups,
    client_of,
    command,
    duration,
    group,
    on_or_off,
    settings_of,
    text,
)
from faceward.cli.output import plain, show, show_all, tell
from faceward.errors import invalid
from faceward.v1.admin_pb2 import Key

_COLUMNS = ("name", "role", "collections", "groups", "liveness", "create_time", "revoke_time")
_DOOR_SETTINGS = ("liveness", "groups", "hours", "holidays", "time_zone", "mode")


def register(commands: Commands) -> None:
    key = group(commands, "key", "Create, change, rotate and revoke API keys.")
    parser = command(key, "create", create)
    parser.add_argument(
        "name", type=text, metavar="NAME", help="shown in events, the audit trail and metrics"
    )
    parser.add_argument(
        "--role", choices=("door", "enroller", "officer", "admin", "archiver"), default="door"
    )
    parser.add_argument(
        "--collection",
        dest="collections",
        action="append",
        default=[],
        type=text,
        metavar="NAME",
        help="limit it to this collection; may be repeated",
    )
    _add_door_settings(parser, updating=False)
    command(key, "list", list_keys)
    command(key, "own", own)

    parser = command(key, "update", update)
    parser.add_argument("name", type=text, metavar="NAME")
    _add_door_settings(parser, updating=True)
    _add_etag(parser)

    parser = command(key, "rotate", rotate)
    parser.add_argument("name", type=text, metavar="NAME")
    parser.add_argument(
        "--overlap",
        type=duration,
        metavar="DURATION",
        help="how long the old secret works, such as 30m or 7d; 0 ends all old ones. Default: 1d",
    )
    _add_etag(parser)
    parser = command(key, "revoke", revoke)
    parser.add_argument("name", type=text, metavar="NAME")
    _add_etag(parser)
    parser = command(key, "reinstate", reinstate)
    parser.add_argument("names", nargs="*", type=text, metavar="NAME", help="Default: all of them")
    command(key, "recover", recover, settings="store")


def _add_door_settings(parser: argparse.ArgumentParser, *, updating: bool) -> None:
    parser.add_argument(
        "--liveness",
        type=on_or_off,
        metavar="on|off",
        help="whether the door refuses photos and screens; a new key does",
    )
    add_groups(parser, "admit only this group's members", "admit everyone" if updating else "")
    for flag, name, metavar, about in (
        (
            "--hours",
            "hours",
            "'GROUP=Mon-Fri 07:00-19:00'",
            "when a group may enter; without GROUP=, anyone",
        ),
        ("--holiday", "holidays", "DATE", "a date on which only hours for Hol count"),
    ):
        add = parser.add_mutually_exclusive_group().add_argument
        about += (
            "; may be repeated, and replaces the stored ones" if updating else "; may be repeated"
        )
        add(flag, dest=name, action="append", type=text, metavar=metavar, help=about)
        if updating:
            add(f"--no-{name}", dest=name, action="store_const", const=[], help="remove them all")
    parser.add_argument(
        "--time-zone",
        type=text,
        metavar="ZONE",
        help="of the hours, such as Europe/Berlin. A door without one gets this machine's",
    )
    parser.add_argument(
        "--mode",
        choices=("face", "badge-and-face"),
        help="a badge-and-face key can only verify; a new key has face",
    )


def _add_etag(parser: argparse.ArgumentParser) -> None:
    about = "refuse if the key has changed since `key list --json` gave this etag"
    parser.add_argument("--etag", default="", type=text, help=about)


def _door_settings(args: Args) -> dict[str, Any]:
    given = {name: getattr(args, name) for name in _DOOR_SETTINGS}
    return {name: value for name, value in given.items() if value is not None}


def _local_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        zone = get_localzone_name()
    except (LookupError, ValueError):
        zone = ""
    if not zone:
        raise invalid("This machine does not name its time zone. Give --time-zone.")
    tell(f"The hours are in this machine's time zone, {zone}. --time-zone sets another.")
    return zone


def tell_of_empty_groups(door: str, groups: Iterable[str]) -> None:
    for name in groups:
        tell(f"Nobody is in the group {name!r} of {door}. `faceward group list` has the groups.")


def _row(key: Key) -> dict[str, Any]:
    tell_of_empty_groups(key.name, key.empty_groups)
    return plain(key)


def create(args: Args) -> None:
    """Create an API key, for a door unless another role is named, and print its secret once."""
    settings = _door_settings(args)
    if args.hours and args.time_zone is None:
        settings["time_zone"] = _local_zone()
    with client_of(args) as client:
        created = client.create_key(args.name, args.role, args.collections, **settings)
    show(args, {**_row(created.key), "secret": created.secret}, created.secret)
    tell(f"Created the {args.role} key {args.name}. Its secret cannot be shown again.")


def list_keys(args: Args) -> None:
    """List the API keys, revoked ones included."""
    with client_of(args) as client:
        show_all(args, map(plain, client.list_keys()), _COLUMNS)


def own(args: Args) -> None:
    """Show the key that the commands call with, and what it may do."""
    with client_of(args) as client:
        show(args, plain(client.get_own_key()))


def update(args: Args) -> None:
    """Change a door key's liveness check, groups, hours or mode."""
    if not (settings := _door_settings(args)):
        raise invalid("There is nothing to change. Give a setting, such as --group or --hours.")
    if args.hours == []:
        settings.setdefault("holidays", [])
    etag = args.etag
    with client_of(args) as client:
        if args.hours and args.time_zone is None:
            working = {k.name: k for k in client.list_keys() if not k.HasField("revoke_time")}
            if (key := working.get(args.name)) and not key.time_zone:
                settings["time_zone"], etag = _local_zone(), etag or key.etag
        show(args, _row(client.update_key(args.name, etag=etag, **settings)))


def rotate(args: Args) -> None:
    """Give a key a new secret, and print it once. Its name, settings and history stay."""
    with client_of(args) as client:
        is_own = client.get_own_key().name == args.name
        rotated = client.rotate_key(args.name, args.overlap, etag=args.etag)
    show(args, {**plain(rotated.key), "secret": rotated.secret}, rotated.secret)
    ends = [
        f"{end.ToDatetime(UTC).astimezone():%F %T %Z}" for end in rotated.key.old_secret_end_times
    ]
    if ends:
        tell(f"The old secret of {args.name} stops working at {ends.pop()}.")
    else:
        tell(f"No old secret of {args.name} works any longer.")
    for end in reversed(ends):
        tell(f"An earlier secret still works until {end}.")
    if is_own:
        tell("This command used that key. Put the new secret in admin.key or FACEWARD_API_KEY.")


def revoke(args: Args) -> None:
    """Revoke an API key at once."""
    with client_of(args) as client:
        key = client.revoke_key(args.name, etag=args.etag)
    show(args, plain(key), f"{args.name} is revoked.")


def reinstate(args: Args) -> None:
    """After a restore, let door keys work again with the secrets that they had in the backup.

    A secret that was revoked or rotated away after the backup was made would work again too.
    Revoke its key first, or name only the others.
    """
    with client_of(args) as client:
        keys = client.reinstate_keys(args.names)
    if keys:
        show_all(args, map(plain, keys), _COLUMNS)
    else:
        tell("No door key is waiting to be reinstated.")


def recover(args: Args) -> None:
    """Replace a lost admin key. It needs the database and the master key, not a server."""
    from faceward.app.admin.store import recover_admin_key

    file = recover_admin_key(settings_of(args))
    show(args, {"file": file}, f"A new key named admin is in {file}; the old one is revoked.")
