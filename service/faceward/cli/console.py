"""console."""

from datetime import UTC

from faceward.cli.options import Args, Commands, client_of, command
from faceward.cli.output import plain, show, tell


def register(commands: Commands) -> None:
    command(commands, "console", console)


def console(args: Args) -> None:
    """Print a link that signs a browser in to the console, once, with this command's key."""
    with client_of(args) as client:
        link = client.create_sign_in_link()
    if not args.json:
        until = link.expire_time.ToDatetime(UTC).astimezone()
        tell(f"Open this link in a browser. It works once, until {until:%H:%M}.")
    show(args, plain(link), link.url)
