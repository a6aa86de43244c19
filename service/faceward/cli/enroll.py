"""The options of enroll."""

import argparse
from pathlib import Path

from faceward.batch.columns import HEADINGS, heading_key
from faceward.batch.report import DEFAULT_REPORT
from faceward.cli.options import Args, Commands, command, text


def register(commands: Commands) -> None:
    parser = command(commands, "enroll", enroll, collection=True)
    add = parser.add_argument
    add("source", type=Path, metavar="FOLDER|FILE.csv|FILE.xlsx")
    add(
        "--sync",
        action="store_true",
        help="the file is the whole list: suspend those whom it lacks, and let a blank clear",
    )
    add("--dry-run", action="store_true", help="list joiners, leavers and changes; store nothing")
    add(
        "--yes",
        "--force",
        action="store_true",
        help="even if it shuts out over a tenth of the site",
    )
    add("--list", default="default", type=text, metavar="NAME", help="if a site has several lists")
    add("--override-guards", action="store_true", help="as twins need; for admins only")
    add("--report", type=Path, metavar="FILE", help=f"of refusals. Default: {DEFAULT_REPORT}")
    add = parser.add_argument_group("reading a manifest").add_argument
    add("--photos", type=Path, metavar="FOLDER", help="where its paths start from")
    add("--sheet", default="", metavar="NAME", help="which sheet of a workbook")
    add("--date-order", choices=("dmy", "mdy"), help="how to read 01/02/2030")
    add(
        "--column",
        action="append",
        default=[],
        type=column,
        metavar="MEANING=HEADING",
        help=f"which column is which; may be repeated. Meanings: {', '.join(HEADINGS)}",
    )
    about = "a column that does not matter, whatever it looks like; may be repeated"
    add("--ignore-column", action="append", default=[], metavar="HEADING", help=about)
    for flag, meaning in (
        ("--active-status", "a status that may enter"),
        ("--ended-status", "a status that has left"),
        ("--given-consent", "consent that is given"),
        ("--refused-consent", "consent that is refused or withdrawn"),
    ):
        about = f"your site's word for {meaning}; may be repeated"
        add(flag, action="append", default=[], metavar="WORD", help=about)


def column(value: str) -> tuple[str, str]:
    meaning, equals, heading = value.partition("=")
    meanings = {heading_key(each): each for each in HEADINGS} | {
        "group": "groups",
        "badges": "badge",
    }
    if not equals or heading_key(meaning) not in meanings:
        raise argparse.ArgumentTypeError(
            f"{value!r} is not MEANING=HEADING, such as 'id=Staff code'. The meanings are: "
            f"{', '.join(HEADINGS)}"
        )
    return meanings[heading_key(meaning)], heading.strip()


def enroll(args: Args) -> int:
    """Enroll the people of a folder, a CSV manifest or an Excel workbook.

    A folder has one subfolder or one picture per person, named by their ID. A manifest has an id
    column, and may have photo, name, consent, expiry, start, status, groups and badge. A row with
    a past expiry, withdrawn consent or a status such as Terminated suspends that person. Run again,
    it finishes an interrupted job and stores nothing twice. Exits with 3 if anything was refused.
    """
    from faceward.cli import enroll_run

    return enroll_run.run(args)
