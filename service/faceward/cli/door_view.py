"""door view."""

from pathlib import Path

from faceward.cli.options import Args, Commands, client_of, command, text
from faceward.cli.output import plain, show
from faceward.errors import invalid
from faceward_storage.files import drafted


def register(door: Commands) -> None:
    parser = command(door, "view", view)
    parser.add_argument("name", type=text, metavar="KEY")
    parser.add_argument(
        "picture", nargs="?", type=Path, metavar="PICTURE", help="a whole frame to set it from"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="save the view as a PNG")
    parser.add_argument(
        "--moving", action="store_true", help="the camera moves, as a phone does: keep no view"
    )


def view(args: Args) -> None:
    """Set or save the background that a door checks faces against.

    A door learns its view by itself. Set it to skip that wait, as after turning the camera.
    """
    if args.moving and (args.picture or args.out):
        raise invalid("A camera that moves has no view to set or save: use --moving by itself.")
    with client_of(args) as client:
        if args.moving:
            client.set_door_moving(args.name)
        elif args.picture:
            picture = client.set_door_view(args.name, args.picture)
        else:
            picture = client.get_door_view(args.name)
        door = next(plain(each) for each in client.list_doors() if each.name == args.name)
    sentence = f"The view of {args.name} is {door['view'].lower()}."
    if args.moving:
        sentence = f"The camera of {args.name} moves, so it has no view, and its check is weaker."
    elif args.out:
        with drafted(args.out) as draft:
            draft.write_bytes(picture)
        sentence += f" It is saved in {args.out}."
    show(args, door | {"file": args.out and str(args.out)}, sentence)
