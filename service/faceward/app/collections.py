"""Creating, changing and erasing collections."""

import secrets
from dataclasses import asdict

from faceward.app import audit, checks
from faceward.app.access import Caller
from faceward.app.live import LiveCollection
from faceward.app.paging import Page
from faceward.app.replica import Replica
from faceward.errors import FacewardError, Reason
from faceward.gallery.values import Rates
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
) -> LiveCollection:
    caller.require_collection(checks.name(name, "collection"))
    space = space_named(space_name or DEFAULT_SPACE)
    rates = _rates(Rates(), stranger_rate, verify_rate)
    with replica.write() as write:
        if replica.find(name) is not None:
            raise FacewardError(Reason.COLLECTION_EXISTS, f"The collection {name} exists.")
        add(write, caller, name, space, options, rates)
    return replica.collection(caller, name)


def page(replica: Replica, caller: Caller, page: Page) -> tuple[list[LiveCollection], str]:
    usable = (live for live in replica.collections if caller.may_use(live.record.name))
    return page.of(usable, lambda live: live.record.name)


def set_rates(
    replica: Replica,
    caller: Caller,
    name: str,
    stranger_rate: float | None,
    verify_rate: float | None,
) -> LiveCollection:
    with replica.write() as write:
        record = replica.collection(caller, name).record
        rates = _rates(Rates(record.stranger_rate, record.verify_rate), stranger_rate, verify_rate)
        collections.change(write, record.id, stranger_rate=rates.stranger, verify_rate=rates.verify)
        outcome = f"stranger rate {rates.stranger:g}, verify rate {rates.verify:g}"
        audit.record(write, caller, "update_collection", record.name, outcome=outcome)
    return replica.collection(caller, name)


def erase(replica: Replica, caller: Caller, name: str, *, force: bool) -> None:
    with replica.write() as write:
        live = replica.collection(caller, checks.name(name, "collection"))
        if len(live) and not force:
            message = f"The collection {name} holds {len(live):,} people. Use force to erase them."
            raise FacewardError(Reason.COLLECTION_NOT_EMPTY, message)
        collections.erase(write, live.record.id)
        audit.record(write, caller, "delete_collection", name, outcome=f"{len(live)} people")


def photos_changed(write: Write, live: LiveCollection) -> None:
    """Records that a fitted space is due for its next generation. A restart does not forget it."""
    if live.space.fitter:
        collections.change(write, live.record.id, photos_revision=write.revision.number)
