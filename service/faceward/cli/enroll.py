"""enroll."""

import signal
from collections import Counter
from pathlib import Path

from faceward.batch.manifest import read_manifest
from faceward.batch.plan import EnrollmentPlan, Item, PlannedPerson, read_folder
from faceward.batch.report import summary, write_refusals
from faceward.batch.sending import send
from faceward.batch.table import read_table
from faceward.cli.options import Args, Commands, client_of, command
from faceward.cli.output import NOT_ALL, print_json, printable, progress, tell
from faceward.client import Client
from faceward.errors import FAULTS_OF_THE_SETUP, FacewardError, Reason, invalid

_DEFAULT_REPORT = Path("faceward-refusals.csv")
_REFUSALS_SHOWN = 20


def register(commands: Commands) -> None:
    add = command(commands, "enroll", enroll, collection=True).add_argument
    add("source", type=Path, metavar="FOLDER|MANIFEST.csv")
    add("--dry-run", action="store_true", help="say what would happen, and store nothing")
    add("--override-guards", action="store_true", help="as twins need; for admins only")
    add("--report", type=Path, metavar="FILE", help=f"of refusals. Default: {_DEFAULT_REPORT}")
    add("--photos", type=Path, metavar="FOLDER", help="where a manifest's paths start from")
    add("--date-order", choices=("dmy", "mdy"), help="how to read a manifest's 01/02/2030")


def enroll(args: Args) -> int:
    """Enroll the people of a folder or a CSV manifest.

    A folder has a subfolder a person, or a file a person, named by their ID. A manifest has the
    columns id and photo, and may have name, consent and expiry. Run again, it finishes an
    interrupted job and stores nothing twice. Exits with 3 if any photo or row was refused.
    """
    plan = _read(args)
    report = args.report or _DEFAULT_REPORT
    if report.exists() and report.samefile(args.source):
        raise invalid(f"The report would overwrite {args.source}. Name another with --report.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with client_of(args) as client:
        client.get_collection()  # a wrong address, key or name fails before anything is written
        if args.report:
            args.report.open("a").close()  # and a wrong path before the work
        _send(args, client, plan)
        if not args.dry_run:
            calibration = client.wait_until_settled().calibration
            if not calibration.HasField("interval_low"):
                tell(f"Nobody can be matched yet. {calibration.explanation}")
    return NOT_ALL if any(entry.refused for entry in plan) else 0


def _read(args: Args) -> EnrollmentPlan:
    if args.source.is_dir():
        plan = read_folder(args.source)
    else:
        table = read_table(args.source)
        if table.unused:
            tell(f"These columns are not used: {', '.join(table.unused)}.")
        plan = read_manifest(table, args.photos or args.source.parent, args.date_order)
    if not plan:
        raise invalid(f"There is nobody to enroll in {args.source}.")
    return plan


def _send(args: Args, client: Client, plan: EnrollmentPlan) -> None:
    done: list[PlannedPerson] = []
    entries = send(client, plan, dry_run=args.dry_run, override_guards=args.override_guards)
    try:
        with progress("Checking" if args.dry_run else "Enrolling", len(plan)) as advance:
            for entry in entries:
                done.append(entry)
                if args.json:
                    print_json(summary(entry))
                advance(1)
    except BaseException as error:
        if not done and isinstance(error, FacewardError) and error.reason in FAULTS_OF_THE_SETUP:
            raise
        message = (
            f"Stopped after {len(done):,} of {len(plan):,} people. Run the same command again to "
            "finish: nothing is stored twice."
        )
        stop = PlannedPerson("", [Item(None, refusal=FacewardError(Reason.UNAVAILABLE, message))])
        _tell_refusals(done)
        _write_report(args, [stop, *plan])
        tell(message)
        raise
    _tell_refusals(plan)
    _write_report(args, plan)
    if args.json:
        tell(_totals(args, plan))
    else:
        print(printable(_totals(args, plan)), flush=True)


def _tell_refusals(plan: list[PlannedPerson]) -> None:
    refused = [(entry, item) for entry in plan for item in entry.refused]
    for entry, item in refused[:_REFUSALS_SHOWN]:
        where = (item.row and f"row {item.row}", entry.person_id, item.file and str(item.file))
        tell(f"{', '.join(part for part in where if part)}: {item.refusal}")
    if len(refused) > _REFUSALS_SHOWN:
        tell(f"… and {len(refused) - _REFUSALS_SHOWN:,} more.")


def _write_report(args: Args, plan: list[PlannedPerson]) -> None:
    report, has_refusals = args.report or _DEFAULT_REPORT, any(entry.refused for entry in plan)
    if has_refusals or report.exists():  # an earlier run's refusals must not pass for this one's
        try:
            write_refusals(report, plan)
        except OSError as error:
            tell(f"The report {report} cannot be written: {error.strerror}. See --report.")
        else:
            if has_refusals:
                tell(f"The refusals are in {report}.")


def _totals(args: Args, plan: EnrollmentPlan) -> str:
    photos = Counter(item.status for entry in plan for item in entry.items)
    people = [entry for entry in plan if entry.person_id]
    enrolled = sum(len(entry.refused) < len(entry.items) for entry in people)
    return (
        f"{'A dry run stores nothing. It would enroll' if args.dry_run else 'Enrolled'} "
        f"{enrolled:,} of {len(people):,} people in {args.collection}. Photos: "
        f"{photos['ADDED']:,} added, {photos['DUPLICATE']:,} there already, "
        f"{photos['REFUSED']:,} refused."
    )
