"""Whether an ID may be enrolled, or get more photos, whatever the photos show."""

from faceward.app.enrollment.pending import PendingEnrollment
from faceward.app.enrollment.preparer import Expect, PreparedEnrollment
from faceward.app.people import erased, records, required_consent, withdrawals
from faceward.app.people.returns import refuse_reused_id
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason, invalid
from faceward.replica.collection import LoadedCollection
from faceward_storage.database import Session
from faceward_storage.galleries.entry_rights import Status
from faceward_storage.galleries.people import PersonRecord


def refusal(
    session: Session, caller: Caller, loaded: LoadedCollection, pending: PendingEnrollment
) -> FacewardError | None:
    try:
        if pending.before is None:
            _check_newcomer(session, caller, loaded, pending)
        else:
            _check_enrolled(session, caller, loaded, pending.before, pending.prepared)
    except FacewardError as error:
        return error
    if pending.before and pending.prepared.original:
        return None  # A copy may bring them a ban or take a group away, which must not be held up.
    return lack_of_consent(loaded, pending)


def lack_of_consent(loaded: LoadedCollection, pending: PendingEnrollment) -> FacewardError | None:
    before, original = pending.before, pending.prepared.original
    given = original.consent or None if original else pending.prepared.details.consent
    reference = before.consent if before and given is None else given or ""
    if original and original.rights.withdrawal_time:
        reference = ""
    return required_consent.refusal(loaded, pending.person_id, reference)


def _check_newcomer(
    session: Session, caller: Caller, loaded: LoadedCollection, pending: PendingEnrollment
) -> None:
    prepared, original = pending.prepared, pending.prepared.original
    if prepared.expect is Expect.EXISTING:
        raise records.not_found(loaded, pending.person_id)
    if original and not original.rights.is_searched:
        raise withdrawals.needs_new_consent(pending.person_id, "No copy is made without a new one.")
    given = original.consent if original else prepared.details.consent
    trace = erased.unless_brought(session, pending.trace, original) if original else pending.trace
    if error := erased.refusal(
        session, caller, pending.person_id, trace, given, is_import=prepared.is_import
    ):
        raise error


def _check_enrolled(
    session: Session,
    caller: Caller,
    loaded: LoadedCollection,
    person: PersonRecord,
    prepared: PreparedEnrollment,
) -> None:
    person_id, rights = person.person_id, person.rights
    if person.damaged or (loaded.dimension and not person.template):
        raise records.damaged(person_id)
    if person.is_due(session.now):
        raise FacewardError(
            Reason.UNAVAILABLE,
            f"By this server's clock {person_id!r} has expired, but the clock has leapt, so "
            "nobody is purged. Set the clock right, or delete the person first.",
        )
    only_adds = prepared.expect is not Expect.NEW and not prepared.replace_photos
    if rights.is_banned and not (only_adds and caller.may(Permission.BAN)):
        message = f"{person_id!r} is banned. Only an officer or an admin can lift a ban."
        raise FacewardError(Reason.BANNED, message)
    if prepared.expect is Expect.NEW:
        raise FacewardError(Reason.PERSON_EXISTS, f"Someone already has the ID {person_id!r}.")
    if rights.withdrawal_time and not prepared.original:
        raise withdrawals.needs_new_consent(person_id, "Update them with a new consent first.")
    if prepared.details.status is Status.ACTIVE and rights.status is not Status.ACTIVE:
        raise invalid(
            f"{person_id!r} is {rights.status}, and enrolling does not lift that. Update the "
            "person's status instead."
        )
    if prepared.staff_list:
        refuse_reused_id(person, prepared.details, session.now)
