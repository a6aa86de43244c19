"""One collection as a replica holds it in memory."""

import heapq
import logging
import math
import threading
import time
from collections.abc import Sequence

from faceward.errors import FacewardError, Reason
from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Calibration, Rates
from faceward.replica import codec
from faceward.replica.directory import Directory
from faceward.spaces.base import Options
from faceward.spaces.encoder import Models, ProbeEncoder
from faceward.spaces.fitted.generation import MINIMUM_PEOPLE, load_generation
from faceward.spaces.registry import space_named
from faceward_storage.collections import CollectionRecord
from faceward_storage.people import Templates

log = logging.getLogger(__name__)


class LoadedCollection:
    """A reader and a gallery that belong together. A new generation is a new LiveCollection."""

    def __init__(self, record: CollectionRecord, models: Models, arrays: bytes | None) -> None:
        self.space = space_named(record.space)
        generation = None
        if self.space.fitter and arrays and record.model_version == self.space.version:
            generation = load_generation(self.space.fitter, codec.unpack_arrays(arrays))
        self._encoder = ProbeEncoder(self.space, Options(**record.options), models, generation)
        self.gallery: Gallery | None = None
        if generation or not self.space.fitter:
            self.gallery = Gallery(self._encoder.dimension, self._encoder.rule, Rates())
        self.follow(record)
        self.directory = Directory()
        self.damaged: set[str] = set()
        self._unsearched: set[str] = set()  # people with no template: damaged, or before a basis
        self._expiries: dict[str, float] = {}
        self._due: list[tuple[float, str]] = []  # a heap, with outdated entries left in
        self._next_expiry = math.inf
        self._lock = threading.Lock()

    def follow(self, record: CollectionRecord) -> None:
        self.record = record
        if self.gallery is not None:
            self.gallery.rates = Rates(record.stranger_rate, record.verify_rate)

    def __len__(self) -> int:
        return len(self.gallery or ()) + len(self._unsearched)

    def __contains__(self, person_id: str) -> bool:
        return person_id in self._unsearched or person_id in (self.gallery or ())

    @property
    def options(self) -> Options:
        return self._encoder.options

    @property
    def dimension(self) -> int:
        return 0 if self.gallery is None else self.gallery.dimension

    @property
    def points(self) -> int:
        return 0 if self.gallery is None else self.gallery.points

    @property
    def needs_fit(self) -> bool:
        return self.record.fitted_revision < self.record.photos_revision

    @property
    def settled(self) -> bool:
        return not self.needs_fit and (self.gallery is None or self.gallery.settled)

    @property
    def encoder(self) -> ProbeEncoder:
        if self.record.model_version != self.space.version:
            raise FacewardError(
                Reason.MODEL_VERSION_DIFFERS,
                f"The collection {self.record.name} was made with model version "
                f"{self.record.model_version}, and this server has {self.space.version}. "
                "`faceward collection copy` moves its people into a new collection.",
            )
        return self._encoder

    @property
    def calibration(self) -> Calibration:
        try:
            return self.searchable().calibration
        except FacewardError as shut:
            return Calibration(math.inf, math.inf, 0.0, 0, shut.message, self.settled)

    def searchable(self) -> Gallery:
        """The gallery, unless a fitted space has too few people to judge anyone."""
        self.encoder  # noqa: B018 - another model version is the better explanation
        if self.gallery is None or (self.space.fitter and len(self.gallery) < MINIMUM_PEOPLE):
            raise FacewardError(Reason.GALLERY_TOO_SMALL, self._why_shut())
        return self.gallery

    def _why_shut(self) -> str:
        if len(self) >= MINIMUM_PEOPLE:
            return f"The `{self.space.name}` space is being fitted. Try again in a moment."
        return (
            f"The `{self.space.name}` space needs {MINIMUM_PEOPLE} people before it can answer, "
            f"and the collection {self.record.name} has {len(self)}."
        )

    def put(self, chunk: Templates) -> None:
        packed = {i: each for i, each in chunk.packed.items() if each} if self.dimension else {}
        unsearched = list(chunk.packed.keys() - packed.keys())
        with self._lock:
            self._forget(unsearched)
            self.directory.put(chunk)
            for person_id in self._expiries.keys() & (chunk.packed.keys() - chunk.expiries.keys()):
                del self._expiries[person_id]
            for person_id, expire_time in chunk.expiries.items():
                self._expire_at(person_id, expire_time.timestamp())
            self._unsearched.difference_update(packed)
            self.damaged.difference_update(packed)
            self._unsearched.update(unsearched)
            self.damaged.update(chunk.damaged)
            if self.gallery is not None:
                _put_packed(self.gallery, packed, chunk)
        if chunk.damaged:
            about = {"collection": self.record.name, "people": len(chunk.damaged)}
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
    gallery.put(
        (i, codec.unpack_template(packed[i], dimension, radii.get(i), lambdas.get(i)))
        for i in sorted(packed.keys() - lone)
    )
