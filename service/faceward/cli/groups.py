"""group list."""

from faceward.cli.options import Args, Commands, client_of, command, group
from faceward.cli.output import plain, show_all


def register(commands: Commands) -> None:
    groups = group(commands, "group", "See the groups that people are in.")
    command(groups, "list", list_groups, collection=True)


def list_groups(args: Args) -> None:
    """List the groups that a collection's people are in."""
    with client_of(args) as client:
        show_all(args, map(plain, client.list_groups()), ("name", "people"))
