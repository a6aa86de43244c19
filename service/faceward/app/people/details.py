"""Changing a person's details: who may change what, and how the audit trail describes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from faceward import checks
from faceward.app import audit
from faceward.app.people import records
from faceward.errors import invalid
from faceward.permissions import Caller, Permission, denied
from faceward.replica.replica import Replica
from faceward_storage import people
from faceward_storage.people import PersonRecord
from faceward_storage.people_access import Access, Status, Suspension

T = TypeVar("T")
# The audit trail outlives a person, so it does not get these fields' values.
_PRIVATE_FIELDS = ("name", "consent")


@dataclass(frozen=True, slots=True)
class Details:
    """A change to what is known about a person. None leaves a value as it is."""

    name: str | None = None
    consent: str | None = None
    expire_time: datetime | None = None
    never_expires: bool = False
    status: Status | None = None
    start_time: datetime | None = None
    groups: Sequence[str] | None = None

    def checked(self, caller: Caller) -> "Details":
        if self.status is Status.BANNED:
            caller.require(Permission.BAN)
        return Details(
            self.name and checks.text(self.name, "name"),
            self.consent and checks.text(self.consent, "consent reference"),
            self.expire_time and checks.expiry(self.expire_time),
            self.never_expires,
            self.status,
            self.start_time,
            None if self.groups is None else checks.groups(self.groups),
        )

    def applied_to(self, person: PersonRecord, *, may_erase: bool) -> PersonRecord:
        """Without `may_erase`, an earlier expiry ends access and leaves the erasure where it is."""
        expiry = None if self.never_expires else _or(self.expire_time, person.expire_time)
        if (self.start_time or self.expire_time) and expiry:
            start = self.start_time or person.access.start_time
            if start and start >= expiry:
                raise invalid(
                    f"The start {_shown(start)} is not before the expiry {_shown(expiry)}, so the "
                    "person could never enter."
                )
        purge_time = person.purge_time
        if expiry != person.expire_time:
            purge_time = expiry if may_erase else _later(expiry, purge_time)
        return replace(
            person,
            name=_or(self.name, person.name),
            consent=_or(self.consent, person.consent),
            expire_time=expiry,
            purge_time=purge_time,
            access=self._access(person.access),
        )

    def _access(self, old: Access) -> Access:
        suspension = old.suspension
        if self.status:
            suspension = Suspension.BY_HAND if self.status is Status.SUSPENDED else None
        groups = tuple(_or(self.groups, old.groups))
        return Access(
            self.status or old.status, self.start_time or old.start_time, groups, suspension
        )


def update(
    replica: Replica, caller: Caller, collection: str, person_id: str, details: Details
) -> tuple[PersonRecord, list[str]]:
    """The changed person, and the names of the other collections that hold the ID."""
    caller.require(Permission.UPDATE_PEOPLE)
    details = details.checked(caller)
    with replica.write() as write:
        loaded = replica.collection(caller, collection)
        before, _ = records.find_whole(write, loaded, person_id)
        if before.access.is_banned and not caller.may(Permission.BAN):
            raise denied(
                f"{before.person_id!r} is banned. Only an officer or an admin may change a banned "
                "person or lift a ban."
            )
        after = details.applied_to(before, may_erase=caller.may(Permission.ERASE))
        people.replace(write, loaded.record.id, [after])
        outcome = described_change(before, after) or "nothing changed"
        audit.record(write, caller, "update_person", loaded.record.name, after.person_id, outcome)
        return after, records.other_holders(write, replica, caller, loaded, after.person_id)


def copied_details(original: PersonRecord, person: PersonRecord, *, is_new: bool) -> PersonRecord:
    """A copy lifts no ban or suspension, and brings nobody's erasure forward."""
    access, old = original.access, person.access
    keeps_status = old.is_blocked_by_hand or (old.suspension and not access.is_blocked_by_hand)
    if keeps_status and not access.is_banned:
        access = replace(access, status=old.status, suspension=old.suspension)
    if original.expire_time:
        purge_time = (
            original.purge_time if is_new else _later(original.purge_time, person.purge_time)
        )
        person = replace(person, expire_time=original.expire_time, purge_time=purge_time)
    return replace(
        person,
        name=original.name or person.name,
        consent=original.consent or person.consent,
        lambdas=original.lambdas or person.lambdas,
        staff_list=original.staff_list or person.staff_list,
        access=replace(
            access,
            start_time=access.start_time or old.start_time,
            groups=access.groups or old.groups,
        ),
    )


def _later(first: datetime | None, second: datetime | None) -> datetime | None:
    """None stands for never."""
    return first and second and max(first, second)


def changed_fields(before: PersonRecord, after: PersonRecord) -> dict[str, object]:
    """The new values, by their names in the API."""
    old, new = _fields(before), _fields(after)
    return {name: value for name, value in new.items() if value != old[name]}


def described_change(before: PersonRecord, after: PersonRecord) -> str:
    """Such as `changed name; status: banned`. Empty if nothing changed."""
    parts = [
        name if name in _PRIVATE_FIELDS else f"{name}: {_shown(value)}"
        for name, value in changed_fields(before, after).items()
    ]
    return f"changed {'; '.join(parts)}" if parts else ""


def _fields(person: PersonRecord) -> dict[str, object]:
    return {
        "name": person.name,
        "consent": person.consent,
        "status": person.access.status,
        "suspension": person.access.suspension,
        "start_time": person.access.start_time,
        "expire_time": person.expire_time,
        "purge_time": person.purge_time,
        "groups": person.access.groups,
    }


def _shown(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return (", ".join(value) if isinstance(value, tuple) else str(value or "")) or "none"


def _or(new: T | None, old: T) -> T:
    return old if new is None else new
