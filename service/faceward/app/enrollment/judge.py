"""Deciding what gets in, on a snapshot or under the write lock."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from faceward import limits
from faceward.app.enrollment import eligibility, repeats, screening
from faceward.app.enrollment.outcomes import (
    EnrollmentOutcome,
    PhotoOutcome,
    PhotoStatus,
    all_refused,
)
from faceward.app.enrollment.pending import PendingEnrollment
from faceward.app.enrollment.preparer import PreparedEnrollment, UsablePhoto
from faceward.app.people import copies, erased
from faceward.app.people.badges import BadgeHolders
from faceward.errors import FacewardError, Reason
from faceward.gallery.enrolling import with_photos
from faceward.gallery.gallery import Gallery
from faceward.permissions import Caller, Permission
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.spaces.encoder import probe_of
from faceward_storage import clock, erased_people, people, photos
from faceward_storage.database import Session
from faceward_storage.people import PersonRecord


class EnrollmentJudge:
    """Decides on enrollments of distinct people, as if they came one after the other."""

    def __init__(
        self,
        session: Session,
        caller: Caller,
        loaded: LoadedCollection,
        enrollments: Sequence[PreparedEnrollment],
        *,
        dry_run_gallery: Gallery | None = None,
        known_apart: Collection[str] = (),
    ) -> None:
        """`dry_run_gallery` holds those whom a dry run would have stored so far.

        `known_apart` are banned people who are known not to be any of these.
        """
        self._session = session
        self._caller = caller
        self._loaded = loaded
        self._dry_run_gallery = dry_run_gallery
        self._badges = BadgeHolders(loaded.directory)
        self._room = limits.FITTED_PHOTOS
        if loaded.space.is_fitted:
            self._room -= people.count(session, loaded.record.id)[1]
        self.to_purge: list[str] = []  # people who are due, and whose IDs are enrolled anew
        self.enrollments = self._with_stored_people(enrollments)

        self.first_time = repeats.answer_repeats(session, loaded.record.id, self._undecided)
        for pending in self._undecided:
            if refusal := eligibility.refusal(session, caller, loaded, pending):
                pending.refuse(refusal)
            else:
                self._sort_photos(pending)
        self._screen(loaded.directory.banned.difference(known_apart))
        for pending in self._undecided:
            self._conclude(pending)

    @property
    def outcomes(self) -> list[EnrollmentOutcome]:
        return [pending.outcome for pending in self.enrollments if pending.outcome]

    @property
    def _undecided(self) -> list[PendingEnrollment]:
        return [pending for pending in self.enrollments if pending.outcome is None]

    def _with_stored_people(
        self, enrollments: Sequence[PreparedEnrollment]
    ) -> list[PendingEnrollment]:
        session, collection_id = self._session, self._loaded.record.id
        person_ids = {each.person_id for each in enrollments}
        found = people.get(session, collection_id, person_ids)
        traces = erased_people.get(session, collection_id, person_ids - found.keys())
        for person in [person for person in found.values() if person.is_due(session.now)]:
            if person.is_due(clock.safe_time(session)):
                self.to_purge.append(found.pop(person.person_id).person_id)
                if trace := erased.trace_of(session, person):
                    traces[person.person_id] = trace
        stored = photos.of(session, collection_id, found)
        return [
            PendingEnrollment(
                e, found.get(e.person_id), stored[e.person_id], traces.get(e.person_id)
            )
            for e in enrollments
        ]

    def _sort_photos(self, pending: PendingEnrollment) -> None:
        prepared, loaded = pending.prepared, self._loaded
        stored = {photo.photo_id for photo in pending.stored}
        both = (prepared.original, pending.before)
        if any(person and not person.rights.is_searched for person in both):
            # A copy carries the details of someone who has withdrawn, and no further photo.
            kept = [each for each in prepared.photo_ids if each in stored]
            pending.prepared = prepared = replace(prepared, photo_ids=kept)
        for photo_id in (each for each in prepared.photo_ids if each not in stored):
            photo = prepared.result(photo_id)
            if photo is None:
                message = "A photo of this person was deleted during the call. Send it again."
                pending.refuse(FacewardError(Reason.UNAVAILABLE, message))
            elif isinstance(photo, FacewardError):
                pending.refused[photo_id] = photo
            elif photo.probe is None and photo.crop is not None and loaded.dimension:
                probe = probe_of(loaded.encoder.basis, photo.crop)
                pending.new[photo_id] = UsablePhoto(photo.crop, probe)
            else:
                pending.new[photo_id] = photo
        if prepared.learnt and pending.before is None and prepared.learnt.issuperset(pending.new):
            pending.prepared = replace(
                prepared, photo_ids=[i for i in prepared.photo_ids if i not in prepared.learnt]
            )
            pending.new.clear()  # Nobody is enrolled on learnt photos alone.

    def _screen(self, banned: Collection[str]) -> None:
        gallery = self._loaded.gallery
        if banned and gallery is not None:
            banned_faces = screening.BannedFaces(gallery, banned)
            for pending in self._undecided:
                banned_faces.refuse_in(pending)
        for pending in self._undecided:
            if pending.prepared.original and pending.before:
                screening.refuse_another_person(gallery, pending)
        for each in (gallery, self._dry_run_gallery):
            guarded = [p for p in self._undecided if p.new and not p.prepared.override_guards]
            if each is not None and guarded:
                screening.apply_guards(each, guarded)

    def _conclude(self, pending: PendingEnrollment) -> None:
        outcomes = _photo_outcomes(pending)
        if outcomes and all(outcome.refusal for outcome in outcomes):
            refusal = all_refused([outcome.refusal for outcome in outcomes if outcome.refusal])
            pending.outcome = EnrollmentOutcome(
                pending.person_id, outcomes, len(pending.stored), refusal=refusal
            )
            return
        try:
            person = self._with_details(pending)
            self._take_room(pending)
        except FacewardError as refusal:
            pending.refuse(refusal)
            return
        person = self._with_photos(person, pending)
        pending.after = None if person == pending.before else person
        pending.outcome = EnrollmentOutcome(
            person.person_id, outcomes, person.photo_count, person.radius
        )

    def _with_details(self, pending: PendingEnrollment) -> PersonRecord:
        prepared, before = pending.prepared, pending.before
        person = before or PersonRecord(pending.person_id, self._session.now)
        if prepared.original:
            person = copies.copied(prepared.original, person, is_new=before is None)
            return self._badges.claim_free(person)[0]
        may_erase = before is None or self._caller.may(Permission.ERASE)
        now, staff_list = self._session.now, prepared.staff_list
        person = prepared.details.applied_to(person, now, staff_list, may_erase=may_erase)
        self._badges.claim(person)
        return person

    def _take_room(self, pending: PendingEnrollment) -> None:
        enrolled = sum(not photo.learnt for photo in pending.stored)
        enrolled += len(pending.new.keys() - pending.prepared.learnt)
        if enrolled > limits.PHOTOS_PER_PERSON:
            raise FacewardError(
                Reason.LIMIT_EXCEEDED,
                f"The limit is {limits.PHOTOS_PER_PERSON} photos a person, and this makes "
                f"{enrolled}.",
            )
        if self._loaded.space.is_fitted and pending.new:
            if len(pending.new) > self._room:
                message = f"A fitted space holds at most {limits.FITTED_PHOTOS:,} photos."
                raise FacewardError(Reason.COLLECTION_FULL, message)
            self._room -= len(pending.new)

    def _with_photos(self, person: PersonRecord, pending: PendingEnrollment) -> PersonRecord:
        person = replace(person, photo_count=len(pending.stored) + len(pending.new))
        if not len(vectors := pending.vectors):
            return person
        old = codec.template_of(person, self._loaded.dimension)
        template = with_photos(self._loaded.encoder.rule, old, vectors)
        if learnt := pending.prepared.learnt:
            rows = (row for row, i in enumerate(pending.new, len(pending.stored)) if i in learnt)
            template = replace(template, learnt=(*template.learnt, *rows))
        if self._dry_run_gallery is not None:
            self._dry_run_gallery.put([(person.person_id, template)])
        return codec.with_template(person, template)


def _photo_outcomes(pending: PendingEnrollment) -> tuple[PhotoOutcome, ...]:
    """In the order sent. Of two equal photos the first is added, and the second a duplicate."""
    outcomes, unseen = [], set(pending.new)
    for photo_id in pending.prepared.photo_ids:
        if photo_id in pending.refused:
            outcomes.append(PhotoOutcome(PhotoStatus.REFUSED, refusal=pending.refused[photo_id]))
        else:
            status = PhotoStatus.ADDED if photo_id in unseen else PhotoStatus.DUPLICATE
            outcomes.append(PhotoOutcome(status, photo_id))
            unseen.discard(photo_id)
    return tuple(outcomes)
