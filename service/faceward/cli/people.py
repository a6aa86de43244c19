"""person add, show, update, rename, export, delete and delete-photo."""

import argparse
import json
import os
import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

from faceward.batch.folders import pictures_in
from faceward.cli import person_list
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
from faceward.cli.output import NOT_ALL, plain, show, tell
from faceward.cli.person_list import person_row
from faceward.client import Details
from faceward.errors import invalid
from faceward.text.consent import is_given
from faceward.v1 import enrollment_pb2, people_pb2
from faceward_storage.files import drafted


def register(commands: Commands) -> None:
    person = group(commands, "person", "Add, list, show, update, rename, export and delete people.")

    def about_one(name: str, run: Any) -> argparse.ArgumentParser:
        parser = command(person, name, run, collection=True)
        parser.add_argument("person", type=text, metavar="ID")
        return parser

    parser = about_one("add", add)
    parser.add_argument("photos", nargs="+", metavar="PHOTO", help="a picture, or a folder of them")
    parser.add_argument("--override-guards", action="store_true", help="for twins; admins only")
    parser.add_argument(
        "--replace", action="store_true", help="erase the photos that they have; admins only"
    )
    parser.add_argument(
        "--expect", choices=("new", "existing"), help="fail unless the ID is new, or is enrolled"
    )
    _add_details(parser, updating=False)

    person_list.register(person)

    parser = about_one("show", show_one)
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="write their crops")

    parser = about_one("update", update)
    parser.add_argument("--status", type=str.lower, choices=("active", "suspended", "banned"))
    parser.add_argument(
        "--lift",
        action="append",
        default=[],
        choices=("ban", "suspension"),
        help="lift that, and leave whatever else keeps them out",
    )
    parser.add_argument(
        "--leave-list",
        action="append",
        default=[],
        type=text,
        metavar="LIST",
        help="forget all that this staff list has said of them",
    )
    parser.add_argument("--etag", default="", type=text, help="fail if they have changed since")
    _add_details(parser, updating=True)

    parser = about_one("rename", rename)
    parser.add_argument("new_id", type=text, metavar="NEW_ID")
    parser.add_argument("--etag", default="", type=text, help="fail if they have changed since")

    parser = about_one("export", export)
    parser.add_argument("--out", type=Path, metavar="FILE.zip", required=True)

    parser = about_one("delete", delete)
    parser.add_argument("--everywhere", action="store_true", help="with all their copies")

    about_one("delete-photo", delete_photo).add_argument("photo", type=text, metavar="PHOTO_ID")


def _add_details(parser: argparse.ArgumentParser, *, updating: bool) -> None:
    parser.add_argument("--name", type=text)
    consent, badges, start, expiry = (parser.add_mutually_exclusive_group() for _ in range(4))
    consent.add_argument("--consent", type=text, metavar="REFERENCE", help="where it is recorded")
    add_groups(parser, "a group that they are in", "remove their groups" if updating else "")
    badges.add_argument(
        "--badge",
        dest="badges",
        action="append",
        type=text,
        metavar="NUMBER",
        help="may be repeated",
    )
    start.add_argument(
        "--from",
        dest="start_time",
        type=moment,
        metavar="TIME",
        help="when they may first enter, such as tomorrow, 09:00 or 2030-01-31",
    )
    expiry.add_argument(
        "--expiry",
        dest="expire_time",
        type=deadline,
        metavar="TIME",
        help="such as +8h, today or 2030-01-31; a day lasts to its end",
    )
    if updating:
        consent.add_argument("--withdraw-consent", dest="consent_withdrawn", action="store_true")
        badges.add_argument("--no-badges", dest="badges", action="store_const", const=[])
        start.add_argument("--no-start", action="store_true")
        expiry.add_argument("--no-expiry", dest="never_expires", action="store_true")


def add(args: Args) -> int:
    """Enroll one person from their photos, or add photos to them.

    Exits with 3 if some of the photos were refused, and with 1 if all were.
    """
    files: list[str | Path] = []
    for given in args.photos:
        files += pictures_in(Path(given)) if os.path.isdir(given) else [given]  # noqa: PTH112 - never raises
    with client_of(args) as client:
        enrollment = client.enroll(
            args.person,
            files,
            expect=args.expect,
            override_guards=args.override_guards,
            replace_photos=args.replace,
            **_details(args),
        )
        person = client.get_person(enrollment.person_id)
    for file, photo in zip(files, enrollment.photos, strict=True):
        if photo.reason:
            tell(f"{file}: {photo.detail}")
        elif photo.other_person_id:
            tell(f"{file}: {photo.other_person_id} still has this picture. Replace theirs too.")
    if args.replace and person.also_in:
        tell(
            f"The ID keeps its photos in {', '.join(person.also_in)}. If that is the same person, "
            "replace them there too."
        )
    added = sum(photo.status == enrollment_pb2.PHOTO_STATUS_ADDED for photo in enrollment.photos)
    sentence = (
        f"{person.person_id} is enrolled. Photos: {added} added, {person.photo_count} in all."
    )
    show(args, plain(person) | plain(enrollment), sentence)
    _tell_if_no_consent(args.consent)
    _tell_why_barred(person)
    if args.expire_time:
        _tell_what_an_expiry_leaves(person)
    return NOT_ALL if any(photo.reason for photo in enrollment.photos) else 0


def show_one(args: Args) -> None:
    """Show a person, their photos, and which doors admit them now."""
    with client_of(args) as client:
        person = client.get_person(args.person, crops=bool(args.out))
    for photo in person.photos:
        if photo.crop:
            with drafted(args.out / Path(f"{photo.photo_id}.png").name) as draft:
                draft.write_bytes(photo.crop)
    show(args, person_row(args, person))
    _tell_if_banned_as_another(person)


