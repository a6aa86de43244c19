"""events and audit."""

from itertools import islice

from faceward.cli.options import (
    Args,
    Commands,
    client_of,
    command,
    moment,
    text,
)
from faceward.cli.output import plain, show_all
from faceward.settings import count


def register(commands: Commands) -> None:
    parser = command(commands, "audit", audit)
    parser.add_argument("--collection", default="", type=text, metavar="NAME")
    parser.add_argument("--person", default="", type=text)
    parser.add_argument("--since", type=moment, metavar="TIME")
    parser.add_argument("--limit", type=count, metavar="N", help="only the newest N")


def audit(args: Args) -> None:
    """Show the audit trail, newest first."""
    with client_of(args) as client:
        entries = client.audit(collection=args.collection, person_id=args.person, since=args.since)
        columns = ("time", "key", "action", "collection", "person_id", "outcome")
        show_all(args, map(plain, islice(entries, args.limit)), columns)
