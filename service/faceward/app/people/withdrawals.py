"""What undoes a withdrawal of consent: a new consent, and nothing else."""

from dataclasses import replace
from datetime import datetime

from faceward.errors import FacewardError, Reason
from faceward.text import consent
from faceward_storage.galleries import consents
from faceward_storage.galleries.people import PersonRecord


def renewed(person: PersonRecord, given: str | None, whole_list: str | None) -> PersonRecord:
    """The person, with their withdrawal undone if this is a new consent.

    `whole_list` is None by hand, the name of a staff list that is complete, or else empty. A file
    that says only "yes", or gives an earlier date, may be older than the withdrawal, unless it is
    the one that reported it.
    """
    rights = person.rights
    if not (rights.withdrawal_time and given and consent.is_given(given)):
        return person
    is_new = consent.has_number(given) and not consents.is_among(given, person.all_consents)
    stated = stated_by(given)
    repeats = any(consents.is_among(each, stated) for each in person.all_consents)
    if whole_list is not None and may_be_older(given, rights.withdrawal_time, repeats):
        has_reported_it = bool(whole_list) and whole_list == rights.withdrawal_list
        is_new = has_reported_it and (is_new or consent.is_bare_yes(given))
    if not is_new:
        return person
    rights = replace(rights, withdrawal_time=None, withdrawal_list="")
    return replace(person, rights=rights).with_consent(given)


def stated_by(given: str) -> list[str]:
    """The consents in a text. The yes of "yes; form-7" may be one that was given long before."""
    return [given, "yes"] if consent.says_yes(given) else [given]


def may_be_older(given: str, withdrawal_time: datetime, repeats: bool) -> bool:
    """It `repeats` an earlier consent if it adds to one, as when a file gains a column."""
    if consent.is_bare_yes(given) or (repeats and not consent.is_dated(given)):
        return True
    return consent.predates(given, withdrawal_time)


def needs_new_consent(person_id: str, then: str) -> FacewardError:
    return FacewardError(
        Reason.CONSENT_REQUIRED,
        f"{person_id!r} has withdrawn their consent. {then} A new consent is a date or a "
        "reference such as form-2291, with other numbers than any that they gave before.",
    )
