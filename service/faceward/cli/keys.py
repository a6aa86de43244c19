"""key create, list, update, rotate, revoke, reinstate and recover."""

import argparse
from datetime import UTC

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

_COLUMNS = ("name", "role", "collections", "groups", "liveness", "create_time", "revoke_time")


def register(commands: Commands) -> None:
    key = group(commands, "key", "Create, change, rotate and revoke API keys.")
    parser = command(key, "create", create)
    parser.add_argument(
        "name", type=text, metavar="NAME", help="shown in events, the audit trail and metrics"
    )
    parser.add_argument("--role", choices=("door", "enroller", "officer", "admin"), default="door")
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

    parser = command(key, "update", update)
    parser.add_argument("name", type=text, metavar="NAME")
    _add_door_settings(parser, updating=True)

    parser = command(key, "rotate", rotate)
    parser.add_argument("name", type=text, metavar="NAME")
    parser.add_argument(
        "--overlap",
        type=duration,
        metavar="DURATION",
        help="how long the old secret still works, such as 30m or 7d; 0 if it leaked. Default: 1d",
    )
    command(key, "revoke", revoke).add_argument("name", type=text, metavar="NAME")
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


def create(args: Args) -> None:
    """Create an API key, for a door unless another role is named, and print its secret once."""
    with client_of(args) as client:
        created = client.create_key(
            args.name, args.role, args.collections, liveness=args.liveness, groups=args.groups or ()
        )
    show(args, {**plain(created.key), "secret": created.secret}, created.secret)
    tell(f"Created the {args.role} key {args.name}. Its secret cannot be shown again.")


def list_keys(args: Args) -> None:
    """List the API keys, revoked ones included."""
    with client_of(args) as client:
        show_all(args, map(plain, client.list_keys()), _COLUMNS)


def update(args: Args) -> None:
    """Change a door key's liveness check or groups."""
    if args.liveness is None and args.groups is None:
        raise invalid("There is nothing to change. Give --liveness, --group or --no-groups.")
    with client_of(args) as client:
        show(args, plain(client.update_key(args.name, liveness=args.liveness, groups=args.groups)))


def rotate(args: Args) -> None:
    """Give a key a new secret, and print it once. Its name, settings and history stay."""
    with client_of(args) as client:
        is_own = client.get_own_key().name == args.name
        rotated = client.rotate_key(args.name, args.overlap)
    show(args, {**plain(rotated.key), "secret": rotated.secret}, rotated.secret)
    end = rotated.key.overlap_end_time.ToDatetime(UTC).astimezone()
    tell(f"The old secret of {args.name} stops working at {end:%Y-%m-%d %H:%M:%S %Z}.")
    if is_own:
        tell("This command used that key. Put the new secret in admin.key or FACEWARD_API_KEY.")


def revoke(args: Args) -> None:
    """Revoke an API key at once."""
    with client_of(args) as client:
        show(args, plain(client.revoke_key(args.name)), f"{args.name} is revoked.")


def reinstate(args: Args) -> None:
    """After a restore, let door keys work again with the secrets that they had in the backup.

    A key that was revoked after the backup was made would work again too. Revoke it first, or
    name only the others.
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
