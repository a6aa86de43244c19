"""Creating, changing and erasing collections."""

import secrets
from dataclasses import asdict, dataclass

from faceward.app import audit
from faceward.app.admin.models import find_space
from faceward.app.enrollment.fitting import photos_changed
from faceward.app.paging import Page
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason, invalid
from faceward.gallery.values import Rates
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.spaces.base import Options
from faceward.spaces.registry import DEFAULT_SPACE
from faceward.spaces.space import Space
from faceward.text import checks
from faceward_storage.database import Write
from faceward_storage.galleries import collections, people
from faceward_storage.galleries.collections import CollectionRecord

LONGEST_KEPT_DAYS = 3_650
_AT_ONCE = 500  # people erased in one write


@dataclass(frozen=True, slots=True)
class Update:
    """The settings that a collection can change. None leaves one as it is."""

    stranger_rate: float | None = None
    verify_rate: float | None = None
    learn: bool | None = None
    keep_faces_days: int | None = None
    require_consent: bool | None = None
    erase_leavers_after_days: int | None = None

    def checked(self, space: Space) -> dict[str, float]:
        """Those that are given, by their names in a CollectionRecord."""
        for what, rate in (
            ("stranger rate", self.stranger_rate),
            ("verify rate", self.verify_rate),
        ):
            if rate is not None:
                checks.rate(rate, what)
        if not 0 <= (days := self.keep_faces_days or 0) <= LONGEST_KEPT_DAYS:
            raise invalid(f"Faces are kept for 0 to {LONGEST_KEPT_DAYS:,} days, not {days:,}.")
        if not 0 <= (after := self.erase_leavers_after_days or 0) <= LONGEST_KEPT_DAYS:
            raise invalid(f"Leavers are kept for 1 to {LONGEST_KEPT_DAYS:,} days, not {after:,}.")
        if days and not space.takes_photos:
            message = f"The `{space.name}` space sees no pictures, so there are no faces to keep."
            raise FacewardError(Reason.WRONG_INPUT_FOR_SPACE, message)
        if self.learn and not space.can_learn:
            raise FacewardError(
                Reason.WRONG_INPUT_FOR_SPACE,
                f"A collection in the `{space.name}` space cannot learn from visits. That needs a "
                "neural space: sface, arcface or an added model.",
            )
        return {setting: value for setting, value in asdict(self).items() if value is not None}


def add(
    write: Write, caller: Caller, name: str, space: Space, options: Options, rates: Rates
) -> None:
    record = CollectionRecord(
        id=secrets.token_hex(8),
        name=name,
        space=space.name,
        model_version=space.version,
        options=asdict(space.complete(options)),
        stranger_rate=rates.stranger,
        verify_rate=rates.verify,
        create_time=write.now,
    )
    collections.create(write, record)
    outcome = f"licence of {space.name} accepted" if space.restriction else "OK"
    audit.record(write, caller, "create_collection", name, outcome=outcome)


def create(
    replica: Replica,
    caller: Caller,
    name: str,
    space_name: str,
    options: Options,
    stranger_rate: float | None,
    verify_rate: float | None,
    *,
    accept_license: bool = False,
) -> LoadedCollection:
    caller.require(Permission.MANAGE_COLLECTIONS)
    caller.require_collection(checks.name(name, "collection"))
    with replica.write() as write:
        space = find_space(write, space_name or DEFAULT_SPACE)
        space.require_license(accepted=accept_license)
        given = Update(stranger_rate, verify_rate).checked(space)
        rates = Rates(
            given.get("stranger_rate", Rates().stranger), given.get("verify_rate", Rates().verify)
        )
        if replica.find(name) is not None:
            raise FacewardError(Reason.COLLECTION_EXISTS, f"The collection {name} exists.")
        add(write, caller, name, space, options, rates)
    return replica.collection(caller, name)


def get(replica: Replica, caller: Caller, name: str) -> LoadedCollection:
    caller.require(Permission.READ_PEOPLE)
    return replica.collection(caller, name)


def page(replica: Replica, caller: Caller, page: Page) -> tuple[list[LoadedCollection], str]:
    caller.require(Permission.READ_PEOPLE)
    usable = (loaded for loaded in replica.collections if caller.may_use(loaded.record.name))
    return page.of(usable, lambda loaded: loaded.record.name)


def update(replica: Replica, caller: Caller, name: str, asked: Update) -> LoadedCollection:
    caller.require(Permission.MANAGE_COLLECTIONS)
    with replica.write() as write:
        loaded = replica.collection(caller, name)
        record = loaded.record
        changes = {
            setting: value
            for setting, value in asked.checked(loaded.space).items()
            if value != getattr(record, setting)
        }
        if changes:
            collections.change(write, record.id, **changes)
        outcome = ", ".join(
            f"{setting.replace('_', ' ')} {_shown(getattr(record, setting))} → {_shown(value)}"
            for setting, value in changes.items()
        )
        audit.record(
            write, caller, "update_collection", record.name, outcome=outcome or "no change"
        )
    return replica.collection(caller, name)


def _shown(value: float) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}"


def erase(replica: Replica, caller: Caller, name: str, *, force: bool) -> None:
    """A large collection goes over many writes, so that a revocation never waits for all of it."""
    caller.require(Permission.MANAGE_COLLECTIONS)
    first = replica.collection(caller, checks.name(name, "collection"))
    erased = 0
    while True:
        with replica.write() as write:
            loaded = replica.collection(caller, name)
            if loaded.record.id != first.record.id:
                return  # Another call has erased it, and the name is already in use again.
            if len(loaded) and not force:
                message = (
                    f"The collection {name} holds {len(loaded):,} people. Use force to erase them."
                )
                raise FacewardError(Reason.COLLECTION_NOT_EMPTY, message)
            some = [each.person_id for each in people.page(write, first.record.id, "", _AT_ONCE)]
            erased += len(some)
            if len(some) < _AT_ONCE:
                collections.erase(write, loaded.record.id)
                audit.record(write, caller, "delete_collection", name, outcome=f"{erased} people")
                return
            people.erase(write, loaded.record.id, some)
            photos_changed(write, loaded)
            if erased == _AT_ONCE:  # in case the server stops before the end
                audit.record(write, caller, "delete_collection", name, outcome="started")
