"""person add, list, show, update, export, delete and delete-photo."""

import argparse
import os
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from faceward.batch.folders import pictures_in
from faceward.cli.options import (
    Args,
    Commands,
    add_groups,
    client_of,
    command,
    deadline,
    group,
    moment,
    text,
)
from faceward.cli.output import NOT_ALL, plain, show, show_all, tell
from faceward.cli.person_archive import write_archive
from faceward.errors import invalid
from faceward.v1 import enrollment_pb2, people_pb2
from faceward_storage.files import drafted

_COLUMNS = ("person_id", "name", "status", "groups", "photo_count", "expire_time", "last_seen_time")
_MISSED_COLUMNS = ("person_id", "name", "recent_misses", "recent_matches", "last_seen_time")
_DETAILS = ("name", "consent", "groups", "start_time", "expire_time")


def register(commands: Commands) -> None:
    person = group(commands, "person", "Add, list, show, update, export and delete people.")

    def about_one(name: str, run: Any) -> argparse.ArgumentParser:
        parser = command(person, name, run, collection=True)
        parser.add_argument("person", type=text, metavar="ID")
        return parser

    parser = about_one("add", add)
    parser.add_argument("photos", nargs="+", metavar="PHOTO", help="a picture, or a folder of them")
    parser.add_argument("--override-guards", action="store_true", help="for twins; admins only")
    _add_details(parser, updating=False)

    parser = command(person, "list", list_people, collection=True)
    order = parser.add_mutually_exclusive_group()
    order.add_argument("--search", default="", type=text, metavar="WORDS", help="of an ID or name")
    order.add_argument("--missed", action="store_true", help="rank by recent near misses")
    parser.add_argument("--limit", type=count, metavar="N", help="at most this many people")

    parser = about_one("show", show_one)
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="write their crops")

    parser = about_one("update", update)
    parser.add_argument("--status", type=str.lower, choices=("active", "suspended", "banned"))
    _add_details(parser, updating=True)

    parser = about_one("export", export)
    parser.add_argument("--out", type=Path, metavar="FILE.zip", required=True)

    parser = about_one("delete", delete)
    parser.add_argument("--everywhere", action="store_true", help="from every collection")

    about_one("delete-photo", delete_photo).add_argument("photo", type=text, metavar="PHOTO_ID")


def _add_details(parser: argparse.ArgumentParser, *, updating: bool) -> None:
    parser.add_argument("--name", type=text)
    parser.add_argument("--consent", type=text, metavar="REFERENCE", help="where it is recorded")
    add_groups(parser, "a group that they are in", "remove their groups" if updating else "")
    parser.add_argument(
        "--from",
        dest="start_time",
        type=moment,
        metavar="TIME",
        help="when they may first enter, such as tomorrow, 09:00 or 2030-01-31",
    )
    expiry = parser.add_mutually_exclusive_group()
    expiry.add_argument(
        "--expiry",
        dest="expire_time",
        type=deadline,
        metavar="TIME",
        help="such as +8h, today or 2030-01-31; a day lasts to its end",
    )
    if updating:
        expiry.add_argument("--no-expiry", action="store_true")


def count(value: str) -> int:
    if not value.isdecimal():
        raise ValueError(value)
    return int(value)


def add(args: Args) -> int:
    """Enroll one person from their photos, or add photos to them.

    Exits with 3 if some of the photos were refused, and with 1 if all were.
    """
    files: list[str | Path] = []
    for given in args.photos:
        files += pictures_in(Path(given)) if os.path.isdir(given) else [given]  # noqa: PTH112 - never raises
    with client_of(args) as client:
        enrollment = client.enroll(
            args.person, files, override_guards=args.override_guards, **_details(args)
        )
        person = client.get_person(enrollment.person_id)
    for file, photo in zip(files, enrollment.photos, strict=True):
        if photo.reason:
            tell(f"{file}: {photo.detail}")
    added = sum(photo.status == enrollment_pb2.PHOTO_STATUS_ADDED for photo in enrollment.photos)
    sentence = (
        f"{person.person_id} is enrolled. Photos: {added} added, {person.photo_count} in all."
    )
    show(args, plain(person) | plain(enrollment), sentence)
    if obstacle := _why_kept_out(person):
        tell(f"{person.person_id} cannot enter: {obstacle}.")
    return NOT_ALL if any(photo.reason for photo in enrollment.photos) else 0


