"""One collection as a replica holds it in memory."""

import heapq
import logging
import math
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from faceward.errors import FacewardError, Reason
from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Calibration, Rates
from faceward.inference.store import ModelStore
from faceward.replica import codec
from faceward.replica.directory import Directory
from faceward.replica.opening import open_encoder, stored_options, stored_rates, stored_space
from faceward.spaces.space import ProbeEncoder
from faceward_storage.galleries.collections import CollectionRecord
from faceward_storage.galleries.people_changes import Templates

log = logging.getLogger(__name__)


class LoadedCollection:
    """An encoder and a gallery that belong together. Each generation gets a new one.

    If this server cannot use its space, it has neither. Its people can still be listed and erased.
    """

    def __init__(self, record: CollectionRecord, models: ModelStore, arrays: bytes | None) -> None:
        self.space = stored_space(record)
        self.options = stored_options(record)
        self._encoder = open_encoder(self.space, record, models, arrays)
        self.gallery: Gallery | None = None
        if isinstance(self._encoder, ProbeEncoder) and self._encoder.dimension:
            self.gallery = Gallery(self._encoder.dimension, self._encoder.rule, Rates())
        self.basis_lost = False  # people have templates, but the basis that made them is damaged
        self.follow(record)
        self.directory = Directory()
        self.damaged: set[str] = set()
        self._unsearched: set[str] = set()  # damaged, without consent, or before a basis
        self._expiries: dict[str, float] = {}
        self._due: list[tuple[float, str]] = []  # a heap, with outdated entries left in
        self._next_expiry = math.inf
        self._lock = threading.Lock()

    def follow(self, record: CollectionRecord) -> None:
        rates = stored_rates(record)
        self.record = record if rates else replace(record, stranger_rate=0.0, verify_rate=0.0)
        if rates and self.gallery is not None:
            self.gallery.rates = rates

    def __len__(self) -> int:
        return len(self.gallery or ()) + len(self._unsearched)

    def __contains__(self, person_id: str) -> bool:
        return person_id in self._unsearched or person_id in (self.gallery or ())

    @property
    def withdrawn(self) -> set[str]:
        """Those who are out of the search because they have withdrawn their consent."""
        rights = ((i, self.directory.rights(i)) for i in self._unsearched.copy())
        return {person_id for person_id, each in rights if each and not each.is_searched}

    @property
    def has_enough_people(self) -> bool:
        """For its space to answer, once that has been fitted."""
        return len(self) - len(self.withdrawn) >= self.space.minimum_people

    @property
    def dimension(self) -> int:
        """Of the stored templates. Zero in a fitted space that has no basis here."""
        if self.gallery is None:
            return 0 if self.record.generation or self.space.is_fitted else self.options.dimension
        return self.gallery.dimension

    @property
    def points(self) -> int:
        return 0 if self.gallery is None else self.gallery.points

    @property
    def needs_fit(self) -> bool:
        return self.basis_lost or self.record.fitted_revision < self.record.photos_revision

    @property
    def settled(self) -> bool:
        return not self.needs_fit and (self.gallery is None or self.gallery.settled)

    @property
    def encoder(self) -> ProbeEncoder:
        if isinstance(self._encoder, FacewardError):
            raise FacewardError(self._encoder.reason, self._encoder.message)
        if not (self.record.stranger_rate and self.record.verify_rate):
            raise FacewardError(
                Reason.DATA_DAMAGED,
                f"The stored rates of the collection {self.record.name} are damaged. Set both "
                "again with `faceward collection update`.",
            )
        return self._encoder

    def why_shut(self) -> FacewardError | None:
        """What this server lacks to serve the collection: its space, sound settings or a model.

        It never waits, and starts loading in the background any model that is not loaded.
        """
        try:
            message = self.encoder.missing_model()
        except FacewardError as shut:
            return shut
        return FacewardError(Reason.MODELS_UNAVAILABLE, message) if message else None

    @property
    def calibration(self) -> Calibration:
        try:
            return self.searchable().calibration
        except FacewardError as shut:
            return Calibration(math.inf, math.inf, 0.0, 0, shut.message, self.settled)

    def searchable(self) -> Gallery:
        """The gallery, unless a fitted space has too few people to judge anyone."""
        self.encoder  # noqa: B018 - a space that cannot be used is the better explanation
        if self.gallery is None or len(self.gallery) < self.space.minimum_people:
            raise FacewardError(Reason.GALLERY_TOO_SMALL, self._why_too_small())
        return self.gallery

    def _why_too_small(self) -> str:
        needed, withdrawn = self.space.minimum_people, len(self.withdrawn)
        if self.has_enough_people:
            return f"The `{self.space.name}` space is being fitted. Try again in a moment."
        return (
            f"The `{self.space.name}` space needs {needed} people before it can answer, "
            f"and the collection {self.record.name} has {len(self) - withdrawn}"
            + (f", not counting {withdrawn} who withdrew their consent." if withdrawn else ".")
        )

    def put(self, chunk: Templates) -> None:
        """A restart comes here for every person, so the usual case takes few steps."""
        unsearched = [person_id for person_id, each in chunk.packed.items() if not each]
        damaged = set(chunk.damaged)
        packed: dict[str, Any] = chunk.packed.copy()
        for person_id in unsearched:
            del packed[person_id]
        if packed and self.gallery is None:
            self.basis_lost = isinstance(self._encoder, ProbeEncoder)
            unsearched, packed = list(chunk.packed), {}
        for person_id in codec.malformed(packed, self.dimension):
            damaged.add(person_id)
            unsearched.append(person_id)
            del packed[person_id]
        with self._lock:
            if self.gallery is not None:
                self.gallery.remove(unsearched)
            self.directory.put(chunk)
            timed = self._expiries.keys() & chunk.packed.keys()
            for person_id in timed - chunk.erase_times.keys():
                del self._expiries[person_id]
            for person_id, erase_time in chunk.erase_times.items():
                self._expire_at(person_id, erase_time.timestamp())
            if self._unsearched:
                self._unsearched.difference_update(packed)
                self.damaged.difference_update(chunk.packed)
            self._unsearched.update(unsearched)
            self.damaged.update(damaged)
            if self.gallery is not None:
                _put_packed(self.gallery, packed, chunk)
                self.gallery.set_banned(self.directory.banned)
        if damaged:
            about = {"collection": self.record.name, "people": len(damaged)}
            log.error("stored templates fail their integrity check and match nobody", extra=about)

    def remove(self, person_ids: Sequence[str]) -> None:
        with self._lock:
            self._forget(person_ids)

    def drop_expired(self) -> None:
        """Runs before every call, so that matching stops without waiting for the purge."""
        now = time.time()
        if now < self._next_expiry:
            return
        with self._lock:
            expired = []
            while self._due and self._due[0][0] <= now:
                expiry, person_id = heapq.heappop(self._due)
                if self._expiries.get(person_id) == expiry:
                    expired.append(person_id)
            self._forget(expired)
            self._next_expiry = self._due[0][0] if self._due else math.inf

    def _expire_at(self, person_id: str, expiry: float) -> None:
        if self._expiries.get(person_id) != expiry:
            self._expiries[person_id] = expiry
            heapq.heappush(self._due, (expiry, person_id))
            self._next_expiry = self._due[0][0]

    def _forget(self, person_ids: Sequence[str]) -> None:
        if self.gallery is not None:
            self.gallery.remove(person_ids)
        self.directory.remove(person_ids)
        self._unsearched.difference_update(person_ids)
        self.damaged.difference_update(person_ids)
        for person_id in person_ids:
            self._expiries.pop(person_id, None)


def _put_packed(gallery: Gallery, packed: dict[str, bytes], chunk: Templates) -> None:
    dimension, radii, lambdas = gallery.dimension, chunk.radii, chunk.lambdas
    lone, vectors = codec.unpack_lone(packed, dimension)  # With no edge, their λ make no points.
    gallery.put_lone(lone, vectors)
    if len(lone) == len(packed):
        return
    gallery.put(
        (i, codec.unpack_template(packed[i], dimension, radii.get(i), lambdas.get(i)))
        for i in sorted(packed.keys() - lone)
    )
