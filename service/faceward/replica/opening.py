"""From a stored collection to its space and encoder. A fault here shuts that collection alone."""

import contextlib
import logging
import zipfile
from dataclasses import asdict
from typing import NoReturn

from faceward.errors import FacewardError, Reason
from faceward.gallery.values import Rates
from faceward.inference.store import ModelStore
from faceward.replica import codec
from faceward.spaces.base import Options, StoredArrays
from faceward.spaces.neural.added import AddedSpace
from faceward.spaces.registry import SPACES
from faceward.spaces.space import ProbeEncoder, Space
from faceward.text.checks import HIGHEST_RATE, LOWEST_RATE
from faceward_storage.galleries.collections import CollectionRecord

log = logging.getLogger(__name__)

_DEFAULTS = asdict(Options())


class UnknownSpace(Space):
    """A space that another version of Faceward stored, or with options that only it knows."""

    def __init__(self, record: CollectionRecord) -> None:
        super().__init__(record.space, record.model_version)
        self.is_fitted = record.photos_revision > 0  # so that an erasure here still asks for a fit

    def complete(self, options: Options) -> Options:
        return options

    def encoder(
        self, options: Options, models: ModelStore, arrays: StoredArrays | None = None
    ) -> NoReturn:
        raise FacewardError(
            Reason.MODEL_VERSION_DIFFERS,
            f"This server does not know the `{self.name}` space as this collection uses it. "
            "Upgrade the server to the version that created the collection.",
        )


def stored_space(record: CollectionRecord) -> Space:
    if _has_known_options(record):
        if model := record.model:
            with contextlib.suppress(FacewardError):
                return AddedSpace.described(model.name, model.sha256, model.description)
        elif record.space in SPACES:
            return SPACES[record.space]
    return UnknownSpace(record)


def stored_options(record: CollectionRecord) -> Options:
    return Options(**record.options) if _has_known_options(record) else Options()


def _has_known_options(record: CollectionRecord) -> bool:
    return isinstance(record.options, dict) and all(
        name in _DEFAULTS and type(value) is type(_DEFAULTS[name])
        for name, value in record.options.items()
    )


def stored_rates(record: CollectionRecord) -> Rates | None:
    """None if they are damaged."""
    rates = (record.stranger_rate, record.verify_rate)
    usable = all(isinstance(r, float) and LOWEST_RATE <= r <= HIGHEST_RATE for r in rates)
    return Rates(*rates) if usable else None


def open_encoder(
    space: Space, record: CollectionRecord, models: ModelStore, arrays: bytes | None
) -> ProbeEncoder | FacewardError:
    """The encoder, or why this server has none. A basis that cannot be read is left out."""
    options, about = stored_options(record), {"collection": record.name}
    try:
        _require_version(space, record)
        _require_complete(space, record, options)
        try:
            return space.encoder(options, models, codec.unpack_arrays(arrays) if arrays else None)
        except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
            log.error("a stored basis cannot be read", extra=about)
            return space.encoder(options, models)
    except FacewardError as refusal:
        log.error("a collection is shut on this server: %s", refusal, extra=about)
        return refusal


def _require_version(space: Space, record: CollectionRecord) -> None:
    if record.model_version != space.version:
        raise FacewardError(
            Reason.MODEL_VERSION_DIFFERS,
            f"The collection {record.name} was made with model version {record.model_version}, "
            f"and this server has {space.version}. "
            "`faceward collection copy` moves its people into a new collection.",
        )


def _require_complete(space: Space, record: CollectionRecord, options: Options) -> None:
    with contextlib.suppress(FacewardError):
        if space.complete(options) == options:
            return
    raise FacewardError(
        Reason.DATA_DAMAGED,
        f"The stored options of the collection {record.name} do not suit its space. "
        "Restore a backup, or copy its people with `faceward collection copy`.",
    )