def list_people(args: Args) -> None:
    """List a collection's people, with when a door last matched each."""
    with client_of(args) as client:
        people = islice(client.list_people(args.search, most_missed=args.missed), args.limit)
        rows = (_row(args, person) for person in people)
        show_all(args, rows, _MISSED_COLUMNS if args.missed else _COLUMNS)


def show_one(args: Args) -> None:
    """Show a person and their photos."""
    with client_of(args) as client:
        person = client.get_person(args.person, crops=bool(args.out))
    for photo in person.photos:
        if photo.crop:
            with drafted(args.out / Path(f"{photo.photo_id}.png").name) as draft:
                draft.write_bytes(photo.crop)
    show(args, _row(args, person))


def update(args: Args) -> None:
    """Change a person's status, groups, start time, expiry, name or consent reference.

    Groups that are given replace those that the person has. Only an officer or an admin bans
    someone or lifts a ban.
    """
    with client_of(args) as client:
        person = client.update_person(
            args.person, status=args.status, never_expires=args.no_expiry, **_details(args)
        )
    show(args, _row(args, person))
    if args.status and person.also_in:
        tell(f"The status has not changed in {', '.join(person.also_in)}, where the ID is too.")
    if args.expire_time and person.purge_time != person.expire_time:
        tell("They will not be erased at the expiry. An admin's `person delete` erases them.")


def export(args: Args) -> None:
    """Write everything that is held about an ID to a ZIP file that only you can read.

    It covers all collections that the key may use, whichever one is named.
    """
    if args.out.is_dir():
        raise invalid(f"{args.out} is a folder. Name the ZIP file to write.")
    with client_of(args) as client:
        held = client.export_person(args.person)
    write_archive(held, args.out)
    row = {
        "person_id": args.person,
        "file": args.out,
        "collections": [record.collection for record in held.records],
        "photos": sum(record.person.photo_count for record in held.records),
        "events": len(held.events),
        "audit_entries": len(held.audit_entries),
    }
    sentence = (
        f"Wrote {args.out}. Collections: {len(held.records)}, photos: {row['photos']}, events: "
        f"{row['events']:,}, other audit entries: {row['audit_entries']:,}."
    )
    show(args, row, sentence)


def delete(args: Args) -> None:
    """Erase a person from one collection, or from all."""
    with client_of(args) as client:
        deleted = client.delete_person(args.person, everywhere=args.everywhere)
        scope = client.get_own_key().collections
    sentence = f"{args.person} is erased from {', '.join(deleted.erased_from)}."
    if deleted.still_in:
        sentence += (
            f" The ID is still in {', '.join(deleted.still_in)}, where it may open doors. "
            "--everywhere erases it from all collections."
        )
    show(args, {"person_id": args.person, "deleted": True, **plain(deleted)}, sentence)
    if scope:
        tell(f"This key may only use {', '.join(scope)}, so other collections were not searched.")


def delete_photo(args: Args) -> None:
    """Erase one photo, unless it is the person's last."""
    with client_of(args) as client:
        show(args, _row(args, client.delete_photo(args.person, args.photo)))


def _details(args: Args) -> dict[str, Any]:
    return {name: getattr(args, name) for name in _DETAILS}


def _row(args: Args, person: people_pb2.Person) -> dict[str, Any]:
    """JSON has times in UTC, and people get local time."""
    row = plain(person)
    if not args.json:
        for name in row:
            if name.endswith("_time") and row[name]:
                row[name] = _local(datetime.fromisoformat(row[name]))
        for photo in row["photos"]:
            photo["learnt"] = "learnt" if photo["learnt"] else "enrolled"
    return row


def _local(time: datetime) -> str:
    try:
        return f"{time.astimezone():%Y-%m-%d %H:%M}"
    except (OverflowError, ValueError):  # the last hours of the year 9999
        return time.isoformat()


def _why_kept_out(person: people_pb2.Person) -> str:
    now = datetime.now(UTC)
    if person.status != people_pb2.PERSON_STATUS_ACTIVE:
        return f"they are {plain(person)['status']}".lower()
    if person.HasField("expire_time") and person.expire_time.ToDatetime(UTC) <= now:
        return "their expiry has passed"
    start = person.start_time.ToDatetime(UTC)
    return f"they start at {_local(start)}" if start > now else ""
