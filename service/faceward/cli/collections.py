"""collection create, list, show, update, copy and delete."""

import argparse
from collections import Counter
from collections.abc import Set
from datetime import UTC

from faceward.cli.options import Args, Commands, client_of, command, group, on_or_off, share, text
from faceward.cli.output import NOT_ALL, plain, print_json, progress, show, show_all, tell
from faceward.client import Client
from faceward.errors import FacewardError, Reason, invalid
from faceward.v1.collections_pb2 import Collection

_SPACES = "sface, arcface, vector, pca, kpca, 2dpca, pca-lda, mesh, or a model that was added"


def register(commands: Commands) -> None:
    collection = group(commands, "collection", "Create, list, show, update, copy and delete them.")
    parser = command(collection, "create", create)
    parser.add_argument("name", type=text, metavar="NAME")
    _add_space(parser)
    command(collection, "list", list_collections)
    parser = command(collection, "show", show_one)
    parser.add_argument("name", nargs="?", default="default", type=text, metavar="NAME")
    parser = command(collection, "misses", misses)
    parser.add_argument("name", nargs="?", default="default", type=text, metavar="NAME")
    parser = command(collection, "update", update)
    parser.add_argument("name", type=text, metavar="NAME")
    _add_rates(parser)
    add = parser.add_argument
    add("--learn", type=on_or_off, metavar="on|off", help="add good door frames to people's photos")
    add(
        "--keep-faces-days", type=_small, metavar="N", help="events keep their faces; 0 erases them"
    )
    add("--require-consent", type=on_or_off, metavar="on|off", help="enroll nobody without it")
    add(
        "--erase-leavers-after",
        type=_days_or_off,
        metavar="DAYS|off",
        help="also those who withdrew their consent, but nobody who is banned",
    )
    parser = command(collection, "copy", copy)
    parser.add_argument("source", type=text, metavar="SOURCE")
    parser.add_argument("name", type=text, metavar="DESTINATION")
    _add_space(parser)
    parser = command(collection, "delete", delete)
    parser.add_argument("name", type=text, metavar="NAME")
    parser.add_argument("--force", action="store_true", help="even if it holds people")


