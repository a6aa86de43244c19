"""events and event."""

import contextlib
import re
import sys
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from faceward.cli.options import Args, Commands, client_of, command, deadline, group, moment, text
from faceward.cli.output import plain, printable, show, show_all, tell
from faceward.cli.publishing import add_publisher_flags, open_publishers
from faceward.client import Client, Decision, event_csv
from faceward.errors import invalid
from faceward.settings import count
from faceward.v1.events_pb2 import METHOD_BADGE_AND_FACE, Event
from faceward_storage.files import drafted

_COLUMNS = ("time", "door", "decision", "reason", "person_id", "candidate", "name", "event_id")
_FILTERS = ("collection", "door", "name", "decision", "refused", "reason", "since", "until")
_FOLLOWED_WIDTHS = (19, 12, 9, 14, 12, 12, 20, 0)
_SHOWN_BY_DEFAULT = 100


def register(commands: Commands) -> None:
    parser = command(commands, "events", events)
    parser.add_argument("--collection", default="", type=text, metavar="NAME")
    parser.add_argument("--door", default="", type=text, metavar="KEY", help="a key's name")
    parser.add_argument("--person", default="", type=text, metavar="ID", help="match or candidate")
    parser.add_argument("--name", default="", type=text, metavar="WORDS", help="of an ID or name")
    parser.add_argument("--refused", action="store_true", help="refusals, with attacks")
    parser.add_argument("--decision", type=str.upper, choices=list(map(str, Decision)), default="")
    parser.add_argument("--reason", default="", type=str.upper, help="such as NOT_LIVE or BANNED")
    parser.add_argument("--since", type=moment, metavar="TIME", help="such as today, 09:00 or -2h")
    parser.add_argument("--until", type=until, metavar="TIME", help="a day or minute is included")
    parser.add_argument("--limit", type=count, metavar="N", help="stop after N events")
    parser.add_argument("--csv", action="store_true", help="print CSV")
    parser.add_argument("--follow", action="store_true", help="print events as they happen")
    parser.add_argument(
        "--cursor", default="", type=text, metavar="EVENT", help="follow from after this event ID"
    )
    add_publisher_flags(parser)

    event = group(commands, "event", "Look at the faces that events keep, and review misses.")
    parser = command(event, "show", show_event)
    parser.add_argument("event_id", type=text, metavar="EVENT")
    parser.add_argument("--out", type=Path, metavar="FILE.png", help="save its face")
    parser = command(event, "tries", tries, collection=True)
    parser.add_argument("event_id", type=text, nargs="?", default="", metavar="EVENT")
    for name, run in {"confirm": confirm, "dismiss": dismiss}.items():
        command(event, name, run).add_argument("event_id", type=text, metavar="EVENT")


def until(value: str) -> datetime:
    """09:02 lasts to the end of that minute, as a day lasts to its end."""
    is_minute = re.search(r"(^|[\sT])\d\d?:\d\d$", value.strip())
    return deadline(value) + timedelta(minutes=bool(is_minute))


def _row(event: Event, args: Args) -> dict[str, Any]:
    """Programs get the time in UTC, and people local time."""
    row = {name: None if value == "" else value for name, value in plain(event).items()}
    if not args.json:
        local = event.time.ToDatetime(UTC).astimezone()
        row["time"] = f"{local:%F %T}"
        if event.only_claimed:
            by = "badge" if event.method == METHOD_BADGE_AND_FACE else "ID"
            row["candidate"] = f"{event.candidate} ({by} only claimed)"
    return row


def events(args: Args) -> None:
    """Show the doors' decisions and their reasons, newest first, or follow them as they happen."""
    if args.csv and args.json:
        raise invalid("Choose either --csv or --json.")
    if not args.follow and (args.mqtt or args.webhook or args.cursor):
        raise invalid("--mqtt, --webhook and --cursor need --follow.")
    if args.follow and args.until:
        raise invalid("--follow goes on until it is stopped, so it takes no --until.")
    wanted = {name: getattr(args, name) for name in _FILTERS} | {"person_id": args.person}
    with client_of(args) as client, open_publishers(args) as publish:
        if args.csv and not args.follow:
            _download(args, client, wanted)
            return
        found = client.events(follow=args.follow, cursor=args.cursor, **wanted)

        def published(limit: int | None) -> Iterator[Event]:
            for event in islice(found, limit):
                if args.follow:
                    publish(plain(event))
                yield event

        def rows(limit: int | None) -> Iterator[dict[str, Any]]:
            return (_row(event, args) for event in published(limit))

        if args.csv:
            print(event_csv.HEADING, end="", flush=True)
            for event in published(args.limit):
                print(event_csv.lines([event], None), end="", flush=True)
        elif args.follow and not args.json:
            _print_as_they_come(rows(args.limit))
        elif args.json or args.limit or args.since:
            show_all(args, rows(args.limit), _COLUMNS)
        else:
            show_all(args, rows(_SHOWN_BY_DEFAULT), _COLUMNS)
            if next(found, None):
                tell(f"These are the newest {_SHOWN_BY_DEFAULT}. --since or --limit shows more.")


def _download(args: Args, client: Client, wanted: dict[str, Any]) -> None:
    from tzlocal import get_localzone_name

    zone = datetime.now().astimezone().isoformat()[-6:]  # today's offset, if the zone has no name
    with contextlib.suppress(LookupError, ValueError):
        zone = get_localzone_name() or zone
    limit = min(args.limit or 0, 2**31 - 1)
    sys.stdout.buffer.writelines(client.download_events(time_zone=zone, limit=limit, **wanted))


def _print_as_they_come(rows: Iterable[dict[str, Any]]) -> None:
    def print_line(cells: Iterable[str]) -> None:
        print("  ".join(map(str.ljust, cells, _FOLLOWED_WIDTHS)), flush=True)

    print_line(map(str.upper, _COLUMNS))
    for row in rows:
        print_line(printable(row[column]) for column in _COLUMNS)


def show_event(args: Args) -> None:
    """Show one event, and save its face if that is kept."""
    with client_of(args) as client:
        found = client.get_event(args.event_id)
    if args.out:
        if not found.face:
            raise invalid("This event has no kept face, or this key may not see faces.")
        with drafted(args.out) as draft:
            draft.write_bytes(found.face)
    show(args, _row(found.event, args))


def tries(args: Args) -> None:
    """List the unmatched kept faces, with the tries of one face together.

    Given an event, it lists only the tries of the face in that event.
    """
    with client_of(args) as client:
        rows = (
            {"face": number, **_row(event, args)}
            for number, events in enumerate(client.tries(args.event_id), start=1)
            for event in events
        )
        show_all(args, rows, ("face", *_COLUMNS))


def confirm(args: Args) -> None:
    """Confirm that a near miss was its candidate, which adds the face to their photos."""
    with client_of(args) as client:
        done = client.confirm_event(args.event_id)
    photos = done.enrollment.photo_count
    show(args, plain(done), f"{done.event.candidate} now has {photos} photos.")


def dismiss(args: Args) -> None:
    """Erase a kept face, which takes it off the list to review."""
    with client_of(args) as client:
        show(args, plain(client.dismiss_event(args.event_id)), "Dismissed, and its face is erased.")
