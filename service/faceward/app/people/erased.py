"""Remembering what shut someone out when they were erased, and holding their ID to it."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from faceward.app.people import withdrawals
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason
from faceward.replica.collection import LoadedCollection
from faceward.text import consent
from faceward_storage.database import Session, Write
from faceward_storage.galleries import consents, erased_people, people
from faceward_storage.galleries.erased_people import ErasedPerson
from faceward_storage.galleries.people import PersonRecord


def remember(write: Write, collection_id: str, erased: Iterable[PersonRecord]) -> None:
    traces = {person.person_id: trace for person in erased if (trace := trace_of(write, person))}
    hold_to(write, collection_id, traces)


def hold_to(write: Write, collection_id: str, traces: Mapping[str, ErasedPerson]) -> None:
    """Besides what the IDs are held to already."""
    if traces:
        old = erased_people.get(write, collection_id, traces)
        erased_people.add(
            write, collection_id, {i: e.joined(old.get(i)) for i, e in traces.items()}
        )


def copy(write: Write, source: LoadedCollection, destination: LoadedCollection) -> None:
    """Of the erased, and of those who are shut out and were not copied. The source may go next."""
    source_id, destination_id = source.record.id, destination.record.id
    held = people.ids(write, destination_id)
    erased_people.copy(write, source_id, destination_id, held)
    left_behind = people.get(write, source_id, source.directory.shut_out().difference(held))
    remember(write, destination_id, left_behind.values())


def unless_brought(
    session: Session, trace: ErasedPerson | None, original: PersonRecord
) -> ErasedPerson | None:
    """Without what a copy of `original` brings itself, and so cannot escape."""
    if trace is None or (own := trace_of(session, original)) is None:
        return trace
    reason = None if trace.reason == own.reason else trace.reason
    if own.withdrawal_time:
        return ErasedPerson(reason, None, None)
    return trace._replace(reason=reason)


def trace_of(session: Session, person: PersonRecord) -> ErasedPerson | None:
    reason, withdrawn = _decision_by_hand(person, session.now), None
    if time := person.rights.withdrawal_time:
        withdrawn = consents.fingerprints(session, person.person_id, person.all_consents)
    return ErasedPerson(reason, withdrawn, time) if reason or time else None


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
    caller: Caller,
    person_id: str,
    trace: ErasedPerson | None,
    given_consent: str | None,
    *,
    is_import: bool,
) -> FacewardError | None:
    """Why the ID may not be enrolled anew. Enrolling by hand overrules a decision made by hand."""
    if trace is None:
        return None
    if trace.withdrawal_time:
        given = given_consent or ""
        own = consents.fingerprints(session, person_id, [given])
        earlier = trace.withdrawn_consent or ""
        is_new = consent.has_number(given) and not consents.are_among(own, earlier)
        if not (is_new and consent.is_given(given)):
            return withdrawals.needs_new_consent(person_id, "Enroll them with a new consent.")
        stated = consents.fingerprints(session, person_id, withdrawals.stated_by(given))
        repeats = any(consents.are_among(each, stated) for each in earlier.splitlines())
        if is_import and withdrawals.may_be_older(given, trace.withdrawal_time, repeats):
            return FacewardError(
                Reason.CONSENT_REQUIRED,
                f"{person_id!r} has withdrawn their consent, and this one may be older than that. "
                "Give the row a consent that is dated since the withdrawal, or enroll them with "
                "`faceward person add --consent`.",
            )
    if trace.reason and is_import:
        return FacewardError(
            Reason.ERASED_WHILE_SHUT_OUT,
            f"{person_id!r} was shut out by hand ({trace.reason}) and then erased, so no import "
            "enrolls them again. If they may enter, enroll them with `faceward person add`.",
        )
    if trace.reason == Reason.BANNED and not caller.may(Permission.BAN):
        return FacewardError(
            Reason.ERASED_WHILE_SHUT_OUT,
            f"{person_id!r} was banned and then erased. Only an admin may use that ID again.",
        )
    return None
