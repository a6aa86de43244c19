"""Building and publishing the generations of fitted spaces, one replica at a time."""

import contextlib
import logging
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from faceward.arrays import Pixels
from faceward.process.timing import stage
from faceward.replica import codec
from faceward.replica.background import Loop
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.scoring.templates import make_template
from faceward.scoring.values import Template
from faceward.spaces.base import Fitter
from faceward.spaces.fitted.generation import MINIMUM_PEOPLE, Generation, fit_generation
from faceward.spaces.fitted.space import FittedSpace
from faceward_storage.database import Database, Session, Write
from faceward_storage.errors import DamagedError
from faceward_storage.galleries import collections, people, photos
from faceward_storage.galleries.photos import PhotoRecord

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=6)
_PEOPLE_AT_ONCE = 500


def photos_changed(write: Write, loaded: LoadedCollection) -> None:
    if loaded.space.is_fitted:
        collections.photos_changed(write, loaded.record.id)


def _photos(session: Session, collection_id: str, person_id: str) -> list[PhotoRecord]:
    """None at all if the person has gone, or a crop fails its check."""
    with contextlib.suppress(DamagedError):
        return photos.of(session, collection_id, [person_id], crops=True)[person_id]
    return []


def _crops(stored: Sequence[PhotoRecord]) -> list[Pixels]:
    return [codec.unpack_crop(photo.crop) for photo in stored if photo.crop]


class _GoneError(Exception):
    pass


class _StoredCrops(Mapping[str, Sequence[Pixels]]):
    """Reads each person on demand, so that a fit neither holds all crops nor a long snapshot.

    It leaves out those who have withdrawn their consent.
    """

    def __init__(self, database: Database, loaded: LoadedCollection) -> None:
        self._database = database
        self._collection_id = loaded.record.id
        with database.read() as session:
            self._person_ids = set(people.ids(session, loaded.record.id)) - loaded.withdrawn

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._person_ids))

    def __len__(self) -> int:
        return len(self._person_ids)

    def photos(self, person_id: str) -> list[PhotoRecord]:
        with self._database.read() as session:
            return _photos(session, self._collection_id, person_id)

    def __getitem__(self, person_id: str) -> Sequence[Pixels]:
        if crops := _crops(self.photos(person_id)):
            return crops
        self._person_ids.remove(person_id)
        raise _GoneError


class _Draft:
    """A generation that is not yet published, and its templates by the IDs of their photos."""

    def __init__(self, fitter: Fitter, loaded: LoadedCollection, stored: _StoredCrops) -> None:
        self.generation: Generation | None = None
        self._templates: dict[tuple[str, ...], Template] = {}
        while self.generation is None and len(stored) >= MINIMUM_PEOPLE:
            with contextlib.suppress(_GoneError):
                self.generation = fit_generation(fitter, loaded.options, stored)
        for person_id in stored if self.generation else ():
            self.project(stored.photos(person_id))

    def project(self, stored: Sequence[PhotoRecord]) -> Template | None:
        if self.generation is None or not stored:
            return None
        vectors = self.generation.basis.project(_crops(stored)).vectors
        template = make_template(self.generation.rule, vectors)
        self._templates[tuple(photo.photo_id for photo in stored)] = template
        return template

    def projected(self, stored: Sequence[PhotoRecord]) -> Template | None:
        return self._templates.get(tuple(photo.photo_id for photo in stored))


class Fitting:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._owner = secrets.token_hex(8)

    def fit_what_is_due(self) -> None:
        failure = None
        for loaded in self._replica.collections:
            space = loaded.space
            is_due = loaded.needs_fit and loaded.record.model_version == space.version
            if is_due and isinstance(space, FittedSpace):
                try:
                    self._fit(space.fitter, loaded)
                except Exception as error:  # one collection must not hold up another's erasure
                    failure = error
        if failure:
            raise failure

    def _lease(self, loaded: LoadedCollection, duration: timedelta = LEASE) -> bool:
        with self._replica.database.note() as session:
            return collections.lease(session, loaded.record.id, self._owner, duration)

    def _fit(self, fitter: Fitter, loaded: LoadedCollection) -> None:
        if not self._lease(loaded):
            return
        try:
            # The lease may be free because another replica has just published.
            self._replica.refresh()
            # Taken before the crops are read: a write after this leaves the collection due again.
            record, started = loaded.record, time.monotonic()
            if self._replica.find(record.name) is not loaded or not loaded.needs_fit:
                return
            renewal = Loop("lease", lambda: self._lease(loaded), LEASE.total_seconds() / 4)
            with renewal, stage("fit"):
                draft = _Draft(fitter, loaded, _StoredCrops(self._replica.database, loaded))
                arrays = codec.pack_arrays(draft.generation.arrays()) if draft.generation else None
            with self._replica.write() as write:
                # The lease only spares work. This check is what keeps two builders apart, and
                # a draft out of a database that was restored meanwhile.
                if self._replica.find(record.name) is not loaded:
                    return
                has_basis = arrays is not None or loaded.gallery is not None or loaded.basis_lost
                published = replace(
                    record,
                    generation=record.generation + has_basis,
                    fitted_revision=record.photos_revision,
                )
                collections.publish_generation(write, published, arrays)
                _replace_templates(write, record.id, draft)
        finally:
            self._lease(loaded, timedelta(0))
        if has_basis:
            seconds = round(time.monotonic() - started, 3)
            about = {"collection": record.name, "generation": published.generation}
            log.info("generation published", extra=about | {"seconds": seconds})


def _replace_templates(write: Write, collection_id: str, draft: _Draft) -> None:
    people.drop_templates(write, collection_id)
    after = ""
    while draft.generation and (page := people.page(write, collection_id, after, _PEOPLE_AT_ONCE)):
        stored = photos.of(write, collection_id, [person.person_id for person in page])
        replaced = [
            codec.with_template(
                person,
                draft.projected(stored[person.person_id])
                or draft.project(_photos(write, collection_id, person.person_id)),
            )
            for person in page
            if not person.damaged
        ]
        people.replace(write, collection_id, replaced)
        after = page[-1].person_id
