"""Deciding what gets in, on a snapshot or under the write lock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from faceward import limits
from faceward.app.enrollment import eligibility, renamed_photos, repeats, screening, withdrawn_faces
from faceward.app.enrollment.outcomes import (
    EnrollmentOutcome,
    PhotoOutcome,
    PhotoStatus,
    all_refused,
)
from faceward.app.enrollment.pending import PendingEnrollment
from faceward.app.enrollment.preparer import PreparedEnrollment, UsablePhoto
from faceward.app.people import copy_rules, erased
from faceward.app.people.badges import BadgeHolders
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason
from faceward.gallery.gallery import Gallery
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.scoring.templates import make_template, with_photos
from faceward.spaces.space import probe_of
from faceward_storage import clock
from faceward_storage.database import Session
from faceward_storage.galleries import erased_people, people, photos
from faceward_storage.galleries.people import PersonRecord


@dataclass(frozen=True, slots=True)
class Judgement:
    enrollments: list[PendingEnrollment]  # each with its outcome
    first_time: list[PendingEnrollment]  # those whose request ID is new
    to_purge: list[str]  # people who are due, and whose IDs are enrolled anew

    @property
    def outcomes(self) -> list[EnrollmentOutcome]:
        return [pending.outcome for pending in self.enrollments if pending.outcome]


class EnrollmentJudge:
    """Decides on enrollments of distinct people, as if they came one after the other."""

    def __init__(
        self,
        session: Session,
        caller: Caller,
        loaded: LoadedCollection,
        *,
        dry_run_gallery: Gallery | None = None,
        source: LoadedCollection | None = None,
    ) -> None:
        """`dry_run_gallery` holds those whom a dry run would have stored so far.

        `source` is the collection that the people are copied from, if they are.
        """
        self._session = session
        self._caller = caller
        self._loaded = loaded
        self._dry_run_gallery = dry_run_gallery
        self._source = source
        self._badges = BadgeHolders(loaded.directory)
        self._room = limits.FITTED_PHOTOS

    def decide(self, prepared: Sequence[PreparedEnrollment]) -> Judgement:
        """Call it once, since the badges and the room that it gives out stay taken."""
        session, loaded = self._session, self._loaded
        if loaded.space.is_fitted:
            self._room -= people.count(session, loaded.record.id)[1]
        enrollments, to_purge = self._with_stored_people(prepared)
        first_time = repeats.answer_repeats(session, loaded.record.id, enrollments)
        for pending in _undecided(enrollments):
            if refusal := eligibility.refusal(session, self._caller, loaded, pending):
                pending.refuse(refusal)
            else:
                self._sort_photos(pending)
        screening.refuse_successors(loaded, _undecided(enrollments), session.now)
        screening.apply_guards(loaded, _undecided(enrollments), self._source, self._dry_run_gallery)
        withdrawn_faces.refuse(session, loaded, _undecided(enrollments), self._source)
        for pending in _undecided(enrollments):
            if self._source and (lack := eligibility.lack_of_consent(loaded, pending)):
                for photo_id in list(pending.new):
                    pending.refuse_photo(photo_id, lack)
            self._conclude(pending)
        return Judgement(enrollments, first_time, to_purge)

    def _with_stored_people(
        self, enrollments: Sequence[PreparedEnrollment]
    ) -> tuple[list[PendingEnrollment], list[str]]:
        """Also returns the IDs of those who must be purged first."""
        to_purge = []
        session, collection_id = self._session, self._loaded.record.id
        person_ids = {each.person_id for each in enrollments}
        found = people.get(session, collection_id, person_ids)
        traces = erased_people.get(session, collection_id, person_ids - found.keys())
        for person in [person for person in found.values() if person.is_due(session.now)]:
            if person.is_due(clock.safe_time(session)):
                to_purge.append(found.pop(person.person_id).person_id)
                if trace := erased.trace_of(session, person):
                    traces[person.person_id] = trace
        stored = photos.of(session, collection_id, found)
        return [
            PendingEnrollment(
                e, found.get(e.person_id), stored[e.person_id], traces.get(e.person_id)
            )
            for e in enrollments
        ], to_purge

    def _sort_photos(self, pending: PendingEnrollment) -> None:
        prepared, loaded = pending.prepared, self._loaded
        stored = {photo.photo_id for photo in pending.kept}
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
        if not prepared.replace_photos:
            pending.stored_as = renamed_photos.find_stored(self._session, loaded, pending)
            for photo_id in pending.stored_as:
                del pending.new[photo_id]
        if prepared.learnt and pending.before is None and prepared.learnt.issuperset(pending.new):
            pending.prepared = replace(
                prepared, photo_ids=[i for i in prepared.photo_ids if i not in prepared.learnt]
            )
            pending.new.clear()  # Nobody is enrolled on learnt photos alone.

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
        pending.after = person if pending.new or person != pending.before else None
        pending.outcome = EnrollmentOutcome(
            person.person_id, outcomes, person.photo_count, person.radius
        )

    def _with_details(self, pending: PendingEnrollment) -> PersonRecord:
        prepared, before = pending.prepared, pending.before
        person = before or PersonRecord(pending.person_id, self._session.now)
        if prepared.original:
            person = copy_rules.copied(prepared.original, person, is_new=before is None)
            # A badge's old holder may be copied later, so the copy's end gives out the rest.
            return self._badges.claim_free(person)[0]
        may_erase = before is None or self._caller.may(Permission.ERASE)
        now, staff_list = self._session.now, prepared.staff_list
        person = prepared.details.applied_to(person, now, staff_list, may_erase=may_erase)
        self._badges.claim(person)
        return person

    def _take_room(self, pending: PendingEnrollment) -> None:
        enrolled = sum(not photo.learnt for photo in pending.kept)
        enrolled += len(pending.new.keys() - pending.prepared.learnt)
        if enrolled > limits.PHOTOS_PER_PERSON:
            raise FacewardError(
                Reason.LIMIT_EXCEEDED,
                f"The limit is {limits.PHOTOS_PER_PERSON} photos a person, and this makes "
                f"{enrolled}.",
            )
        if self._loaded.space.is_fitted and pending.new:
            more = len(pending.kept) + len(pending.new) - len(pending.stored)
            if more > self._room:
                message = f"A fitted space holds at most {limits.FITTED_PHOTOS:,} photos."
                raise FacewardError(Reason.COLLECTION_FULL, message)
            self._room -= more

    def _with_photos(self, person: PersonRecord, pending: PendingEnrollment) -> PersonRecord:
        person = replace(person, photo_count=len(pending.kept) + len(pending.new))
        if not len(vectors := pending.vectors):
            return person
        old = codec.template_of(person, self._loaded.dimension)
        rule = self._loaded.encoder.rule
        if pending.prepared.replace_photos:
            template = make_template(rule, vectors, person.lambdas)
        else:
            template = with_photos(rule, old, vectors)
        if learnt := pending.prepared.learnt:
            rows = (row for row, i in enumerate(pending.new, len(pending.stored)) if i in learnt)
            template = replace(template, learnt=(*template.learnt, *rows))
        if self._dry_run_gallery is not None:
            self._dry_run_gallery.put([(person.person_id, template)])
        return codec.with_template(person, template)


def _undecided(enrollments: Sequence[PendingEnrollment]) -> list[PendingEnrollment]:
    return [pending for pending in enrollments if pending.outcome is None]


def _photo_outcomes(pending: PendingEnrollment) -> tuple[PhotoOutcome, ...]:
    """In the order sent. Of two equal photos the first is added, and the second a duplicate."""
    outcomes, unseen = [], set(pending.new)
    for photo_id in pending.prepared.photo_ids:
        if photo_id in pending.refused:
            outcomes.append(PhotoOutcome(PhotoStatus.REFUSED, refusal=pending.refused[photo_id]))
        else:
            status = PhotoStatus.ADDED if photo_id in unseen else PhotoStatus.DUPLICATE
            stored_id = pending.stored_as.get(photo_id, photo_id)
            holder = pending.also_held_by.get(photo_id, "")
            outcomes.append(PhotoOutcome(status, stored_id, also_held_by=holder))
            unseen.discard(photo_id)
    return tuple(outcomes)
