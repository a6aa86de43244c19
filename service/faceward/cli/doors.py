"""identify, verify, quality, door reset, and unlearn."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from faceward.batch.folders import pictures_in
from faceward.cli import door_state, door_view
from faceward.cli.options import Args, Commands, client_of, command, group, text
from faceward.cli.output import FAILED, NOT_ALL, plain, progress, show, show_all
from faceward.client import Decision, Identification
from faceward.errors import FacewardError, Reason, invalid

_COLUMNS = ("file", "decision", "person_id", "liveness", "filter_output", "interval_low", "detail")
_FAULTS_OF_THE_FILE = (
    Reason.UNREADABLE_FILE,
    Reason.EMPTY_FILE,
    Reason.NOT_A_PICTURE,
    Reason.DAMAGED_PICTURE,
    Reason.PICTURE_TOO_LARGE,
)
_FILES_AT_ONCE = 4
_ABOUT_VISIT = "fuse the files, as one visit's frames, to one decision"


def register(commands: Commands) -> None:
    parser = command(commands, "identify", identify, collection=True)
    parser.add_argument("paths", nargs="+", type=Path, metavar="FILE|FOLDER")
    parser.add_argument("--visit", action="store_true", help=_ABOUT_VISIT)
    parser = command(commands, "verify", verify, collection=True)
    parser.add_argument("person", type=text, metavar="PERSON", help="their ID, or their badge")
    parser.add_argument("paths", nargs="+", type=Path, metavar="FILE|FOLDER")
    parser.add_argument("--badge", action="store_true", help="PERSON is a badge's number")
    parser.add_argument("--visit", action="store_true", help=_ABOUT_VISIT)
    parser = command(commands, "quality", quality, collection=True)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--reference", type=Path, metavar="FILE", help="a picture of the same size")

    door = group(commands, "door", "List, close and open doors, and see what they have learnt.")
    door_state.register(door)
    door_view.register(door)
    command(door, "reset", reset_door).add_argument("name", type=text, metavar="KEY")
    whose = command(commands, "unlearn", unlearn, collection=True).add_mutually_exclusive_group(
        required=True
    )
    whose.add_argument("person", nargs="?", type=_person_id, metavar="PERSON")
    whose.add_argument("--all", action="store_true", help="of everyone in the collection")


def _person_id(value: str) -> str:
    """Refuses an empty one, as from an unset shell variable, which the API reads as everyone."""
    if not value:
        raise argparse.ArgumentTypeError("the ID is empty")
    return text(value)


def _row(file: Path, decide: Callable[[Path], Identification]) -> dict[str, Any]:
    try:
        result = decide(file)
    except FacewardError as error:
        if error.reason not in _FAULTS_OF_THE_FILE:
            raise
        result = Identification(Decision.UNUSABLE, reason=error.reason, detail=error.message)
    return {"file": str(file), **result.as_json()}


def _files(paths: list[Path]) -> list[Path]:
    if files := [file for p in paths for file in (pictures_in(p) if p.is_dir() else [p])]:
        return files
    raise invalid(f"There are no pictures in {paths[0]}.")


def identify(args: Args) -> int:
    """Say who is in each picture.

    Exits with 0 if every file was a picture, whatever the decisions.
    """
    files = _files(args.paths)
    faults = []

    def rows() -> Iterator[dict[str, Any]]:
        if args.visit:
            yield _row(args.paths[0], lambda _: client.identify_visit(files))
            return
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(_FILES_AT_ONCE)
        try:
            yield from pool.map(lambda file: _row(file, client.identify), files)
        finally:
            pool.shutdown(cancel_futures=True)

    def counted() -> Iterator[dict[str, Any]]:
        for row in rows():
            faults.append(row["reason"] in _FAULTS_OF_THE_FILE)
            advance(1)
            yield row

    with client_of(args) as client, progress("Identifying", len(files)) as advance:
        show_all(args, counted(), _COLUMNS)
    return FAILED if any(faults) else 0


def verify(args: Args) -> int:
    """Say whether a picture, or a visit, shows this person.

    Exits with 0 on MATCH alone, and with 3 on any other decision.
    """
    files = _files(args.paths)
    if len(files) > 1 and not args.visit:
        raise invalid("Give one picture, or --visit for the frames of one visit.")
    person_id, badge = ("", args.person) if args.badge else (args.person, "")
    with client_of(args) as client:
        if args.visit:
            row = _row(args.paths[0], lambda _: client.verify_visit(person_id, files, badge=badge))
        else:
            row = _row(files[0], lambda file: client.verify(person_id, file, badge=badge))
    show_all(args, [row], _COLUMNS)
    return 0 if row["decision"] == Decision.MATCH else NOT_ALL


def quality(args: Args) -> None:
    """Rate a photo, and give its PSNR against a reference or its reconstruction."""
    with client_of(args) as client:
        row = {"file": str(args.file), **plain(client.quality(args.file, args.reference))}
    measures = [] if args.json else row.pop("measures")
    show(args, row)
    if measures:
        print()
        show_all(args, measures, ("name", "value", "acceptable", "advice"))


def reset_door(args: Args) -> None:
    """Forget a door's view and liveness calibration, as after a change of camera."""
    with client_of(args) as client:
        door = client.reset_door(args.name)
    show(args, plain(door), f"{door.name} starts again from the threshold {door.threshold:g}.")


def unlearn(args: Args) -> None:
    """Erase the photos that were learnt from visits. Enrolled photos stay."""
    with client_of(args) as client:
        erased = client.delete_learnt_photos(args.person or "")
    photos = f"{erased.photos:,} learnt photo{'' if erased.photos == 1 else 's'}"
    people = f"{erased.people:,} {'person' if erased.people == 1 else 'people'}"
    show(args, plain(erased), f"Erased {photos} of {people}.")
