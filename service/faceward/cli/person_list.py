"""person list, the erasure of what it lists, and a person as a row."""

from datetime import datetime
from itertools import islice
from typing import Any

from faceward.cli.options import Args, Commands, client_of, command, text
from faceward.cli.output import NOT_ALL, plain, show_all, tell
from faceward.client import Client
from faceward.client.people import CAUSES, STATUSES
from faceward.errors import invalid
from faceward.v1 import people_pb2

_COLUMNS = ("person_id", "name", "status", "groups", "photo_count", "expire_time", "last_seen_time")
_MISSED_COLUMNS = ("person_id", "name", "recent_misses", "recent_matches", "last_seen_time")
_CAUSE_COLUMNS = ("person_id", "name", "status", "suspensions", "expire_time", "purge_time")
_FILTERS = ("status", "cause", "leavers", "without_consent")


def register(person: Commands) -> None:
    parser = command(person, "list", list_people, collection=True)
    order, add = parser.add_mutually_exclusive_group(), parser.add_argument
    order.add_argument("--search", default="", type=text, metavar="WORDS", help="of an ID or name")
    order.add_argument("--missed", action="store_true", help="rank by recent near misses")
    add("--status", type=str.lower, choices=STATUSES)
    add("--cause", type=cause, choices=CAUSES, help="why they are shut out")
    add("--leavers", action="store_true", help="those who have left or withdrawn their consent")
    add("--without-consent", action="store_true")
    add("--limit", type=count, metavar="N", help="at most this many people")
    add("--erase", action="store_true", help="erase those listed; admins only")
    add("--dry-run", action="store_true", help="with --erase, only show who would go")


def count(value: str) -> int:
    if not value.isdecimal():
        raise ValueError(value)
    return int(value)


def cause(value: str) -> str:
    word = value.lower().replace("-", "_")
    return "consent_withdrawn" if word == "withdrawn" else word


def list_people(args: Args) -> int:
    """List a collection's people, or erase those whom a filter lists.

    --erase leaves the banned, unless --status asks for them, and anyone who has changed meanwhile.
    It then exits with 3.
    """
    if args.dry_run and not args.erase:
        raise invalid("--dry-run needs --erase.")
    wanted = {name: getattr(args, name) for name in _FILTERS if getattr(args, name)}
    with client_of(args) as client:
        found = client.list_people(args.search, most_missed=args.missed, **wanted)
        people = islice(found, args.limit)
        if args.erase:
            return _erase(args, client, list(people), wanted)
        columns = _MISSED_COLUMNS if args.missed else _CAUSE_COLUMNS if wanted else _COLUMNS
        show_all(args, (person_row(args, person) for person in people), columns)
    return 0


def _erase(
    args: Args, client: Client, people: list[people_pb2.Person], wanted: dict[str, Any]
) -> int:
    ids = [person.person_id for person in people]
    deleted = client.delete_people(ids, dry_run=args.dry_run, **wanted)
    chosen = set(deleted.person_ids)
    column = "would_be_erased" if args.dry_run else "erased"
    rows = (person_row(args, each) | {column: each.person_id in chosen} for each in people)
    show_all(args, rows, (*_CAUSE_COLUMNS[:-1], column))
    share = f"{len(chosen):,} of the {len(ids):,} listed"
    tell(f"Dry run: {share} would be erased." if args.dry_run else f"Erased {share}.")
    for each in deleted.copies:
        tell(f"{each.person_id} stays in {', '.join(each.collections)}.")
    if deleted.copies:
        tell("`person delete ID --everywhere` erases someone's copies too.")
    if len(chosen) < len(ids):
        tell("The others are banned, or have changed since they were listed.")
        return NOT_ALL
    return 0


def person_row(args: Args, person: people_pb2.Person) -> dict[str, Any]:
    """JSON has times in UTC, and people get local time."""
    row = plain(person)
    if not args.json:
        for name in row:
            if name.endswith("_time") and row[name]:
                row[name] = _local(datetime.fromisoformat(row[name]))
        for photo in row["photos"]:
            photo["learnt"] = "learnt" if photo["learnt"] else "enrolled"
        row["doors"] = [{"door": f"{door.door}: {_admission(door)}"} for door in person.doors]
    return row


def _admission(door: people_pb2.Admission) -> str:
    if not door.admits:
        return f"no, {door.reason}"
    return "yes, but they have no badge to show" if door.lacks_badge else "yes"


def _local(time: datetime) -> str:
    try:
        return f"{time.astimezone():%Y-%m-%d %H:%M}"
    except (OverflowError, ValueError):  # the last hours of the year 9999
        return time.isoformat()
