"""Augment: gathering what a synthesis needs from the store, and keeping Algorithm 1's λ list."""

from collections.abc import Sequence
from dataclasses import replace

from faceward.app import audit, checks, codec
from faceward.app.access import Caller
from faceward.app.audit import AuditTrail
from faceward.app.live import LiveCollection
from faceward.app.people import damaged, find_whole
from faceward.app.reading import Face
from faceward.app.replica import Replica
from faceward.app.synthesis import Subject, Synthesis, Synthesiser, checked_lambdas
from faceward_storage import people
from faceward_storage.database import Session


def _subject(session: Session, live: LiveCollection, person_id: str) -> Subject:
    person, stored = find_whole(session, live, person_id, crops=True)
    live.searchable()
    template = codec.template_of(person, live.dimension)
    if template is None:
        raise damaged(person.person_id)
    crops = [codec.unpack_crop(photo.crop) for photo in stored if photo.crop]
    return Subject(person.person_id, [photo.photo_id for photo in stored], template, crops)


class Augmentation:
    """One person, as they stand in one generation, ready for any kind of synthesis."""

    def __init__(
        self,
        replica: Replica,
        trail: AuditTrail,
        caller: Caller,
        collection: str,
        person_id: str,
        *,
        with_donor: bool,
    ) -> None:
        self._replica = replica
        self._caller = caller
        with replica.read(caller, collection) as (session, live):
            self.person = _subject(session, live, person_id)
            donor_id = with_donor and live.searchable().nearest_other(self.person.person_id)
            self.donor = _subject(session, live, donor_id) if donor_id else None
        self._live = live
        basis = None if live.space.takes_vectors else live.reader.basis
        self.synthesiser = Synthesiser(basis, live.reader.rule.unit_length)
        for shown in filter(None, (self.person, self.donor)):
            trail.note(caller, "augment", live.record.name, shown.person_id, "OK")

    def path(self, face: Face, steps: int, probe_person_id: str) -> Synthesis:
        reading = self._live.reader.read(face)
        if reading.capture and reading.capture.refusal:
            raise reading.capture.refusal
        assert reading.probe is not None
        same = not probe_person_id or checks.person_id(probe_person_id) == self.person.person_id
        crop = reading.capture.crop if reading.capture else None
        return self.synthesiser.path(
            self.person, reading.probe.vector, crop, steps=steps, same_person=same
        )

    def store(self, lambdas: Sequence[float] | None) -> None:
        """Replaces the person's λ list; None empties it. The points are derived from it."""
        kept = () if lambdas is None else checked_lambdas(lambdas)
        with self._replica.write() as write:
            live = self._replica.collection(self._caller, self._live.record.name)
            person, _ = find_whole(write, live, self.person.person_id)
            people.replace(write, live.record.id, [replace(person, lambdas=kept)])
            outcome = f"{len(kept)} λ values"
            audit.record(
                write, self._caller, "store_points", live.record.name, person.person_id, outcome
            )
