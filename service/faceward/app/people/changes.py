"""Telling that a person's details have changed, and which."""

from datetime import datetime

from faceward.app import etags
from faceward_storage.galleries import entry_rights
from faceward_storage.galleries.people import PersonRecord

# The audit trail outlives a person, so it does not get these fields' values.
_PRIVATE_FIELDS = ("name", "consent", "badges")


def etag(person: PersonRecord) -> str:
    """Photos do not count, since learning and fitting change them unasked."""
    times = (time and time.timestamp() for time in (person.create_time, person.purge_time))
    rights = entry_rights.to_json(person.rights)
    return etags.etag_of(person.name, person.consent, person.badges, rights, *times)


def changed_fields(before: PersonRecord, after: PersonRecord) -> dict[str, object]:
    """The new values, by their names in the API."""
    old, new = _fields(before), _fields(after)
    return {name: value for name, value in new.items() if value != old[name]}


def described(before: PersonRecord, after: PersonRecord) -> str:
    """Such as `changed name; status: banned`. Empty if nothing that is in force changed."""
    parts = [
        name if name in _PRIVATE_FIELDS else f"{name}: {shown(value)}"
        for name, value in changed_fields(before, after).items()
    ]
    return f"changed {'; '.join(parts)}" if parts else ""


def shown(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return (", ".join(value) if isinstance(value, tuple) else str(value or "")) or "none"


def _fields(person: PersonRecord) -> dict[str, object]:
    rights, terms = person.rights, person.rights.terms
    return {
        "name": person.name,
        "consent": person.consent,
        "status": rights.status,
        "suspension": rights.suspensions,
        "start_time": terms.start_time,
        "expire_time": terms.end_time,
        "purge_time": person.purge_time,
        "groups": terms.groups,
        "badges": person.badge_numbers,
    }
