"""Remembering what shut someone out when they were erased, and holding their ID to it."""

from collections.abc import Iterable
from datetime import datetime

from faceward import consent
from faceward.app.people import withdrawals
from faceward.errors import FacewardError, Reason
from faceward_storage import erased_people
from faceward_storage.database import Session, Write
from faceward_storage.erased_people import ErasedPerson
from faceward_storage.people import PersonRecord


def remember(write: Write, collection_id: str, erased: Iterable[PersonRecord]) -> None:
    traces = {person.person_id: trace for person in erased if (trace := trace_of(write, person))}
    if traces:
        erased_people.add(write, collection_id, traces)


def trace_of(session: Session, person: PersonRecord) -> ErasedPerson | None:
    withdrawn = None
    if person.rights.withdrawal_time:
        withdrawn = erased_people.consent_fingerprint(session, person.person_id, person.consent)
    reason = _decision_by_hand(person, session.now)
    return ErasedPerson(reason, withdrawn) if reason or withdrawn else None


def _decision_by_hand(person: PersonRecord, now: datetime) -> Reason | None:
    rights = person.rights
    if rights.is_banned:
        return Reason.BANNED
    if rights.suspension_time:
        return Reason.SUSPENDED
    # A visitor's pass ends by itself, and no list would bring them back.
    has_expired = rights.by_hand.end_time is not None and rights.by_hand.end_time <= now
    return Reason.EXPIRED if has_expired and rights.listings else None


def refusal(
    session: Session,
    person_id: str,
    trace: ErasedPerson | None,
    given_consent: str | None,
    *,
    is_import: bool,
) -> FacewardError | None:
    """Why the ID may not be enrolled anew. Enrolling by hand overrules a decision made by hand."""
    if trace is None:
        return None
    if trace.withdrawn_consent:
        given = given_consent or ""
        is_new = trace.withdrawn_consent != erased_people.consent_fingerprint(
            session, person_id, given
        )
        if not (is_new and consent.is_given(given)) or (is_import and consent.is_bare_yes(given)):
            return withdrawals.needs_new_consent(person_id, "Enroll them with a new consent.")
    if trace.reason and is_import:
        return FacewardError(
            Reason.ERASED_WHILE_SHUT_OUT,
            f"{person_id!r} was shut out by hand ({trace.reason}) and then erased, so no import "
            "enrolls them again. If they may enter, enroll them with `faceward person add`.",
        )
    return None