def update(args: Args) -> None:
    """Change a person's status, groups, badges, start time, expiry, name or consent.

    Groups and badges that are given replace those that the person has. Only an officer or an admin
    bans someone or lifts a ban.
    """
    with client_of(args) as client:
        person = client.update_person(
            args.person,
            etag=args.etag,
            lift_ban="ban" in args.lift,
            lift_suspension="suspension" in args.lift,
            leave_lists=args.leave_list,
            **_details(args),
        )
    show(args, person_row(args, person))
    _tell_if_no_consent(args.consent)
    _tell_why_barred(person)
    if person.barred_reason and person.admitted_in:
        tell(f"The ID can still enter in {', '.join(person.admitted_in)}. Update it there too.")
    elif not person.barred_reason and person.shut_out_in:
        tell(f"The ID is still shut out in {', '.join(person.shut_out_in)}.")
    for listing in person.listings:
        is_in_force = listing.HasField("expire_time") and listing.expire_time == person.expire_time
        if is_in_force and (args.expire_time or args.never_expires):
            tell(f"The end date on the staff list {listing.staff_list} comes first, and holds.")
    if args.expire_time and person.purge_time != person.expire_time:
        tell("They will not be erased at the expiry. An admin's `person delete` erases them.")
    elif args.expire_time:
        _tell_what_an_expiry_leaves(person)


def rename(args: Args) -> None:
    """Give a person another ID, with all their details, photos and events, and in every copy."""
    with client_of(args) as client:
        renamed = client.rename_person(args.person, args.new_id, etag=args.etag)
    new_id = renamed.person.person_id
    sentence = f"{args.person} is now {new_id} in {', '.join(renamed.renamed_in)}."
    if renamed.still_in:
        sentence += (
            f" The old ID is still in {', '.join(renamed.still_in)}. If that is the same person, "
            "rename them there too."
        )
    row = {"renamed_in": list(renamed.renamed_in), "still_in": list(renamed.still_in)}
    show(args, plain(renamed.person) | row, sentence)
    _tell_why_barred(renamed.person)


def export(args: Args) -> None:
    """Write everything that is held about a person to a ZIP file that only you can read.

    It covers their copies. If the ID may stand for different people, name their --collection.
    """
    if args.out.is_dir():
        raise invalid(f"{args.out} is a folder. Name the ZIP file to write.")
    with client_of(args) as client, drafted(args.out) as draft:
        with draft.open("wb") as file:
            left_out = client.download_person(args.person, file)
        with zipfile.ZipFile(draft) as archive:
            records, events, entries = (
                json.loads(archive.read(f"{name}.json")) for name in ("person", "events", "audit")
            )
    row = {
        "person_id": args.person,
        "file": args.out,
        "collections": [record["collection"] for record in records],
        "photos": sum(record["photo_count"] for record in records),
        "events": len(events),
        "audit_entries": len(entries),
        "left_out": left_out,
    }
    sentence = (
        f"Wrote {args.out}. Collections: {len(records)}, photos: {row['photos']}, events: "
        f"{len(events):,}, other audit entries: {len(entries):,}."
    )
    show(args, row, sentence)
    if left_out:
        tell(
            f"Left out: {', '.join(left_out)}, where the ID is not known to be this person's. If "
            "it is theirs, export that with --collection too."
        )


def delete(args: Args) -> None:
    """Erase a person from one collection, or with all their copies.

    If the ID may stand for different people, --everywhere needs --collection to say who is meant.
    """
    with client_of(args) as client:
        deleted = client.delete_person(args.person, everywhere=args.everywhere)
        scope = client.get_own_key().collections
    sentence = f"{args.person} is erased from {', '.join(deleted.erased_from)}."
    if deleted.copies_in:
        sentence += f" They are still in {', '.join(deleted.copies_in)}, where they may open doors."
        sentence += "" if args.everywhere else " --everywhere erases their copies too."
    if others := [name for name in deleted.still_in if name not in deleted.copies_in]:
        sentence += (
            f" The ID is still in {', '.join(others)}, where it may open doors. If that is the "
            "same person, erase them there with --collection."
        )
    show(args, {"person_id": args.person, "deleted": True, **plain(deleted)}, sentence)
    if scope:
        tell(f"This key may only use {', '.join(scope)}, so other collections were not searched.")


def delete_photo(args: Args) -> None:
    """Erase one photo, unless it is the person's last."""
    with client_of(args) as client:
        person = client.delete_photo(args.person, args.photo)
    show(args, person_row(args, person))
    if person.copies_in:
        tell(f"They keep their photos in {', '.join(person.copies_in)}. Delete this one there too.")


def _details(args: Args) -> dict[str, Any]:
    return {each.name: getattr(args, each.name) for each in fields(Details) if each.name in args}


def _tell_if_no_consent(reference: str | None) -> None:
    if reference and not is_given(reference):
        tell(
            f"{reference!r} does not count as consent. Give a yes, the date of the consent, "
            "or a reference such as form-2291."
        )


def _tell_what_an_expiry_leaves(person: people_pb2.Person) -> None:
    if person.copies_in and person.HasField("purge_time"):
        tell(
            "An expiry erases them only from the collection in which it was set. They are also in "
            f"{', '.join(person.copies_in)}."
        )


def _tell_if_banned_as_another(person: people_pb2.Person) -> None:
    if person.banned_as:
        tell(f"Doors refuse this face, since they take it for {person.banned_as}, who is banned.")


def _tell_why_barred(person: people_pb2.Person) -> None:
    if person.barred_reason:
        tell(f"{person.person_id} cannot enter. {' '.join(person.barred_causes)}")
