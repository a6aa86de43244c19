"""The command line. Each module registers its commands, and imports what is heavy only on use."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from faceward.cli import (
    audit,
    augment,
    collections,
    console,
    demo,
    doors,
    enroll,
    evaluate,
    events,
    groups,
    keys,
    models,
    operate,
    people,
    watch,
)
from faceward.cli.output import FAILED, tell
from faceward.errors import FacewardError
from faceward.process.ending import end_process
from faceward_storage.errors import StorageError

_INTERRUPTED = 130
_MODULES = (  # in the order of --help
    operate,
    enroll,
    doors,
    watch,
    events,
    audit,
    console,
    augment,
    people,
    groups,
    collections,
    models,
    keys,
    evaluate,
    demo,
)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # too slow to import for every command

        print(f"faceward {version('faceward')}")
        parser.exit()


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="faceward",
        description="Tells a door who is standing at it, or that it does not know them.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    for module in _MODULES:
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """With `argv` it is a part of another program, whose process it never ends."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot take every script.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = make_parser().parse_args(argv)
    status = _run(args)
    if argv is None and getattr(args, "ends_process", False):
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
