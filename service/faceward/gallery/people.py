"""Who owns which rows of the index."""

import math
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vector, Vectors
from faceward.gallery.locks import ReadWriteLock
from faceward.scoring.rule import Rule
from faceward.scoring.templates import synthetic_points
from faceward.scoring.values import Template
from faceward.search.protocol import Index, Slots

PEOPLE_PER_WRITE = 1024  # in one hold of the lock, which is a millisecond or so
_ROUNDING = 1e-9  # by which two ways of summing one distance may differ
_CHECKED_AT_ONCE = 512


class Neighbour(NamedTuple):
    distance: float
    person_id: str


class Nearest(NamedTuple):
    distance: float
    person_id: str
    template: Template


class _Person(NamedTuple):
    slots: list[int]  # real photos first, then Algorithm 1's points
    photos: int
    filter: Vector
    radius: float
    lambdas: tuple[float, ...]
    learnt: tuple[int, ...]


class Batch(NamedTuple):
    """People laid out as rows for the index, which is work that needs no lock."""

    person_ids: list[str]
    rows: Vectors
    # With how many rows each has. None if each has one photo, which is also their filter.
    templates: list[tuple[Template, int]] | None = None

    @classmethod
    def of(cls, rule: Rule, templates: Mapping[str, Template]) -> "Batch":
        points = [
            np.concatenate([t.vectors, synthetic_points(rule, t)]) if t.lambdas else t.vectors
            for t in templates.values()
        ]
        counted = list(zip(templates.values(), map(len, points), strict=True))
        return cls(list(templates), np.concatenate(points), counted)


