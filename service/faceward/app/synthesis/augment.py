"""Augment: gathering what a synthesis needs from the store, and keeping Algorithm 1's λ list."""

from collections.abc import Sequence
from dataclasses import replace

from faceward.app import audit
from faceward.app.audit import AuditTrail
from faceward.app.people import withdrawals
from faceward.app.people.records import damaged, find_whole
from faceward.app.synthesis.synthesiser import Subject, Synthesis, Synthesiser, checked_lambdas
from faceward.entry.permissions import Caller, Permission
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.spaces.space import PhotoOrVector
from faceward.text import checks
from faceward_storage.database import Session
from faceward_storage.galleries import people


def _subject(session: Session, loaded: LoadedCollection, person_id: str) -> Subject:
    person, stored = find_whole(session, loaded, person_id, crops=True)
    if person.rights.withdrawal_time:
        raise withdrawals.needs_new_consent(
            person.person_id, "Nothing is made from their face without a new one."
        )
    loaded.searchable()
    template = codec.template_of(person, loaded.dimension)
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
        caller.require(Permission.SEE_FACES)
        self._replica = replica
        self._caller = caller
        with replica.read(caller, collection) as (session, loaded):
            self.person = _subject(session, loaded, person_id)
            donor_id = with_donor and loaded.searchable().nearest_other(self.person.person_id)
            # Someone who is banned stays in the search without their consent.
            rights = loaded.directory.rights(donor_id) if donor_id else None
            consents = rights is not None and not rights.withdrawal_time
            self.donor = _subject(session, loaded, donor_id) if donor_id and consents else None
        self._loaded = loaded
        basis = loaded.encoder.basis if loaded.space.takes_photos else None
        self.synthesiser = Synthesiser(basis, loaded.encoder.rule.unit_length)
        for shown in filter(None, (self.person, self.donor)):
            trail.note(caller, "augment", loaded.record.name, shown.person_id, "OK")

    def path(self, face: PhotoOrVector, steps: int, probe_person_id: str) -> Synthesis:
        encoded = self._loaded.encoder.read(face)
        if encoded.capture and encoded.capture.refusal:
            raise encoded.capture.refusal
        assert encoded.probe is not None
        same = not probe_person_id or checks.person_id(probe_person_id) == self.person.person_id
        crop = encoded.capture.crop if encoded.capture else None
        return self.synthesiser.path(
            self.person, encoded.probe.vector, crop, steps=steps, same_person=same
        )

    def algorithm_1(self, lambdas: Sequence[float], *, store: bool) -> Synthesis:
        synthesis = self.synthesiser.algorithm_1(self.person, lambdas)
        if not store:
            return synthesis
        self.store(lambdas)
        if synthesis.faces:
            return synthesis
        later = "The λ values are kept, and give points once a second photo is enrolled."
        return replace(synthesis, detail=f"No points were stored. {synthesis.detail} {later}")

    def store(self, lambdas: Sequence[float] | None) -> None:
        """Replaces the person's λ list; None empties it. The points are derived from it."""
        kept = () if lambdas is None else checked_lambdas(lambdas)
        with self._replica.write() as write:
            loaded = self._replica.collection(self._caller, self._loaded.record.name)
            person, _ = find_whole(write, loaded, self.person.person_id)
            people.replace(write, loaded.record.id, [replace(person, lambdas=kept)])
            outcome = f"{len(kept)} λ values"
            audit.record(
                write, self._caller, "store_points", loaded.record.name, person.person_id, outcome
            )
