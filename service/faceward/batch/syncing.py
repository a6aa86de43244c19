"""Sending a plan's details to the server, and learning from it which photos have to follow."""

import contextlib
import hashlib
import stat
from pathlib import Path
from typing import NamedTuple

from faceward import limits
from faceward.batch.plan import EnrollmentPlan, Item, PlannedPerson
from faceward.batch.sending import ImportOptions, refusal_in
from faceward.client import Client
from faceward.client.details import Details
from faceward.errors import Reason, invalid
from faceward.v1 import enrollment_pb2, sync_pb2
from faceward.v1.people_pb2 import Suspension

_NO_FILES_SHA256 = bytes(32)
_GUARDS = (Reason.ALREADY_ENROLLED, Reason.NOT_THIS_PERSON)


class Synced(NamedTuple):
    missing: list[PlannedPerson]  # those who are suspended because the plan lacks them
    confirmation_needed: str  # in a dry run, why it would be


def sync_details(client: Client, plan: EnrollmentPlan, options: ImportOptions) -> Synced:
    people = [person for person in plan if person.person_id]
    digests = [_digests(each) if _may_restore(each, options) else [] for each in people]
    response = client.sync_people(
        [
            _listed(person, _sent(person, own, options), options)
            for person, own in zip(people, digests, strict=True)
        ],
        staff_list=options.staff_list,
        complete=options.sync,
        confirmed=options.confirmed,
        dry_run=options.dry_run,
        ending_columns=plan.ending_columns,
    )
    for person, own, answer in zip(people, digests, response.people, strict=True):
        _record(person, answer)
        for (item, _), photo in zip(own, answer.photos if options.sync else (), strict=False):
            item.is_stored = photo.status == enrollment_pb2.PHOTO_STATUS_DUPLICATE
            if photo.reason and not (options.override_guards and photo.reason in _GUARDS):
                item.refusal = refusal_in(photo)
        _settle_items(person, answer, options)
    missing = [PlannedPerson(answer.person_id, name=answer.name) for answer in response.missing]
    for person, answer in zip(missing, response.missing, strict=True):
        _record(person, answer)
    return Synced(missing, response.confirmation_needed)


def restore(
    client: Client, person: PlannedPerson, plan: EnrollmentPlan, options: ImportOptions
) -> None:
    """Lists someone again who awaited a photo, if one has been accepted as theirs."""
    if all(item.refusal for item in person.items):
        return
    listed = _listed(person, [], options)
    listed.standing = sync_pb2.STANDING_ACTIVE
    [answer] = client.sync_people(
        [listed],
        staff_list=options.staff_list,
        dry_run=options.dry_run,
        ending_columns=plan.ending_columns,
    ).people
    _record(person, answer)
    if answer.reason:
        person.items.append(Item(None, person.row, refusal_in(answer)))


def _may_restore(person: PlannedPerson, options: ImportOptions) -> bool:
    """Then the server has to know whether the row's photos are those that the person has."""
    says_so = person.is_active or person.expire_time or person.consent
    return not person.ending and bool(options.sync or says_so)


def _sent(
    person: PlannedPerson, digests: list[tuple[Item, bytes]], options: ImportOptions
) -> list[bytes]:
    """A photo that is named and cannot be read is not one that the person has."""
    if not digests and _may_restore(person, options) and any(item.file for item in person.items):
        return [_NO_FILES_SHA256]
    return [digest for _, digest in digests]


def _digests(person: PlannedPerson) -> list[tuple[Item, bytes]]:
    items = (item for item in person.items if item.is_to_be_sent)
    return [(item, digest) for item in items if item.file and (digest := _sha256(item.file))]


def _sha256(file: Path) -> bytes | None:
    """None for a file that is no photo by its kind or size. Sending it will name the cause."""
    with contextlib.suppress(OSError):
        found = file.stat()
        if stat.S_ISREG(found.st_mode) and found.st_size <= limits.PHOTO_BYTES:
            return hashlib.sha256(file.read_bytes()).digest()
    return None


def _listed(
    person: PlannedPerson, digests: list[bytes], options: ImportOptions
) -> sync_pb2.ListedPerson:
    if ending := person.ending:
        details = Details(consent_withdrawn=ending.withdraws_consent)
        standing = (
            sync_pb2.STANDING_LEFT if ending.has_left else sync_pb2.STANDING_CONSENT_WITHDRAWN
        )
    elif person.is_unreadable:
        details, standing = Details(), sync_pb2.STANDING_UNREADABLE
    else:
        details = Details(**person.details(blanks_clear=options.sync))
        standing = sync_pb2.STANDING_ACTIVE if person.is_active else sync_pb2.STANDING_UNSPECIFIED
    return sync_pb2.ListedPerson(
        person_id=person.person_id,
        details=details.message(),
        standing=standing,
        photo_sha256=digests,
    )


def _record(person: PlannedPerson, answer: sync_pb2.SyncedPerson) -> None:
    person.photo_count = answer.photo_count
    person.listed_change = sync_pb2.Change.Name(answer.change).removeprefix("CHANGE_")
    person.changed_fields = list(answer.changed_fields)
    person.admitted_in = list(answer.admitted_in)
    person.awaits_photo = answer.awaits_photo
    if answer.suspension:
        person.suspension = Suspension.Name(answer.suspension).removeprefix("SUSPENSION_")


def _settle_items(
    person: PlannedPerson, answer: sync_pb2.SyncedPerson, options: ImportOptions
) -> None:
    """Leaves to be sent only the photos of someone who is, or can be, enrolled and may enter."""
    if answer.reason == Reason.BADGE_EXISTS:  # The rest of their row is in.
        person.items.append(Item(None, person.row, refusal_in(answer)))
    elif answer.reason:
        person.refuse(refusal_in(answer))
    if answer.suspension:
        # A whole staff list names those who left long ago. In another manifest it is a mistake.
        if person.items and not (answer.photo_count or options.sync):
            person.refuse(invalid(person.ending.why if person.ending else "The expiry has passed."))
        person.items = person.refused
    elif not (person.items or answer.photo_count):
        person.refuse(invalid("The row names no photo, and nobody is enrolled under this ID."))