class IndexedPeople:
    """People and their points. Readers may run in parallel; the caller keeps writers apart."""

    def __init__(self, index: Index) -> None:
        self._index = index
        # Someone whose one photo is also their filter is just a slot, so that a million fit.
        self._people: dict[str, int | _Person] = {}
        self._owners: list[str] = []

    @property
    def people(self) -> Collection[str]:
        return self._people.keys()

    @property
    def points(self) -> int:
        return len(self._index)

    def put(self, batch: Batch) -> None:
        sizes = None if batch.templates is None else [count for _, count in batch.templates]
        slots: list[int] = self._index.add(batch.rows, sizes).tolist()
        self.remove(batch.person_ids)
        if batch.templates is None:
            owners = batch.person_ids
            self._people.update(zip(owners, slots, strict=True))
        else:
            owners = []
            for person_id, (template, count) in zip(batch.person_ids, batch.templates, strict=True):
                self._people[person_id] = _Person(
                    slots[len(owners) : len(owners) + count],
                    len(template.vectors),
                    template.filter.copy(),  # a view would keep the caller's whole buffer alive
                    template.radius,
                    template.lambdas,
                    template.learnt,
                )
                owners += [person_id] * count
        self._owners += [""] * (max(slots) + 1 - len(self._owners))
        for slot, owner in zip(slots, owners, strict=True):
            self._owners[slot] = owner

    def only_learns(self, batch: Batch) -> bool:
        """Whether all of the batch are enrolled already, and have photos learnt from visits."""
        return (
            batch.templates is not None
            and all(template.learnt for template, _ in batch.templates)
            and all(person_id in self._people for person_id in batch.person_ids)
        )

    def remove(self, person_ids: Iterable[str]) -> None:
        freed: list[int] = []
        for person_id in self._people.keys() & person_ids:
            freed += self._slots(person_id)
            del self._people[person_id]
        if freed:
            self._index.remove(freed)
        for slot in freed:
            self._owners[slot] = ""

    def template(self, person_id: str) -> Template:
        return self.templates([person_id])[0]

    def templates(self, person_ids: Iterable[str]) -> list[Template]:
        people = [self._people[person_id] for person_id in person_ids]
        slots = [[e] if isinstance(e, int) else e.slots[: e.photos] for e in people]
        rows = self._index.rows(list(chain.from_iterable(slots)))
        templates, end = [], 0
        for person, photos in zip(people, map(len, slots), strict=True):
            vectors, end = rows[end : end + photos], end + photos
            if isinstance(person, int):
                templates.append(Template(vectors, vectors[0], 0.0))
            else:
                templates.append(
                    Template(vectors, person.filter, person.radius, person.lambdas, person.learnt)
                )
        return templates

    def templates_by_id(self, person_ids: Iterable[str]) -> dict[str, Template]:
        """Unknown IDs are ignored."""
        known = [person_id for person_id in person_ids if person_id in self._people]
        return dict(zip(known, self.templates(known), strict=True))

    def distance(self, vector: Vector, person_id: str) -> float:
        """To the person's nearest point."""
        offsets = self._index.rows(self._slots(person_id)).astype(np.float64) - vector
        return math.sqrt(np.vecdot(offsets, offsets).min())

    def nearest_two(self, vector: Vector, ratio: float, at_least: float) -> list[Neighbour]:
        """The nearest person, and the runner-up if they are as close as `Index` describes."""
        hits = self._index.nearest_two(vector, ratio, at_least)
        return [Neighbour(distance, self._owners[slot]) for slot, distance in hits]

    def runner_up(self, vector: Vector, person_id: str, within: float) -> Neighbour | None:
        found = self._index.nearest(vector, exclude=self._slots(person_id), within=within)
        return None if found is None else Neighbour(found[1], self._owners[found[0]])

    def nearest_many(self, vectors: Vectors, lock: ReadWriteLock) -> list[Nearest | None]:
        """The nearest person of each row. The caller does not hold the lock.

        The search can take seconds, so it runs beside writers, and is checked afterwards.
        """
        found: list[Nearest | None] = [None] * len(vectors)
        rows = list(range(len(vectors)))
        vectors = vectors.astype(np.float32, copy=False)  # as the index measures them
        while rows and self._people:
            slots, distances = self._index.nearest_many(vectors[rows])
            for start in range(0, len(rows), _CHECKED_AT_ONCE):
                part = slice(start, start + _CHECKED_AT_ONCE)
                with lock:
                    checked = self._confirmed(vectors[rows[part]], slots[part], distances[part])
                for place, nearest in checked.items():
                    found[rows[start + place]] = nearest
            rows = [row for row in compress(rows, slots >= 0) if found[row] is None]
        return found

    def _confirmed(
        self, vectors: Vectors, slots: Slots, distances: NDArray[np.float64]
    ) -> dict[int, Nearest]:
        """The hits that no writer has made wrong, by their place."""
        owners = [self._owners[slot] if slot >= 0 else "" for slot in slots.tolist()]
        places = np.flatnonzero(list(map(bool, owners)))
        offsets = self._index.rows(slots[places]).astype(np.float64) - vectors[places]
        same = np.sqrt(np.vecdot(offsets, offsets)) <= distances[places] * (1 + _ROUNDING)
        kept: list[int] = places[same].tolist()
        person_ids = [owners[place] for place in kept]
        nearest = map(Nearest, distances[kept].tolist(), person_ids, self.templates(person_ids))
        return dict(zip(kept, nearest, strict=True))

    def nearest_real_photo(
        self, vector: Vector, other_than: str, within: float
    ) -> Neighbour | None:
        """Among the other people's photos, without Algorithm 1's points."""
        exclude = list(self._slots(other_than))
        while found := self._index.nearest(vector, exclude=exclude, within=within):
            slot, distance = found
            owner = self._people[self._owners[slot]]
            if isinstance(owner, int) or slot in owner.slots[: owner.photos]:
                return Neighbour(distance, self._owners[slot])
            exclude += owner.slots[owner.photos :]
        return None

    def _slots(self, person_id: str) -> list[int]:
        person = self._people[person_id]
        return [person] if isinstance(person, int) else person.slots
