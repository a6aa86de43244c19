"""The command line. Each module registers its commands, and imports what is heavy only on use."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from faceward.cli.output import FAILED, tell
from faceward.errors import FacewardError
from faceward.process.ending import end_process
from faceward_storage.errors import StorageError

_INTERRUPTED = 130
COMMANDS = {  # by module, in the order of --help
    "operate": ("serve", "status", "backup", "restore", "purges", "master-key"),
    "enroll": ("enroll",),
    "doors": ("identify", "verify", "quality", "door", "unlearn"),
    "watch": ("watch",),
    "events": ("events", "event"),
    "audit": ("audit",),
    "console": ("console",),
    "augment": ("augment",),
    "people": ("person",),
    "groups": ("group",),
    "collections": ("collection",),
    "models": ("model",),
    "keys": ("key",),
    "evaluate": ("evaluate",),
    "demo": ("demo",),
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # too slow to import for every command

        print(f"faceward {version('faceward')}")
        parser.exit()


def make_parser(command: str = "") -> argparse.ArgumentParser:
    """Given a command, it loads that one's module alone, and so starts a fifth sooner."""
    parser = argparse.ArgumentParser(
        prog="faceward",
        description="Tells a door who is standing at it, or that it does not know them.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    for module in [each for each in COMMANDS if command in COMMANDS[each]] or COMMANDS:
        importlib.import_module(f"{__name__}.{module}").register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """With `argv` it is a part of another program, whose process it never ends."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot take every script.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if argv is None else argv
    status = _run(make_parser(*words[:1]).parse_args(words))
    if argv is None:
        end_process(status)
    return status


def _run(args: argparse.Namespace) -> int:
    try:
        status: int = args.run(args) or 0
        sys.stdout.flush()
        return status
    except FacewardError as error:
        tell(f"faceward: {error} [{error.reason}]")
    except BrokenPipeError:  # as from `| head`; the exit's own flush must not meet it again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (StorageError, OSError) as error:
        tell(f"faceward: {error}")
    except KeyboardInterrupt:
        return _INTERRUPTED
    return FAILED
