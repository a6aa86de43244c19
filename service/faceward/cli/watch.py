"""watch."""

import logging
from dataclasses import fields
from pathlib import Path

from faceward.cli.options import Args, Commands, add_setting, command, settings_of
from faceward.cli.publishing import add_flags, flag_type
from faceward.errors import invalid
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
    add_setting(parser, "models")
    add_flags(parser.add_argument_group("a door's settings"), settings.values())


def watch(args: Args) -> None:
    """Follow the faces that cameras see, and print one decision for each person who passes.

    Each camera needs a door key. It prints JSON Lines, and runs until it is stopped or the file
    ends.
    """
    from faceward.watch.publish.outputs import require_extra

    require_extra("faceward watch", "av")
    from faceward.api import logs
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
    watcher = SiteWatcher(doors, settings_of(args))
    with logs.writing():
        if args.metrics:
            log.info("serving metrics", extra={"metrics": metrics.serve(args.metrics)})
        watcher.run()
