"""audit."""

import contextlib
from itertools import chain, islice
from pathlib import Path

from faceward.app.replay.audit_file import AuditFile
from faceward.cli.options import Args, Commands, client_of, command, moment, text
from faceward.cli.output import NOT_ALL, plain, print_json, show, show_all, tell
from faceward.client import Client
from faceward.errors import invalid
from faceward.settings import count

_COLUMNS = ("time", "key", "action", "collection", "person_id", "outcome")


def register(commands: Commands) -> None:
    parser = command(commands, "audit", audit)
    parser.add_argument("--collection", default="", type=text, metavar="NAME")
    parser.add_argument("--person", default="", type=text)
    parser.add_argument("--since", type=moment, metavar="TIME")
    parser.add_argument("--limit", type=count, metavar="N", help="only the newest N")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="append the changes that this file lacks"
    )
    parser.add_argument(
        "--follow", action="store_true", help="all changes, oldest first, and on as they happen"
    )


def audit(args: Args) -> int | None:
    """Show the audit trail, newest first, or follow its changes for `restore --replay`."""
    is_filtered = args.collection or args.person or args.since or args.limit
    if is_filtered and (args.out or args.follow):
        raise invalid("--out and --follow take no filter, since a replay needs every change.")
    with client_of(args) as client:
        if args.out:
            return _append(args, client)
        if args.follow:
            for entry in chain.from_iterable(client.audit_changes(follow=True)):
                print_json(plain(entry))
        else:
            found = client.audit(
                collection=args.collection, person_id=args.person, since=args.since
            )
            show_all(args, map(plain, islice(found, args.limit)), _COLUMNS)
    return None


def _append(args: Args, client: Client) -> int:
    added = gaps = 0
    with contextlib.closing(AuditFile(args.out)) as file:
        for page in chain(client.audit_changes(file.last_id, follow=args.follow), [[]]):
            added += file.append([plain(entry) for entry in page])
            for time in file.gaps[gaps:]:
                tell(f"The server no longer has the changes just before {time}. Take a new backup.")
            gaps = len(file.gaps)
    row = {"file": args.out, "changes": added, "gaps": gaps}
    show(args, row, f"Appended {added:,} changes to {args.out}.")
    return NOT_ALL if gaps else 0
