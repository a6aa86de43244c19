"""door list, close and open."""

import time
from datetime import timedelta
from typing import Any, Literal

from faceward.cli.keys import tell_of_empty_groups
from faceward.cli.options import Args, Commands, client_of, command, text
from faceward.cli.output import NOT_ALL, plain, printable, show_all, tell
from faceward.errors import Reason
from faceward.v1.doors_pb2 import CloseDoorsResponse, Door, OpenDoorsResponse

_STATES: dict[str, str] = {Reason.DOOR_CLOSED: "closed", Reason.OUTSIDE_HOURS: "outside hours"}
_COLUMNS = (
    *("name", "state", "watcher_seen", "camera_seen", "collections", "mode", "liveness", "view"),
    *("threshold", "people", "visits", "groups", "hours", "time_zone"),
)


def register(door: Commands) -> None:
    command(door, "list", list_doors)
    for name, run in {"close": close_doors, "open": open_doors}.items():
        parser = command(door, name, run)
        parser.add_argument("names", nargs="*", type=text, metavar="KEY")
        parser.add_argument("--all", action="store_true", help="every door, in place of names")


def _row(door: Door) -> dict[str, Any]:
    if door.problem:
        tell(f"{door.name} stays closed until `faceward key update` mends this: {door.problem}")
    return {**plain(door), "state": _STATES.get(door.reason, door.reason or "open")}


def _ages(door: Door) -> dict[str, str]:
    def age(field: Literal["seen_time", "camera_seen_time"]) -> str:
        if not door.watcher.HasField(field):
            return ""
        seconds = max(0, time.time() - getattr(door.watcher, field).seconds)
        return f"{timedelta(seconds=int(seconds))} ago"

    return {"watcher_seen": age("seen_time"), "camera_seen": age("camera_seen_time")}


def list_doors(args: Args) -> None:
    """List the doors, with their state, watcher, hours, view and liveness threshold."""
    with client_of(args) as client:
        doors = list(client.list_doors())
    show_all(args, (_row(door) | ({} if args.json else _ages(door)) for door in doors), _COLUMNS)
    for door in doors:
        if door.watcher.problem:
            tell(f"The watcher of {door.name} is offline: {printable(door.watcher.problem)}")
        tell_of_empty_groups(door.name, door.empty_groups)
        for name in door.missing_collections:
            tell(f"{door.name} is for the collection {name}, which does not exist.")


def close_doors(args: Args) -> int:
    """Close doors to everyone, until they are opened again."""
    with client_of(args) as client:
        return _report(args, client.close_doors(args.names, all_doors=args.all))


def open_doors(args: Args) -> int:
    """Let closed doors admit people again, by their groups and hours. It unlocks nothing."""
    with client_of(args) as client:
        done = client.open_doors(args.names, all_doors=args.all)
    return _report(args, done) or (NOT_ALL if any(door.closed for door in done.doors) else 0)


def _report(args: Args, done: CloseDoorsResponse | OpenDoorsResponse) -> int:
    show_all(args, map(_row, done.doors), ("name", "state"))
    for name in done.skipped:
        tell(f"{name} is left as it was: it also serves collections that this key may not use.")
    return NOT_ALL if done.skipped else 0