def _add_space(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--space", type=text, help=_SPACES)
    add("--accept-license", action="store_true", help="`arcface` is for non-commercial research")
    add("--dimension", type=_small, default=0, metavar="N", help="`vector` needs it")
    add("--detector", action="store_true", help="a classical space finds and aligns faces")
    add("--mesh-step", type=_small, default=0, metavar="K", help="resample the mesh 1:K")
    add("--mesh-irregular", action="store_true", help="more vertices where the surface curves")
    _add_rates(parser)


def _add_rates(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--stranger-rate", type=share, metavar="RATE", help="Identify's, such as 0.001 or 0.1%%")
    add("--verify-rate", type=share, metavar="RATE", help="Verify's, such as 0.0001")


def _small(value: str) -> int:
    if not (value.isdecimal() and len(value) < 10):
        raise argparse.ArgumentTypeError(f"{value!r} is not a whole number of at most nine digits")
    return int(value)


def _days_or_off(value: str) -> int:
    """Zero is refused, since one reader takes it for at once and another for never."""
    if value.lower() == "off":
        return 0
    if not (days := _small(value)):
        raise argparse.ArgumentTypeError("write at least 1 day, or `off` to keep leavers")
    return days


def _create(client: Client, args: Args) -> Collection:
    return client.create_collection(
        args.name,
        args.space or "",
        dimension=args.dimension,
        detector=args.detector,
        mesh_step=args.mesh_step,
        mesh_irregular=args.mesh_irregular,
        stranger_rate=args.stranger_rate,
        verify_rate=args.verify_rate,
        accept_license=args.accept_license,
    )


def create(args: Args) -> None:
    """Create a collection in one face space, sface unless another is named."""
    with client_of(args) as client:
        created = _create(client, args)
    show(args, plain(created), f"Created {created.name} in the {created.space} space.")


def list_collections(args: Args) -> None:
    """List the collections."""
    with client_of(args) as client:
        columns = ("name", "space", "dimension", "people", "stranger_rate", "settled")
        show_all(args, map(plain, client.list_collections()), columns)


def show_one(args: Args) -> None:
    """Show a collection, its acceptance interval, and how many have left or lack consent."""
    with client_of(args) as client:
        show(args, plain(client.get_collection(args.name)) | plain(client.count_people(args.name)))


def misses(args: Args) -> None:
    """Estimate how often enrolled people would be missed at each stranger rate."""
    with client_of(args) as client:
        found = client.estimate_misses(args.name)
    basis = plain(found)["basis"]
    lines = [
        f"1 in {1 / each.stranger_rate:,.0f}: {each.misses:,} of {found.tries:,} {basis} missed"
        for each in found.rates
    ]
    too_few = "This collection's own photos and visits give no estimate."
    show(args, plain(found), "\n".join(lines).lower() if found.basis else too_few)


def update(args: Args) -> None:
    """Change a collection's rates, learning, need for consent, or how long it keeps data."""
    with client_of(args) as client:
        changed = client.update_collection(
            args.name,
            stranger_rate=args.stranger_rate,
            verify_rate=args.verify_rate,
            learn=args.learn,
            keep_faces_days=args.keep_faces_days,
            require_consent=args.require_consent,
            erase_leavers_after_days=args.erase_leavers_after,
        )
        counts = client.count_people(args.name)
    show(args, plain(changed) | plain(counts))
    listing = f"faceward person list --collection {changed.name}"
    if args.require_consent and counts.without_consent:
        tell(
            f"Enrolled people who lack consent: {counts.without_consent:,}. Their access is "
            f"unchanged. See `{listing} --without-consent`."
        )
    if args.erase_leavers_after and counts.HasField("next_purge_time"):
        first = counts.next_purge_time.ToDatetime(UTC).astimezone()
        tell(
            f"Leavers who will be erased: {counts.leavers_due:,}, the first at {first:%F %R}. See "
            f"`{listing} --leavers`."
        )


def _create_like(client: Client, source: Collection, args: Args) -> None:
    args.space = args.space or source.space
    _require_same_input(source, args.space)
    if args.space == "vector":
        args.dimension = args.dimension or source.dimension
    args.detector |= source.detector  # or the door's photos would not be like the crops
    if args.stranger_rate is None:
        args.stranger_rate = source.stranger_rate
    if args.verify_rate is None:
        args.verify_rate = source.verify_rate
    _create(client, args)
    if source.require_consent or source.erase_leavers_after_days:
        client.update_collection(
            args.name,
            require_consent=source.require_consent,
            erase_leavers_after_days=source.erase_leavers_after_days,
        )


def _require_same_input(source: Collection, space: str) -> None:
    if (source.space == "vector") != (space == "vector"):
        message = "A `vector` collection has no pictures, so it copies only to and from another."
        raise FacewardError(Reason.WRONG_INPUT_FOR_SPACE, message)


def _adjust(client: Client, source: Collection, existing: Collection, args: Args) -> None:
    """Applies the rates that were named, and refuses what the collection can no longer take."""
    if source.name == existing.name:
        raise invalid("The source and the destination are the same collection.")
    _require_same_input(source, existing.space)
    fixed = ["space", "detector", "mesh_step", "mesh_irregular"]
    if existing.space == "vector":  # Elsewhere the dimension asked for is only a ceiling.
        fixed.append("dimension")
    for option in fixed:
        if getattr(args, option) and getattr(args, option) != getattr(existing, option):
            raise FacewardError(
                Reason.COLLECTION_EXISTS,
                f"The collection {existing.name} exists, with another --{option.replace('_', '-')}."
                " Leave that option out, or copy to a new name.",
            )
    if (args.stranger_rate, args.verify_rate) != (None, None):
        client.update_collection(
            args.name, stranger_rate=args.stranger_rate, verify_rate=args.verify_rate
        )


def _only_in_destination(args: Args, in_source: Set[str]) -> list[str]:
    with client_of(argparse.Namespace(**vars(args), collection=args.name)) as destination:
        return [p.person_id for p in destination.list_people() if p.person_id not in in_source]


def copy(args: Args) -> int:
    """Enroll a collection's people into another from their stored crops.

    A new destination takes the source's space and rates unless others are named, and its
    --require-consent and --erase-leavers-after. An existing one keeps its space, and takes the
    rates that are named. Run again, it finishes an interrupted copy, and names those who are only
    in the destination. Exits with 3 if anyone could not be copied, or went without a badge.
    """
    with client_of(args) as client:
        source = client.get_collection(args.source)
        existing = next((c for c in client.list_collections() if c.name == args.name), None)
        if existing is None:
            _create_like(client, source, args)
        else:
            _adjust(client, source, existing, args)
        reasons: dict[str, str] = {}  # A person may get a second outcome.
        with progress("Copying", source.people) as advance:
            for outcome in client.copy_collection(args.source, args.name):
                if args.json:
                    print_json(plain(outcome))
                elif outcome.reason:
                    tell(f"{outcome.person_id}: {outcome.detail}")
                advance(outcome.person_id not in reasons)
                reasons[outcome.person_id] = outcome.reason
        only_there = _only_in_destination(args, reasons.keys()) if existing else []
        client.wait_until_settled(args.name)
    for person_id in only_there:
        tell(f"{person_id} is not in {args.source}, and stays in {args.name}.")
    counts = Counter(reasons.values())
    lacking = counts[Reason.BADGE_EXISTS]
    copied = counts[""] + lacking
    refused = len(reasons) - copied
    more = f", and {lacking:,} went without a badge" if lacking else ""
    tell(f"Copied {copied:,} people to {args.name}; {refused:,} could not be copied{more}.")
    return NOT_ALL if refused or lacking else 0


def delete(args: Args) -> None:
    """Erase a collection."""
    with client_of(args) as client:
        client.delete_collection(args.name, force=args.force)
    show(args, {"name": args.name, "deleted": True}, f"{args.name} is erased.")
