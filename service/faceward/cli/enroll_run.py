"""What `faceward enroll` does: reads the source, sends it, and tells the outcome."""

import gc
import os
import signal

from faceward.batch.columns import ColumnMapping
from faceward.batch.dialect import Dialect
from faceward.batch.manifest import read_manifest
from faceward.batch.plan import EnrollmentPlan, Item, PlannedPerson, read_folder
from faceward.batch.report import (
    DEFAULT_REPORT,
    cautions,
    described_change,
    summary,
    totals,
    write_refusals,
)
from faceward.batch.sending import ImportOptions, send_photos
from faceward.batch.syncing import Synced, restore, sync_details
from faceward.batch.table import read_table
from faceward.cli.options import Args, client_of
from faceward.cli.output import NOT_ALL, print_json, printable, progress, tell
from faceward.client import Client
from faceward.errors import FAULTS_OF_THE_SETUP, FacewardError, Reason, invalid
from faceward.v1.admin_pb2 import ROLE_ADMIN

_REFUSALS_SHOWN = 20
_CALL_SECONDS = 900  # One call carries the details of the whole list.
# A plan is many small objects that all stay, and the garbage collector would visit them often.
_OBJECTS_PER_COLLECTION = 200_000
_HOW_TO_CONFIRM = "Check the list with --dry-run. If it is right, add --yes."


def run(args: Args) -> int:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    plan = _read(args)
    report = args.report or DEFAULT_REPORT
    if report.exists() and report.samefile(args.source):
        raise invalid(f"The report would overwrite {args.source}. Name another with --report.")
    options = ImportOptions(args.list, args.sync, args.yes, args.dry_run, args.override_guards)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with client_of(args, timeout=_CALL_SECONDS) as client:
        # A wrong address, key, name or path fails before anything is written.
        collection = client.get_collection().name
        if args.override_guards and client.get_own_key().role != ROLE_ADMIN:
            raise FacewardError(Reason.PERMISSION_DENIED, "Only an admin may override the guards.")
        if args.report:
            args.report.open("a").close()
        synced = _sync_details(args, client, plan, options)
        _send_photos(args, client, plan, options)
        _tell_outcome(args, collection, plan, synced)
        if not args.dry_run:
            calibration = client.wait_until_settled().calibration
            if not calibration.HasField("interval_low"):
                tell(f"Nobody can be matched yet. {calibration.explanation}")
    return NOT_ALL if any(person.refused for person in plan) else 0


def _read(args: Args) -> EnrollmentPlan:
    if os.path.isdir(args.source):  # noqa: PTH112 - never raises
        plan = read_folder(args.source)
    else:
        table = read_table(args.source, ColumnMapping(args.column, args.ignore_column), args.sheet)
        if table.unused:
            tell(f"These columns are not used: {', '.join(table.unused)}. See --column.")
        if table.seems_cut_off:
            message = (
                f"{args.source} seems cut off: it ends in the middle of row "
                f"{table.rows[-1].number}. Export it again, or if it is whole, end that row with a "
                "line break."
            )
            if args.sync:
                raise invalid(message)
            tell(message)
        dialect = Dialect(
            args.date_order,
            args.active_status,
            args.ended_status,
            args.given_consent,
            args.refused_consent,
        )
        plan = read_manifest(table, args.photos or args.source.parent, dialect)
    if not plan:
        raise invalid(f"There is nobody to enroll in {args.source}.")
    return plan


def _sync_details(
    args: Args, client: Client, plan: EnrollmentPlan, options: ImportOptions
) -> Synced:
    try:
        return sync_details(client, plan, options)
    except FacewardError as error:
        if error.reason is not Reason.CONFIRMATION_NEEDED:
            raise
        _tell_refusals(plan)  # Spoilt IDs would explain why so many seem to be missing.
        raise FacewardError(error.reason, f"{error} {_HOW_TO_CONFIRM}", error.code) from None


def _send_photos(args: Args, client: Client, plan: EnrollmentPlan, options: ImportOptions) -> None:
    done: list[PlannedPerson] = []
    try:
        with progress("Checking" if args.dry_run else "Enrolling", len(plan)) as advance:
            for person in send_photos(client, plan, options):
                if person.awaits_photo:
                    restore(client, person, plan, options)
                done.append(person)
                if args.json:
                    print_json(summary(person))
                advance(1)
    except BaseException as error:
        has_begun = any(item.added for person in done for item in person.items)
        if not has_begun and getattr(error, "reason", None) in FAULTS_OF_THE_SETUP:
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


def _tell_outcome(args: Args, collection: str, plan: EnrollmentPlan, synced: Synced) -> None:
    _tell_refusals(plan)
    _write_report(args, plan)
    everyone = [*plan, *synced.missing]
    for caution in cautions(everyone):
        tell(caution)
    sentence = totals(plan, synced.missing, collection, dry_run=args.dry_run)
    if args.json:
        for person in synced.missing:
            print_json(summary(person))
        tell(sentence)
    else:
        listed = ("JOINER", "LEAVER", "RETURNER", "CHANGED")[0 if args.dry_run else 1 :]
        for change in listed:
            for person in everyone:
                if person.change == change:
                    print(printable(described_change(person)))
        print(printable(sentence), flush=True)
    if synced.confirmation_needed and not args.yes:
        tell(f"{synced.confirmation_needed} If it is right, add --yes.")


def _tell_refusals(plan: list[PlannedPerson]) -> None:
    refused = [(person, item) for person in plan for item in person.refused]
    for person, item in refused[:_REFUSALS_SHOWN]:
        where = (item.row and f"row {item.row}", person.person_id, item.file and str(item.file))
        tell(f"{', '.join(part for part in where if part)}: {item.refusal}")
    if len(refused) > _REFUSALS_SHOWN:
        tell(f"… and {len(refused) - _REFUSALS_SHOWN:,} more.")


def _write_report(args: Args, plan: list[PlannedPerson]) -> None:
    report, has_refusals = args.report or DEFAULT_REPORT, any(person.refused for person in plan)
    if has_refusals or report.exists():  # an earlier run's refusals must not pass for this one's
        try:
            write_refusals(report, plan)
        except OSError as error:
            tell(f"The report {report} cannot be written: {error.strerror}. See --report.")
        else:
            if has_refusals:
                tell(f"The refusals are in {report}.")
