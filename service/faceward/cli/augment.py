"""augment."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from faceward.cli.options import Args, Commands, client_of, command, numbers, text
from faceward.cli.output import plain, show_all, tell
from faceward.client import Client
from faceward.errors import invalid
from faceward.v1.synthesis_pb2 import AugmentResponse

_COLUMNS = ("label", "accepted", "psnr_db", "grade", "detail", "file")


def register(commands: Commands) -> None:
    parser = command(commands, "augment", augment, collection=True)
    add = parser.add_argument
    add("person", type=text, metavar="PERSON")
    add("--out", type=Path, metavar="FOLDER", help="write the faces, strips and an animation")
    how = parser.add_mutually_exclusive_group().add_argument
    how(
        "--algorithm",
        type=int,
        choices=(1, 2),
        help="1 within the person (default), 2 with another",
    )
    how("--probe", type=Path, metavar="FILE", help="the path from the person to this picture")
    how("--angles", type=numbers, metavar="θ,…", help="the point in this direction, in radians")
    how("--rotate", choices=("roll", "yaw", "pitch"), help="pseudo-rotations about this axis")
    how("--clear", action="store_true", help="remove the person's stored points")
    add("--lambdas", type=numbers, default=(), metavar="λ,…", help="with --algorithm; default 0.5")
    add("--store", action="store_true", help="with Algorithm 1: the points join the search")
    add("--steps", type=int, default=0, help="with --probe; default 8")
    add("--probe-person", type=text, default="", metavar="PERSON", help="whom the probe shows")
    add("--radius", type=float, help="with --angles; default the person's radius")
    add(
        "--degrees",
        type=numbers,
        default=(-20, -10, 10, 20),
        metavar="D,…",
        help="with --rotate; default --degrees=-20,-10,10,20",
    )
    add("--photo", type=text, default="", metavar="ID", help="with --angles or --rotate")


def _ask(client: Client, args: Args) -> tuple[str, AugmentResponse]:
    person = args.person
    if args.store and (args.probe or args.angles or args.rotate or args.clear):
        raise invalid("Only Algorithm 1's points can be stored.")
    if args.clear:
        return "", client.clear_points(person)
    if args.probe:
        return "path", client.path_to_probe(
            person, args.probe, steps=args.steps, probe_person_id=args.probe_person
        )
    if args.angles:
        return "sphere", client.point_on_sphere(
            person, args.angles, radius=args.radius, photo_id=args.photo
        )
    if args.rotate:
        turns = {args.rotate: args.degrees}
        return args.rotate, client.rotate(person, photo_id=args.photo, **turns)
    algorithm: Literal[1, 2] = args.algorithm or 1
    return f"algorithm{algorithm}", client.augment(
        person, algorithm, args.lambdas, store=args.store
    )


def augment(args: Args) -> None:
    """Synthesise faces of a person. They are previews, unless Algorithm 1's are stored."""
    with client_of(args) as client:
        method, response = _ask(client, args)
    files: Sequence[Path] = ()
    if args.out and response.faces:
        from faceward.cli.figures import write_figures

        files = write_figures(response, f"{args.person}-{method}", args.out)
    whole = plain(response)
    rows = [
        {
            "person_id": args.person,
            **face,
            "stored": response.stored,
            "placement": whole["placement"],
            "file": str(files[number]) if files else None,
        }
        for number, face in enumerate(whole["faces"])
    ]
    if rows:
        show_all(args, rows, _COLUMNS)
    if response.HasField("placement"):
        place = response.placement
        tell(f"Case {place.case_number}: γ = {place.distance:.4g}, ξ = {place.radius:.4g}.")
    if response.detail or response.stored:
        tell(response.detail or f"{len(rows)} points are stored, and join the search.")
