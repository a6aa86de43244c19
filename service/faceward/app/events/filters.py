"""What a caller asks of the events: checking it, and recording that they asked."""

from faceward import limits
from faceward.app.audit import AuditTrail
from faceward.app.people import search
from faceward.entry.permissions import Caller, Permission
from faceward.errors import Reason, invalid
from faceward.replica.replica import Replica
from faceward.text import checks
from faceward_storage.audit_trail.events import EventFilter

_MOST_NAMESAKES = 1_000
_MOST_NAMED_IN_THE_TRAIL = 10


def allowed(replica: Replica, caller: Caller, wanted: EventFilter) -> EventFilter:
    """The filter, checked, narrowed to the caller's collections, and with its name looked up."""
    caller.require(Permission.READ_EVENTS)
    for name in wanted.collections:
        caller.require_collection(checks.name(name, "collection"))
    if wanted.reason and wanted.reason not in Reason.__members__:
        raise invalid(f"There is no reason named {wanted.reason[:40]!r}.")
    wanted = wanted._replace(
        collections=wanted.collections or caller.collections,
        key=wanted.key and checks.name(wanted.key, "key"),
        person_id=wanted.person_id and checks.person_id(wanted.person_id),
    )
    return wanted._replace(people=_people_named(replica, wanted)) if wanted.name else wanted


def _people_named(replica: Replica, wanted: EventFilter) -> list[tuple[str, str]]:
    if not (prefixes := search.words(checks.text(wanted.name, "name", limits.ID_CHARACTERS))):
        raise invalid("The name to look for has only spaces.")
    found = [
        (loaded.record.name, entry.partition(" ")[2])
        for loaded in replica.collections
        if not wanted.collections or loaded.record.name in wanted.collections
        for entry in search.search(replica, loaded, prefixes, "", _MOST_NAMESAKES + 1)
    ]
    if len(found) > _MOST_NAMESAKES:
        raise invalid(f"Over {_MOST_NAMESAKES:,} people have such a name. Give more of it.")
    return found


def note_reading(
    trail: AuditTrail, caller: Caller, action: str, wanted: EventFilter, *, each_time: bool = False
) -> None:
    """Under each person who was asked for. The trail never holds a name."""
    collection = wanted.collections[0] if len(wanted.collections) == 1 else ""
    about = [(collection, wanted.person_id)]
    if 0 < len(wanted.people) <= _MOST_NAMED_IN_THE_TRAIL:
        about = list(wanted.people)
    parts = (
        wanted.key and f"door {wanted.key}",
        wanted.decision,
        wanted.reason,
        wanted.refused and "refused",
        wanted.name and f"by name, {len(wanted.people)} found",
        wanted.start_time and f"from {wanted.start_time.isoformat(timespec='minutes')}",
        wanted.end_time and f"until {wanted.end_time.isoformat(timespec='minutes')}",
    )
    outcome = ", ".join(str(part) for part in parts if part) or "all"
    for name, person_id in about:
        (trail.note if each_time else trail.note_reading)(caller, action, name, person_id, outcome)
