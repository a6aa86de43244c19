"""Copies of some of a gallery's people, so that they can be searched alone."""

import threading
from collections.abc import Collection, Iterable
from itertools import islice

from faceward.gallery.locks import ReadWriteLock
from faceward.gallery.people import PEOPLE_PER_WRITE, Batch, IndexedPeople
from faceward.scoring.rule import Rule
from faceward.search.protocol import Index


class Subset(IndexedPeople):
    def __init__(self, index: Index, everyone: IndexedPeople, rule: Rule) -> None:
        super().__init__(index)
        self._everyone = everyone
        self._rule = rule

    def choose(
        self, person_ids: Collection[str], one_writer: threading.Lock, lock: ReadWriteLock
    ) -> None:
        """Holds those of these people who are enrolled, and no others. It takes both locks."""
        with lock:
            wanted = {person_id for person_id in person_ids if person_id in self._everyone.people}
            changed = iter(wanted.symmetric_difference(self.people))
        while part := list(islice(changed, PEOPLE_PER_WRITE)):
            with one_writer, lock.alone():
                self.remove(part)
                self._copy(wanted.intersection(part))

    def refresh(self, person_ids: Iterable[str]) -> None:
        """Call it when these people's templates have changed."""
        if self.people:
            self._copy(person_id for person_id in person_ids if person_id in self.people)

    def _copy(self, person_ids: Iterable[str]) -> None:
        if templates := self._everyone.templates_by_id(person_ids):
            self.put(Batch.of(self._rule, templates))
