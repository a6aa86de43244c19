"""Who owns which rows of the index."""

import math
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np

from faceward.arrays import Vector, Vectors
from faceward.scoring.rule import Rule
from faceward.scoring.templates import synthetic_points
from faceward.scoring.values import Template
from faceward.search.index import Index


class Neighbour(NamedTuple):
    distance: float
    person_id: str


class _Entry(NamedTuple):
    slots: list[int]  # real photos first, then Algorithm 1's points
    photos: int
    filter: Vector
    radius: float
    lambdas: tuple[float, ...]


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

    def __init__(self, dimension: int) -> None:
        self._index = Index(dimension)
        # Someone whose one photo is also their filter is just a slot, so that a million fit.
        self._people: dict[str, int | _Entry] = {}
        self._owners: list[str] = []

    @property
    def people(self) -> Collection[str]:
        return self._people.keys()

    @property
    def points(self) -> int:
        return len(self._index)

    def put(self, batch: Batch) -> None:
        slots: list[int] = self._index.add(batch.rows).tolist()
        self.remove(batch.person_ids)
        if batch.templates is None:
            owners = batch.person_ids
            self._people.update(zip(owners, slots, strict=True))
        else:
            owners = []
            for person_id, (template, count) in zip(batch.person_ids, batch.templates, strict=True):
                self._people[person_id] = _Entry(
                    slots[len(owners) : len(owners) + count],
                    len(template.vectors),
                    template.filter.copy(),  # a view would keep the caller's whole buffer alive
                    template.radius,
                    template.lambdas,
                )
                owners += [person_id] * count
        self._owners += [""] * (max(slots) + 1 - len(self._owners))
        for slot, owner in zip(slots, owners, strict=True):
            self._owners[slot] = owner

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
        entries = [self._people[person_id] for person_id in person_ids]
        slots = [[e] if isinstance(e, int) else e.slots[: e.photos] for e in entries]
        rows = self._index.rows(list(chain.from_iterable(slots)))
        templates, end = [], 0
        for entry, photos in zip(entries, map(len, slots), strict=True):
            vectors, end = rows[end : end + photos], end + photos
            if isinstance(entry, int):
                templates.append(Template(vectors, vectors[0], 0.0))
            else:
                templates.append(Template(vectors, entry.filter, entry.radius, entry.lambdas))
        return templates

    def distance(self, vector: Vector, person_id: str) -> float:
        """To the person's nearest point."""
        offsets = self._index.rows(self._slots(person_id)).astype(np.float64) - vector
        return math.sqrt(np.vecdot(offsets, offsets).min())

    def nearest(self, vector: Vector) -> Neighbour | None:
        found = self._index.nearest(vector)
        return None if found is None else Neighbour(found[1], self._owners[found[0]])

    def runner_up(self, vector: Vector, person_id: str, within: float) -> Neighbour | None:
        found = self._index.nearest(vector, exclude=self._slots(person_id), within=within)
        return None if found is None else Neighbour(found[1], self._owners[found[0]])

    def nearest_many(self, vectors: Vectors, within: float) -> dict[int, Neighbour]:
        """By row, for the rows that have anyone that near."""
        slots, distances = self._index.nearest_many(vectors, within=within)
        return {
            row: Neighbour(float(distances[row]), self._owners[slots[row]])
            for row in np.flatnonzero(slots >= 0).tolist()
        }

    def nearest_other(self, person_id: str) -> str | None:
        """The owner of the real photo of another person that is nearest to one of this person's."""
        exclude = list(self._slots(person_id))
        best: Neighbour | None = None
        for vector in self.template(person_id).vectors:
            within = best.distance if best else math.inf
            while found := self._index.nearest(vector, exclude=exclude, within=within):
                slot, distance = found
                neighbour = Neighbour(distance, self._owners[slot])
                entry = self._people[neighbour.person_id]
                if isinstance(entry, int) or slot in entry.slots[: entry.photos]:
                    best = min(best or neighbour, neighbour)
                    break
                exclude += entry.slots[entry.photos :]
        return best.person_id if best else None

    def _slots(self, person_id: str) -> list[int]:
        entry = self._people[person_id]
        return [entry] if isinstance(entry, int) else entry.slots
