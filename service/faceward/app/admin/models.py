"""Adding a site's own embedder as a face space, and listing the embedders."""

import contextlib
from dataclasses import dataclass
from datetime import datetime

from faceward.app import audit
from faceward.app.paging import Page
from faceward.entry.permissions import Caller, Permission, denied
from faceward.errors import FacewardError
from faceward.inference.onnx_runner import Preprocessing
from faceward.replica.replica import Replica
from faceward.scoring.neural_constants import NeuralConstants
from faceward.spaces.neural.added import AddedSpace
from faceward.spaces.neural.space import NeuralSpace
from faceward.spaces.registry import SPACES, name_taken, no_such_space
from faceward.spaces.space import Space
from faceward.text import checks
from faceward_storage.database import Session
from faceward_storage.galleries import models
from faceward_storage.galleries.models import ModelRecord


@dataclass(frozen=True, slots=True)
class ModelStatus:
    """An embedder as this server sees it."""

    space: NeuralSpace
    create_time: datetime | None  # None for a built-in one
    available: bool
    detail: str = ""  # how to supply an added model's file


def add(
    replica: Replica,
    caller: Caller,
    name: str,
    sha256: str,
    preprocessing: Preprocessing,
    constants: str,
) -> ModelStatus:
    caller.require(Permission.MANAGE_COLLECTIONS)
    if caller.collections:
        raise denied("A key that is limited to collections may not add models, which all share.")
    name = checks.name(name, "model")
    space = AddedSpace(name, sha256, preprocessing, NeuralConstants.from_json(constants))
    with replica.write() as write:
        # A collection may be in a built-in space of a later version.
        in_use = {loaded.record.space for loaded in replica.collections}
        if name in SPACES or name in in_use or models.get(write, name):
            raise name_taken(name)
        models.add(write, ModelRecord(name, sha256, space.description, write.now))
        audit.record(write, caller, "add_model", outcome=f"{name}, SHA-256 {sha256}")
    return _added_status(replica, space, write.now)


def page(replica: Replica, caller: Caller, page: Page) -> tuple[list[ModelStatus], str]:
    caller.require(Permission.READ_PEOPLE)
    with replica.database.read() as session:
        records = models.every(session)
    found = {
        space.name: ModelStatus(space, None, replica.models.has(space.file))
        for space in SPACES.values()
        if isinstance(space, NeuralSpace)
    }
    for record in records:
        with contextlib.suppress(FacewardError):  # Only a later version understands it.
            found[record.name] = _added_status(replica, _space(record), record.create_time)
    return page.of(found.values(), lambda status: status.space.name)


def find_space(session: Session, name: str) -> Space:
    """A built-in space or an added one."""
    added = {record.name: record for record in models.every(session)}
    if name in added:
        return _space(added[name])
    if name not in SPACES:
        raise no_such_space(name, added)
    return SPACES[name]


def _space(record: ModelRecord) -> AddedSpace:
    return AddedSpace.described(record.name, record.sha256, record.description)


def _added_status(replica: Replica, space: AddedSpace, create_time: datetime) -> ModelStatus:
    try:
        replica.models.path(space.file)
    except FacewardError as missing:
        return ModelStatus(space, create_time, False, missing.message)
    return ModelStatus(space, create_time, True)
