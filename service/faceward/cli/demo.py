"""demo."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from faceward.batch.folders import people_in
from faceward.cli.options import Args, Commands, add_setting, command, settings_of
from faceward.cli.output import print_json, show, tell
from faceward.errors import FacewardError, Reason

if TYPE_CHECKING:
    from faceward.demo.scratch_server import ScratchServer

_SECONDS_BETWEEN_VISITS = 3
_SPACES = ("pca", "sface")
_COUNTS = """\
{space}
  Enrolled            {people_enrolled} people, from {photos_enrolled} photos
  Algorithm 1         {points_stored} points stored
  Algorithm 2         {morphs_accepted} faces accepted and {morphs_rejected} rejected, none stored
  Unseen photos       {identified} of {unseen_photos} identified, {mistaken} as the wrong person
  Strangers' photos   {strangers_admitted} of {stranger_photos} admitted"""


def register(commands: Commands) -> None:
    parser = command(commands, "demo", demo, settings="")
    add = parser.add_argument
    add("--out", type=Path, default=Path("out"), metavar="FOLDER", help="for the picture sheet")
    add("--faces", type=Path, metavar="FOLDER", help="face crops, a subfolder per person; else ORL")
    add("--console", action="store_true", help="open the console on them, with doors in use")
    add_setting(parser, "models")


def demo(args: Args) -> None:
    """Enroll, augment and identify public faces on a scratch server, and draw what it made."""
    people = people_in(args.faces or _orl())
    if args.console:
        _console(args, people)
    else:
        _sheet(args, people)


@contextlib.contextmanager
def _scratch_server(args: Args, **settings: object) -> Iterator["ScratchServer"]:
    import tempfile

    from faceward.demo.scratch_server import ScratchServer

    models = settings_of(args).models
    _await_models(models)
    tell("Starting a server on a scratch database.")
    with (
        tempfile.TemporaryDirectory(prefix="faceward-demo-") as home,
        ScratchServer(Path(home), None, models=models, **settings) as server,
    ):
        yield server


def _console(args: Args, people: dict[str, list[Path]]) -> None:
    """Goes on until it is stopped."""
    import signal
    import webbrowser

    from faceward.demo.console import DemoSite

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server stops too
    with (
        contextlib.suppress(KeyboardInterrupt),
        _scratch_server(args, http="127.0.0.1:0") as server,
    ):
        site = DemoSite(server, people)
        site.first_visits()
        with server.client() as admin:
            shown, opened = (admin.create_sign_in_link().url for _ in range(2))  # each works once
            key = admin.create_key("demo", "admin").secret
        tell("The console is at this link. Ctrl-C stops the demo, and erases all that it stored.")
        show(args, {"url": shown, "key": key}, f"{shown}\nTo sign in again, use the key {key}")
        sys.stdout.flush()
        if sys.stdout.isatty():
            webbrowser.open(opened)
        while True:
            time.sleep(_SECONDS_BETWEEN_VISITS)
            # The console may have revoked a door's key, or made that door ask for badges.
            with contextlib.suppress(FacewardError):
                site.next_visit()
            if server.process.poll() is not None:
                raise FacewardError(Reason.UNAVAILABLE, "The demo's server has stopped.")


def _sheet(args: Args, people: dict[str, list[Path]]) -> None:
    from faceward.cli.figures import sheet
    from faceward.demo.faces import CREDIT
    from faceward.demo.run import play

    args.out.mkdir(parents=True, exist_ok=True)
    strips = []
    with _scratch_server(args) as server:
        for number, space in enumerate(_SPACES):
            try:
                with server.client(space) as client:
                    played = play(client, space, people, shown=number)
            except FacewardError as error:
                if error.reason != Reason.MODELS_UNAVAILABLE:
                    raise
                skipped = {"space": space, "reason": error.reason, "detail": error.message}
                show(args, skipped, f"{space} was not run. {error}")
                continue
            strips += played.strips
            row = {"space": space, **asdict(played.counts)}
            if args.json:
                print_json(row)
            else:
                print(_COUNTS.format_map(row), flush=True)
    file = args.out / "demo-sheet.png"
    sheet(strips, "" if args.faces else CREDIT).save(file)
    tell("pca is the papers' space, and misses many to keep strangers out. Doors use sface.")
    tell(f"The synthesised faces are in {file}.")


def _await_models(folder: Path | None) -> None:
    """A server would not wait for a slow download. If a file is missing, it says so later."""
    from faceward.inference.store import SFACE, YUNET, ModelStore

    with contextlib.suppress(FacewardError):
        for file in (YUNET, SFACE):
            ModelStore(folder).path(file)


def _orl() -> Path:
    from faceward.demo.faces import CREDIT, fetch_orl

    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "faceward", "orl")
    tell(f"{CREDIT} They are fetched once, into {folder}.")
    try:
        fetch_orl(folder)
    except FacewardError as error:
        raise FacewardError(error.reason, f"{error} --faces takes a folder instead.") from None
    return folder
