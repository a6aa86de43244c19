"""watch."""

import argparse
import logging
from dataclasses import fields
from pathlib import Path

from faceward.cli.options import Args, Commands, add_setting, command, settings_of
from faceward.cli.output import FAILED, print_json, tell
from faceward.cli.publishing import add_flags, flag_type
from faceward.errors import FacewardError, invalid
from faceward.settings import address
from faceward.watch.door_settings import DoorSettings

log = logging.getLogger(__name__)


def register(commands: Commands) -> None:
    parser = command(commands, "watch", watch)
    settings = {each.name: each for each in fields(DoorSettings) if each.metadata}
    source = settings.pop("source")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument(
        "source", nargs="?", type=flag_type(source), metavar="SOURCE", help=source.metadata["about"]
    )
    what.add_argument("--site", type=Path, metavar="FILE", help="all doors of a site, in TOML")
    parser.add_argument(
        "--metrics", type=address, metavar="HOST:PORT", help="serve Prometheus metrics there"
    )
    parser.add_argument(
        "--snapshot",
        type=_picture_file,
        metavar="FILE.png",
        help="only draw the zone, the smallest face and the faces found on one frame",
    )
    for setting in ("models", "threads", "cpu"):
        add_setting(parser, setting)
    add_flags(parser.add_argument_group("a door's settings"), settings.values())


def _picture_file(value: str) -> Path:
    if Path(value).suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise argparse.ArgumentTypeError("write a file's name that ends in .png or .jpg")
    return Path(value)


def watch(args: Args) -> int | None:
    """Follow the faces that cameras see, and print one decision for each person who passes.

    Each camera needs a door key. It prints JSON Lines, and runs until it is stopped or the file
    ends.
    """
    from faceward.watch.publish.outputs import require_extra

    require_extra("faceward watch", "av")
    from faceward.api import logs
    from faceward.inference import x86
    from faceward.watch import metrics
    from faceward.watch.site import SiteWatcher
    from faceward.watch.site_file import read_site

    doors = [DoorSettings.of(vars(args))]
    if args.site:
        if args.api_key or args.api_key_file:
            raise invalid("Each door of a site has its own key. Name it there as api_key_file.")
        site = read_site(args.site, vars(args))
        vars(args).update(site.settings)
        doors = site.doors
    settings = settings_of(args)
    if args.snapshot:
        x86.choose(settings)
        return _snapshots(args, doors)
    watcher = SiteWatcher(doors, settings)
    with logs.writing():
        x86.choose(settings)
        if args.metrics:
            log.info("serving metrics", extra={"metrics": metrics.serve(args.metrics)})
        watcher.run()
    return None


def _snapshots(args: Args, doors: list[DoorSettings]) -> int:
    """Each door of a site adds its name to the file's."""
    from faceward.inference.store import ModelStore
    from faceward.watch.faces import FaceFinder
    from faceward.watch.snapshot import snapshot

    logging.getLogger("faceward").addHandler(logging.NullHandler())  # The error says it all.
    finder, status = FaceFinder(ModelStore(settings_of(args).models)), 0
    for door in doors:
        file = args.snapshot.with_stem(args.snapshot.stem + f"-{door.name}" * bool(door.name))
        try:
            print_json(snapshot(door, finder, file))
        except FacewardError as error:
            tell(f"faceward: {error} [{error.reason}]")
            status = FAILED
    return status
