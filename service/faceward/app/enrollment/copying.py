"""Copying one collection's people into another, while both go on changing."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from faceward.app import audit
from faceward.app.enrollment import writer
from faceward.app.enrollment.judge import EnrollmentJudge
from faceward.app.enrollment.outcomes import EnrollmentOutcome
from faceward.app.enrollment.preparer import (
    OfferedPhoto,
    PreparedEnrollment,
    StoredCrop,
    StoredVector,
    Submission,
)
from faceward.app.people import changes, copies, copy_rules, erased, erasure, records
from faceward.app.people.badges import BadgeHolders
from faceward.entry.permissions import Caller
from faceward.errors import FacewardError, Reason, invalid
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.scoring.values import Probe
from faceward_storage import history
from faceward_storage.database import Session, Write
from faceward_storage.errors import DamagedError
from faceward_storage.galleries import people, people_lookup, photos
from faceward_storage.galleries.people import PersonRecord

_READ_AT_ONCE = 32


class CollectionCopy:
    """A person is read early, so each commit looks at the source again, and so does the end."""

    def __init__(
        self,
        replica: Replica,
        caller: Caller,
        source: LoadedCollection,
        destination: LoadedCollection,
    ) -> None:
        if source.record.id == destination.record.id:
            raise invalid("The source and the destination are the same collection.")
        if source.space.takes_photos != destination.space.takes_photos:
            message = (
                "A `vector` collection has no pictures, so it copies only to and from another."
            )
            raise FacewardError(Reason.WRONG_INPUT_FOR_SPACE, message)
        self._replica = replica
        self._caller = caller
        self._source = source
        self._destination = destination
        self._first_revision = self._last_revision = replica.revision.number
        self._deleted_from_destination: set[str | None] = set()
        self._added: dict[str, tuple[str, ...]] = {}  # photo IDs, by the ID of each person copied
        self._lacking_a_badge: set[str] = set()  # It was someone else's when they were copied.

    def submissions(self) -> Iterator[Submission | EnrollmentOutcome]:
        after = ""
        while True:
            with self._replica.database.read() as session:
                page = people.page(session, self._source.record.id, after, _READ_AT_ONCE)
                present = [person for person in page if not person.is_due(session.now)]
                submissions = [self._submission(session, person) for person in present]
            if not page:
                return
            yield from submissions
            after = page[-1].person_id

    def commit(
        self, caller: Caller, enrollments: Sequence[PreparedEnrollment]
    ) -> list[EnrollmentOutcome]:
        with self._replica.write() as write:
            source = records.same_collection(self._replica, caller, self._source)
            destination = records.same_collection(self._replica, caller, self._destination)
            current = self._still_there(write, enrollments)
            judged = EnrollmentJudge(write, caller, destination, source=source).decide(current)
            writer.store(write, self._replica, caller, destination, judged)
            for pending in judged.enrollments:
                if pending.outcome and not pending.outcome.refusal:
                    self._added[pending.person_id] = tuple(pending.new)
                    original, copy = pending.prepared.original, pending.after or pending.before
                    if original and copy and not set(original.badges) <= set(copy.badges):
                        self._lacking_a_badge.add(pending.person_id)
        outcomes = {outcome.person_id: outcome for outcome in judged.outcomes}
        return [outcomes.get(each.person_id) or _deleted(each.person_id) for each in enrollments]

    def finish(self) -> list[EnrollmentOutcome]:
        """Follows what has happened in the source to those copied, and gives them their badges.

        Reports those who were deleted there, and those with a badge that someone else still holds.
        """
        source_id = self._source.record.id
        with self._replica.write() as write:
            destination = self._replica.find(self._destination.record.name)
            if destination is None or destination.record.id != self._destination.record.id:
                return []
            source = self._replica.find(self._source.record.name)
            if source is not None and source.record.id == source_id:
                erased.copy(write, source, destination)
            deleted = self._added.keys() - people.ids(write, source_id)
            written = people_lookup.written_since(write, source_id, self._first_revision)
            changed = deleted | (self._added.keys() & written)
            badges = BadgeHolders(destination.directory)
            for person_id in changed:
                self._follow_photos(write, destination, person_id, badges)
            refused = self._follow_details(
                write, destination, changed | self._lacking_a_badge, badges
            )
        return [*map(_deleted, sorted(deleted)), *refused]

    def _submission(self, session: Session, person: PersonRecord) -> Submission | EnrollmentOutcome:
        faces: list[OfferedPhoto] = []
        with contextlib.suppress(DamagedError):
            faces = [] if person.damaged else self._faces(session, person)
        if not faces:
            return EnrollmentOutcome(person.person_id, refusal=records.damaged(person.person_id))
        return Submission(person.person_id, faces, original=person)

    def _faces(self, session: Session, person: PersonRecord) -> list[OfferedPhoto]:
        source = self._source
        found = photos.of(session, source.record.id, [person.person_id], crops=True)
        stored = found[person.person_id]
        if not source.space.takes_photos:
            template = codec.template_of(person, source.dimension)
            pairs = zip(stored, template.vectors if template else (), strict=False)
            return [StoredVector(photo.photo_id, Probe(vector)) for photo, vector in pairs]
        aligned = source.options.detector
        return [
            StoredCrop(p.photo_id, codec.unpack_crop(p.crop), aligned, p.learnt, p.file_fingerprint)
            for p in stored
            if p.crop
        ]

    def _still_there(
        self, write: Write, enrollments: Sequence[PreparedEnrollment]
    ) -> list[PreparedEnrollment]:
        """With the source's present details, and without what was deleted since it was read."""
        self._deleted_from_destination.update(
            person_id
            for collection_id, person_id in history.deletions(write, self._last_revision)
            if collection_id == self._destination.record.id
        )
        self._last_revision = write.previous.number
        wanted = {each.person_id for each in enrollments} - self._deleted_from_destination
        originals = self._originals(write, wanted)
        stored = photos.of(write, self._source.record.id, originals)
        current = []
        for each in enrollments:
            read = set(each.photo_ids)
            left = [photo for photo in stored[each.person_id] if photo.photo_id in read]
            if any(not photo.learnt for photo in left):
                photo_ids = [photo.photo_id for photo in left]
                current.append(
                    replace(each, original=originals[each.person_id], photo_ids=photo_ids)
                )
        return current

    def _originals(self, write: Write, person_ids: Iterable[str]) -> dict[str, PersonRecord]:
        """Each with their own name among the origins, which the copy takes over."""
        source_id = self._source.record.id
        return {
            person_id: replace(person, origins=tuple(copies.lineage(source_id, person)))
            for person_id, person in people.get(write, source_id, person_ids).items()
            if not person.damaged
        }

    def _follow_photos(
        self, write: Write, destination: LoadedCollection, person_id: str, badges: BadgeHolders
    ) -> None:
        """Erases only what this copy added: what the destination had before is its own."""
        source_id, name = self._source.record.id, destination.record.name
        person = people.get(write, destination.record.id, [person_id]).get(person_id)
        if person is None or person.damaged:
            return
        in_source = {p.photo_id for p in photos.of(write, source_id, [person_id])[person_id]}
        gone = set(self._added[person_id]) - in_source
        stored = photos.of(write, destination.record.id, [person_id])[person_id]
        kept = [photo for photo in stored if photo.photo_id not in gone]
        if all(photo.learnt for photo in kept):
            erasure.erase_all(write, self._caller, destination, [person_id], "delete_person")
            badges.release(person, None)
        elif len(kept) < len(stored):
            kept_ids = {photo.photo_id for photo in kept}
            erasure.keep_photos(write, destination, person, stored, kept_ids)
            audit.record(write, self._caller, "delete_photo", name, person_id)

    def _follow_details(
        self, write: Write, destination: LoadedCollection, ids: set[str], badges: BadgeHolders
    ) -> list[EnrollmentOutcome]:
        """All give up their old badges before anyone takes a new one, so two may swap."""
        originals = self._originals(write, ids)
        planned = [
            (person, copy_rules.copied(originals[person_id], person, is_new=False))
            for person_id, person in people.get(write, destination.record.id, originals).items()
            if not person.damaged
        ]
        for before, after in planned:
            badges.release(before, after)
        name, updated, refused = destination.record.name, [], []
        for before, wanted in sorted(planned, key=lambda pair: pair[0].person_id):
            after, refusal = badges.claim_free(wanted)
            if refusal:
                refused.append(_without_badge(after.person_id, refusal))
            if after != before:
                updated.append(after)
            if outcome := changes.described(before, after):
                audit.record(write, self._caller, "update_person", name, after.person_id, outcome)
        people.replace(write, destination.record.id, updated)
        return refused


def _without_badge(person_id: str, taken: FacewardError) -> EnrollmentOutcome:
    refusal = FacewardError(taken.reason, f"{taken.message} The person was copied without it.")
    return EnrollmentOutcome(person_id, refusal=refusal)


def _deleted(person_id: str) -> EnrollmentOutcome:
    refusal = FacewardError(Reason.PERSON_NOT_FOUND, "The person was deleted during the copy.")
    return EnrollmentOutcome(person_id, refusal=refusal)
