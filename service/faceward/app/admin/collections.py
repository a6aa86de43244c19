"""Creating, changing and erasing collections."""

import secrets
from dataclasses import asdict

from faceward import checks
from faceward.access import Caller, Permission
from faceward.app import audit
from faceward.app.paging import Page
from faceward.errors import FacewardError, Reason
from faceward.gallery.values import Rates
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.spaces.base import Options
from faceward.spaces.registry import DEFAULT_SPACE, Space, space_named
from faceward_storage import collections
from faceward_storage.collections import CollectionRecord
from faceward_storage.database import Write


def _rates(present: Rates, stranger: float | None, verify: float | None) -> Rates:
    return Rates(
        present.stranger if stranger is None else checks.rate(stranger, "stranger rate"),
        present.verify if verify is None else checks.rate(verify, "verify rate"),
    )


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
    audit.record(write, caller, "create_collection", name)


def create(
    replica: Replica,
    caller: Caller,
    name: str,
    space_name: str,
    options: Options,
    stranger_rate: float | None,
    verify_rate: float | None,
) -> LoadedCollection:
    caller.require(Permission.MANAGE_COLLECTIONS)
    caller.require_collection(checks.name(name, "collection"))
    space = space_named(space_name or DEFAULT_SPACE)
    rates = _rates(Rates(), stranger_rate, verify_rate)
    with replica.write() as write:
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


def set_rates(
    replica: Replica,
    caller: Caller,
    name: str,
    stranger_rate: float | None,
    verify_rate: float | None,
) -> LoadedCollection:
    caller.require(Permission.MANAGE_COLLECTIONS)
    with replica.write() as write:
        record = replica.collection(caller, name).record
        rates = _rates(Rates(record.stranger_rate, record.verify_rate), stranger_rate, verify_rate)
        collections.change(write, record.id, stranger_rate=rates.stranger, verify_rate=rates.verify)
        outcome = f"stranger rate {rates.stranger:g}, verify rate {rates.verify:g}"
        audit.record(write, caller, "update_collection", record.name, outcome=outcome)
    return replica.collection(caller, name)


def erase(replica: Replica, caller: Caller, name: str, *, force: bool) -> None:
    caller.require(Permission.MANAGE_COLLECTIONS)
    with replica.write() as write:
        loaded = replica.collection(caller, checks.name(name, "collection"))
        if len(loaded) and not force:
            message = (
                f"The collection {name} holds {len(loaded):,} people. Use force to erase them."
            )
            raise FacewardError(Reason.COLLECTION_NOT_EMPTY, message)
        collections.erase(write, loaded.record.id)
        audit.record(write, caller, "delete_collection", name, outcome=f"{len(loaded)} people")


def photos_changed(write: Write, loaded: LoadedCollection) -> None:
    """Records that a fitted space is due for its next generation. A restart does not forget it."""
    if loaded.space.fitter:
        collections.change(write, loaded.record.id, photos_revision=write.revision.number)
