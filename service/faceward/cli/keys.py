"""key create, list, revoke and recover."""

from faceward.cli.options import (
    Args,
    Commands,
    client_of,
    command,
    group,
    settings_of,
    text,
)
from faceward.cli.output import plain, show, show_all, tell


def register(commands: Commands) -> None:
    key = group(commands, "key", "Create, list and revoke API keys.")
    parser = command(key, "create", create)
    parser.add_argument(
        "name", type=text, metavar="NAME", help="shown in the audit trail and metrics"
    )
    parser.add_argument("--role", choices=("door", "enroller", "admin"), default="door")
    parser.add_argument(
        "--collection",
        dest="collections",
        action="append",
        default=[],
        type=text,
        metavar="NAME",
        help="limit it to this collection; may be repeated",
    )
    command(key, "list", list_keys)
    command(key, "revoke", revoke).add_argument("name", type=text, metavar="NAME")
    command(key, "recover", recover, settings="store")


def create(args: Args) -> None:
    """Create an API key, for a door unless another role is named, and print its secret once."""
    with client_of(args) as client:
        created = client.create_key(args.name, args.role, args.collections)
    show(args, {**plain(created.key), "secret": created.secret}, created.secret)
    tell(f"Created the {args.role} key {args.name}. Its secret cannot be shown again.")


def list_keys(args: Args) -> None:
    """List the API keys, revoked ones included."""
    with client_of(args) as client:
        columns = ("name", "role", "collections", "create_time", "revoke_time")
        show_all(args, map(plain, client.list_keys()), columns)


def revoke(args: Args) -> None:
    """Revoke an API key at once."""
    with client_of(args) as client:
        show(args, plain(client.revoke_key(args.name)), f"{args.name} is revoked.")


def recover(args: Args) -> None:
    """Replace a lost admin key. It needs the database and the master key, not a server."""
    from faceward.app.admin.store import recover_admin_key

    file = recover_admin_key(settings_of(args))
    show(args, {"file": file}, f"A new key named admin is in {file}; the old one is revoked.")
