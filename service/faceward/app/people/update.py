"""Changing one person by hand: who may change what, and what each action lifts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from faceward.app import audit, etags
from faceward.app.people import changes, copies, records, required_consent, withdrawals
from faceward.app.people.badges import BadgeHolders
from faceward.app.people.details import Details, with_list_badges
from faceward.entry.permissions import Caller, Permission, denied
from faceward.errors import FacewardError, invalid
from faceward.replica.replica import Replica
from faceward.text import checks
from faceward_storage.galleries import people
from faceward_storage.galleries.entry_rights import Status
from faceward_storage.galleries.people import PersonRecord


@dataclass(frozen=True, slots=True)
class Lifts:
    """What an update takes away. Each goes by itself."""

    ban: bool = False
    suspension: bool = False
    staff_lists: Sequence[str] = ()


NO_LIFTS = Lifts()


def update(
    replica: Replica,
    caller: Caller,
    collection: str,
    person_id: str,
    details: Details,
    lifts: Lifts = NO_LIFTS,
    etag: str = "",
) -> tuple[PersonRecord, copies.Elsewhere]:
    caller.require(Permission.UPDATE_PEOPLE)
    details = details.checked(caller)
    if (details.status is Status.BANNED and lifts.ban) or (
        details.status is Status.SUSPENDED and lifts.suspension
    ):
        raise invalid(f"An update cannot both set and lift the status {details.status}.")
    with replica.write() as write:
        loaded = replica.collection(caller, collection)
        before, _ = records.find_whole(write, loaded, person_id)
        try:
            after = _changed(caller, before, details, lifts, write.now)
        except FacewardError:
            etags.require(etag, changes.etag(before), repr(before.person_id))
            raise
        if after != before:  # Else this may be the repeat of a call whose reply was lost.
            etags.require(etag, changes.etag(before), repr(before.person_id))
        if after.consent != before.consent and (
            lack := required_consent.refusal(loaded, after.person_id, after.consent)
        ):
            raise lack
        BadgeHolders(loaded.directory).claim(after)
        people.replace(write, loaded.record.id, [after])
        outcome = _outcome(before, after)
        audit.record(write, caller, "update_person", loaded.record.name, after.person_id, outcome)
        # Setting a bar again carries it to copies that an earlier key could not reach.
        if after.rights != before.rights or details.status or details.consent_withdrawn:
            copies.carry_over(write, replica, caller, loaded, [(before, after)], "update_person")
        return after, copies.elsewhere(write, replica, caller, loaded, after)


def _changed(
    caller: Caller, person: PersonRecord, details: Details, lifts: Lifts, now: datetime
) -> PersonRecord:
    if person.rights.is_banned and not caller.may(Permission.BAN):
        raise denied(
            f"{person.person_id!r} is banned. Only an officer or an admin may change a banned "
            "person or lift a ban."
        )
    if details.status is Status.ACTIVE:
        lifts = _meant_by_active(person, lifts)
    person = withdrawals.renewed(_lifted(person, lifts), details.consent, None)
    if person.rights.withdrawal_time and details.consent not in (None, person.consent):
        raise withdrawals.needs_new_consent(person.person_id, "This is no new consent.")
    return details.applied_to(person, now, may_erase=caller.may(Permission.ERASE))


def _meant_by_active(person: PersonRecord, lifts: Lifts) -> Lifts:
    """Someone who saw only the suspension must not lift a ban that has come since."""
    rights = person.rights
    if rights.is_banned and rights.suspensions and not lifts.ban:
        raise invalid(
            f"{person.person_id!r} is both banned and suspended, so say which to lift: `lift_ban` "
            "or `lift_suspension`, or `--lift ban` or `--lift suspension`."
        )
    return replace(lifts, ban=True, suspension=True)


def _lifted(person: PersonRecord, lifts: Lifts) -> PersonRecord:
    rights, badges = person.rights, person.badges
    if lifts.ban:
        rights = replace(rights, ban_time=None)
    if lifts.suspension:
        rights = replace(rights, suspension_time=None)
    for name in lifts.staff_lists:
        rights = rights.without_listing(checks.name(name, "staff list"))
        badges = with_list_badges(badges, name, ())
    return replace(person, rights=rights, badges=badges)


def _outcome(before: PersonRecord, after: PersonRecord) -> str:
    left = [e.staff_list for e in before.rights.listings if not after.rights.listing(e.staff_list)]
    parts = changes.described(before, after), left and f"taken off the lists {', '.join(left)}"
    unseen = "nothing changed" if after == before else "changed nothing that is in force"
    return "; ".join(str(part) for part in parts if part) or unseen
