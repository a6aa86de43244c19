"""The part of an enrollment that needs the write lock: what gets in, and storing it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from faceward import limits
from faceward.access import SERVICE, Caller
from faceward.app.admin import collections
from faceward.app.admin.people import damaged, erase_all
from faceward.app.enrollment.outcomes import EnrollmentOutcome, PhotoOutcome, Status, all_refused
from faceward.app.enrollment.preparer import PreparedEnrollment, UsablePhoto
from faceward.arrays import Vector
from faceward.errors import FacewardError, Reason
from faceward.gallery.gallery import Gallery
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.scoring.templates import make_template
from faceward_storage import audit, people, photos, replies
from faceward_storage.database import Session, Write
from faceward_storage.people import PersonRecord
from faceward_storage.photos import PhotoRecord


@dataclass(slots=True)
class _Case:
    """One application on its way to an outcome."""

    prepared: PreparedEnrollment
    before: PersonRecord | None
    stored: list[PhotoRecord]
    new: dict[str, UsablePhoto] = field(default_factory=dict)  # by photo ID
    refused: dict[str, FacewardError] = field(default_factory=dict)  # by photo ID
    outcome: EnrollmentOutcome | None = None
    after: PersonRecord | None = None  # set if the person's row changes

    def refuse(self, refusal: FacewardError) -> None:
        self.outcome = EnrollmentOutcome(
            self.prepared.person_id, (), len(self.stored), refusal=refusal
        )

    @property
    def vectors(self) -> list[Vector]:
        return [each.vector for each in self.new.values() if each.vector is not None]


class EnrollmentWriter:
    """Decides on applications of distinct people, as if they came one after the other."""

    def __init__(
        self,
        session: Session,
        loaded: LoadedCollection,
        enrollments: Sequence[PreparedEnrollment],
        rehearsed: Gallery | None = None,
    ) -> None:
        """In a dry run, `rehearsed` holds those who would have been stored so far."""
        self._session = session
        self._loaded = loaded
        self._rehearsed = rehearsed
        collection_id = loaded.record.id
        found = people.get(session, collection_id, [each.person_id for each in enrollments])
        self._expired = [i for i in found if found[i].has_expired(session.now)]
        for person_id in self._expired:
            del found[person_id]
        stored = photos.of(session, collection_id, found)
        self._cases = [_Case(a, found.get(a.person_id), stored[a.person_id]) for a in enrollments]
        self._room = limits.FITTED_PHOTOS
        if loaded.space.fitter:
            self._room -= people.count(session, collection_id)[1]

        self._recognise_repeats()
        for case in self._open_cases:
            self._sort_photos(case)
        self._guard()
        for case in self._open_cases:
            self._conclude(case)

    @property
    def outcomes(self) -> list[EnrollmentOutcome]:
        return [case.outcome for case in self._cases if case.outcome]

    @property
    def _open_cases(self) -> list[_Case]:
        return [case for case in self._cases if case.outcome is None]

    def _content(self, prepared: PreparedEnrollment) -> str:
        photo_ids = " ".join(prepared.photo_ids).encode()
        return self._session.keyring.fingerprint(prepared.person_id, photo_ids)

    def _recognise_repeats(self) -> None:
        named = [case for case in self._cases if case.prepared.request_id]
        request_ids = [case.prepared.request_id for case in named]
        earlier = replies.get(self._session, self._loaded.record.id, request_ids)
        self._first_time: list[_Case] = []
        for case in named:
            prepared = case.prepared
            if prepared.request_id not in earlier:
                earlier[prepared.request_id] = {"content": None}
                self._first_time.append(case)
            elif (kept := earlier[prepared.request_id])["content"] == self._content(prepared):
                case.outcome = EnrollmentOutcome.from_kept(prepared.person_id, kept)
            else:
                message = "This request_id was used before, for another person or other photos."
                case.refuse(FacewardError(Reason.REQUEST_ID_REUSED, message))

    def _sort_photos(self, case: _Case) -> None:
        prepared, loaded = case.prepared, self._loaded
        if case.before and (case.before.damaged or (loaded.dimension and not case.before.template)):
            case.refuse(damaged(prepared.person_id))
            return
        stored = {photo.photo_id for photo in case.stored}
        for photo_id in (each for each in prepared.photo_ids if each not in stored):
            look = prepared.look(photo_id)
            if look is None:
                message = "A photo of this person was deleted during the call. Send it again."
                case.refuse(FacewardError(Reason.UNAVAILABLE, message))
            elif isinstance(look, FacewardError):
                case.refused[photo_id] = look
            elif look.vector is None and look.crop is not None and loaded.dimension:
                vector = loaded.encoder.basis.project([look.crop]).vectors[0]
                case.new[photo_id] = UsablePhoto(look.crop, vector)
            else:
                case.new[photo_id] = look

    def _guard(self) -> None:
        for gallery in (self._loaded.gallery, self._rehearsed):
            cases = [c for c in self._open_cases if c.new and not c.prepared.override_guards]
            if gallery is None or not cases:
                continue
            candidates = [(case.prepared.person_id, np.array(case.vectors)) for case in cases]
            for case, answers in zip(cases, gallery.screen(candidates), strict=True):
                for photo_id, refusal in zip(list(case.new), answers, strict=True):
                    if refusal:
                        del case.new[photo_id]
                        case.refused[photo_id] = refusal

    def _conclude(self, case: _Case) -> None:
        prepared = case.prepared
        outcomes, first_sight = [], set(case.new)
        for photo_id in prepared.photo_ids:
            if photo_id in case.refused:
                outcomes.append(PhotoOutcome(Status.REFUSED, refusal=case.refused[photo_id]))
            else:
                status = Status.ADDED if photo_id in first_sight else Status.DUPLICATE
                outcomes.append(PhotoOutcome(status, photo_id))
                first_sight.discard(photo_id)
        if all(outcome.refusal for outcome in outcomes):
            refusal = all_refused([case.refused[photo_id] for photo_id in prepared.photo_ids])
            case.outcome = EnrollmentOutcome(
                prepared.person_id, tuple(outcomes), len(case.stored), refusal=refusal
            )
        elif beyond := self._beyond_limits(case):
            case.refuse(beyond)
        else:
            person = self._updated(case)
            case.after = None if person == case.before else person
            case.outcome = EnrollmentOutcome(
                person.person_id, tuple(outcomes), person.photo_count, person.radius
            )

    def _beyond_limits(self, case: _Case) -> FacewardError | None:
        if (total := len(case.stored) + len(case.new)) > limits.PHOTOS_PER_PERSON:
            message = (
                f"The limit is {limits.PHOTOS_PER_PERSON} photos a person, and this makes {total}."
            )
            return FacewardError(Reason.LIMIT_EXCEEDED, message)
        if self._loaded.space.fitter and case.new:
            if len(case.new) > self._room:
                message = f"A fitted space holds at most {limits.FITTED_PHOTOS:,} photos."
                return FacewardError(Reason.COLLECTION_FULL, message)
            self._room -= len(case.new)
        return None

    def _updated(self, case: _Case) -> PersonRecord:
        person = case.before or PersonRecord(case.prepared.person_id, self._session.now)
        changes = {**case.prepared.changes, "photo_count": len(case.stored) + len(case.new)}
        if vectors := case.vectors:
            if old := codec.template_of(person, self._loaded.dimension):
                vectors = [*old.vectors, *vectors]
            template = make_template(self._loaded.encoder.rule, np.array(vectors))
            changes |= {"template": codec.pack_template(template), "radius": template.radius}
            if self._rehearsed is not None:
                self._rehearsed.put([(person.person_id, template)])
        return replace(person, **changes)  # type: ignore[arg-type]

    def store(self, write: Write, caller: Caller) -> None:
        loaded, collection_id = self._loaded, self._loaded.record.id
        if self._expired:
            erase_all(write, SERVICE, loaded, self._expired, "expire_person")
        people.add(write, collection_id, [c.after for c in self._cases if c.after and not c.before])
        people.replace(write, collection_id, [c.after for c in self._cases if c.after and c.before])
        added = [photo for case in self._cases if case.after for photo in _records(write, case)]
        photos.add(write, collection_id, added)
        if added:
            collections.photos_changed(write, loaded)
        kept = {
            case.prepared.request_id: case.outcome.kept()
            | {"content": self._content(case.prepared)}
            for case in self._first_time
            if case.outcome and not case.outcome.refusal
        }
        replies.add(write, collection_id, kept)
        entries = [
            audit.AuditRecord(
                write.now, caller.name, "enroll", loaded.record.name, *_summary(case, outcome)
            )
            for case, outcome in zip(self._cases, self.outcomes, strict=True)
        ]
        audit.add(write.connection, entries)


def _records(write: Write, case: _Case) -> list[PhotoRecord]:
    first = case.stored[-1].position + 1 if case.stored else 0
    return [
        PhotoRecord(
            case.prepared.person_id,
            photo_id,
            position,
            write.now,
            None if sighting.crop is None else codec.pack_crop(sighting.crop),
        )
        for position, (photo_id, sighting) in enumerate(case.new.items(), start=first)
    ]


def _summary(case: _Case, outcome: EnrollmentOutcome) -> tuple[str, str]:
    if outcome.refusal:
        return outcome.person_id, outcome.refusal.reason
    overridden = ", guards overridden" if case.prepared.override_guards else ""
    return outcome.person_id, f"{len(case.new)} added, {len(case.refused)} refused{overridden}"
