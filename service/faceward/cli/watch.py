"""watch."""

import argparse
import contextlib
import logging
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faceward.cli.options import Args, Commands, add_setting, command, settings_of, share
from faceward.cli.output import print_json
from faceward.cli.publishing import add_publisher_flags, open_publishers, require_extra
from faceward.settings import address

if TYPE_CHECKING:
    from faceward.watch.door_client import DoorClient

log = logging.getLogger(__name__)

_LEAST_MIN_FACE = 24
_VISIT_SECONDS = 15  # of which a passage's frames take up to 8
_FILE_VISIT_SECONDS = 120


def register(commands: Commands) -> None:
    parser = command(commands, "watch", watch, collection=True)
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="rtsp://[USER@]HOST/PATH, an MJPEG stream's http:// URL, /dev/video0 or a video "
        "file; the password is in FACEWARD_CAMERA_PASSWORD",
    )
    parser.add_argument(
        "--zone",
        type=_zone,
        default=(0, 0, 1, 1),
        metavar="LEFT,TOP,RIGHT,BOTTOM",
        help="where a face's centre must be, in shares of the picture, such as 0.25,0,0.75,1",
    )
    parser.add_argument(
        "--min-face",
        type=_min_face,
        default=60,
        metavar="PIXELS",
        help="how wide a face must be. Default: %(default)s",
    )
    parser.add_argument(
        "--rotate",
        type=int,
        choices=(0, 90, 180, 270),
        default=0,
        help="degrees clockwise that set the picture upright",
    )
    parser.add_argument(
        "--max-delay",
        type=_seconds,
        default=2.0,
        metavar="SECONDS",
        help="a MATCH is dropped once its frame is older. Default: %(default)s",
    )
    parser.add_argument(
        "--camera-ca",
        type=Path,
        metavar="FILE",
        help="the authority of the camera's certificate (PEM); else the system's",
    )
    parser.add_argument(
        "--metrics", type=address, metavar="HOST:PORT", help="serve Prometheus metrics there"
    )
    add_setting(parser, "models")
    add_publisher_flags(parser)


def _zone(value: str) -> tuple[float, ...]:
    with contextlib.suppress(ValueError):
        left, top, right, bottom = (share(each.strip()) for each in value.split(","))
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return left, top, right, bottom
    raise argparse.ArgumentTypeError(
        "write LEFT,TOP,RIGHT,BOTTOM as shares of the picture from 0 to 1, such as 0.25,0,0.75,1"
    )


def _min_face(value: str) -> int:
    if not value.isdecimal() or int(value) < _LEAST_MIN_FACE:
        raise argparse.ArgumentTypeError(f"write a number of pixels, at least {_LEAST_MIN_FACE}")
    return int(value)


def _seconds(value: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(value) <= 600:
            return float(value)
    raise argparse.ArgumentTypeError("write a number of seconds above 0, and at most 600")


def watch(args: Args) -> None:
    """Follow the faces that a camera sees, and print one decision for each person who passes.

    It needs a door key. It prints JSON Lines, and runs until it is stopped or the file ends.
    """
    require_extra("faceward watch", "av")
    from faceward.api import logs
    from faceward.inference.store import ModelStore
    from faceward.watch import metrics
    from faceward.watch.faces import FaceFinder
    from faceward.watch.reporter import Reporter
    from faceward.watch.sources import open_source
    from faceward.watch.video_file import VideoFile
    from faceward.watch.watcher import Watcher
    from faceward.watch.zone import Zone

    logs.configure()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    source = open_source(args.source, args.rotate, args.camera_ca)
    max_delay = None if isinstance(source, VideoFile) else args.max_delay
    metrics_address = args.metrics and metrics.serve(args.metrics)
    zone = Zone(args.min_face, *args.zone)

    with _client(args, max_delay) as client:
        door = client.door_name(wait=max_delay is not None)
        finder = FaceFinder(ModelStore(settings_of(args).models), zone.min_face)
        with (
            open_publishers(args, door, args.max_delay) as publish,
            contextlib.closing(source.frames()) as frames,
        ):

            def emit(row: dict[str, Any], age: float) -> None:
                publish(row, age)
                print_json(row)

            about = {"door": door, "source": source.name, "metrics": metrics_address}
            log.info("watching", extra=about)
            Watcher(finder, zone, client, Reporter(door, emit, max_delay)).run(frames)


def _client(args: Args, max_delay: float | None) -> "DoorClient":
    from faceward.watch.credentials import secret
    from faceward.watch.door_client import DoorClient

    settings = vars(settings_of(args)) | {"api_key": args.api_key or secret("FACEWARD_API_KEY")}
    timeout = _VISIT_SECONDS + max_delay if max_delay else _FILE_VISIT_SECONDS
    return DoorClient(collection=args.collection, timeout=timeout, **settings)
