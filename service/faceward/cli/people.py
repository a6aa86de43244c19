"""person list, show, update, delete and delete-photo."""

from pathlib import Path

from faceward.batch.dates import read_expiry
from faceward.cli.options import Args, Commands, client_of, command, group, text
from faceward.cli.output import plain, show, show_all


def register(commands: Commands) -> None:
    person = group(commands, "person", "List, show, update and delete people.")
    command(person, "list", list_people, collection=True)
    runs = {"show": show_one, "update": update, "delete": delete, "delete-photo": delete_photo}
    parsers = {name: command(person, name, run, collection=True) for name, run in runs.items()}
    for parser in parsers.values():
        parser.add_argument("person", type=text, metavar="PERSON")
    parsers["show"].add_argument("--out", type=Path, metavar="FOLDER", help="write their crops")
    parsers["delete-photo"].add_argument("photo", type=text, metavar="PHOTO_ID")
    parsers["update"].add_argument("--name", type=text)
    parsers["update"].add_argument("--consent", type=text, metavar="REFERENCE")
    expiry = parsers["update"].add_mutually_exclusive_group()
    expiry.add_argument("--expiry", metavar="TIME", help="a date alone lasts to that day's end")
    expiry.add_argument("--no-expiry", action="store_true")


def list_people(args: Args) -> None:
    """List a collection's people."""
    with client_of(args) as client:
        columns = ("person_id", "name", "photo_count", "radius", "expire_time")
        show_all(args, map(plain, client.list_people()), columns)


def show_one(args: Args) -> None:
    """Show a person and their photos."""
    with client_of(args) as client:
        person = client.get_person(args.person, crops=bool(args.out))
    for photo in person.photos:
        if photo.crop:
            args.out.mkdir(parents=True, exist_ok=True)
            (args.out / Path(f"{photo.photo_id}.png").name).write_bytes(photo.crop)
    show(args, plain(person))


def update(args: Args) -> None:
    """Change a person's name, consent reference or expiry."""
    with client_of(args) as client:
        person = client.update_person(
            args.person,
            name=args.name,
            consent=args.consent,
            expire_time=None if args.expiry is None else read_expiry(args.expiry),
            never_expires=args.no_expiry,
        )
    show(args, plain(person))


def delete(args: Args) -> None:
    """Erase a person."""
    with client_of(args) as client:
        client.delete_person(args.person)
    show(args, {"person_id": args.person, "deleted": True}, f"{args.person} is erased.")


def delete_photo(args: Args) -> None:
    """Erase one photo, unless it is the person's last."""
    with client_of(args) as client:
        show(args, plain(client.delete_photo(args.person, args.photo)))
