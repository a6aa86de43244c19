"""Storing what the judge let in."""

from collections.abc import Iterator
from dataclasses import replace

from faceward.app.enrollment import fitting, repeats
from faceward.app.enrollment.judge import Judgement
from faceward.app.enrollment.pending import PendingEnrollment
from faceward.app.events import own_faces
from faceward.app.people import changes, copies, erasure, returns
from faceward.entry.permissions import SERVICE, Caller
from faceward.errors import FAULTS_OF_THE_SETUP, Reason
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward_storage.audit_trail import audit
from faceward_storage.database import Write
from faceward_storage.galleries import erased_people, people, photos, refused_photos
from faceward_storage.galleries.entry_rights import UNRESTRICTED
from faceward_storage.galleries.photos import PhotoRecord

# These say nothing about the file, so the next sync has to send it again.
_PASSING_FAULTS = (Reason.OVERLOADED, Reason.DEADLINE_EXCEEDED, *FAULTS_OF_THE_SETUP)


def store(
    write: Write,
    replica: Replica,
    caller: Caller,
    loaded: LoadedCollection,
    judged: Judgement,
) -> None:
    collection_id, enrollments = loaded.record.id, judged.enrollments
    if judged.to_purge:
        erasure.erase_all(write, SERVICE, loaded, judged.to_purge, "expire_person")
    people.add(write, collection_id, [e.after for e in enrollments if e.after and not e.before])
    erased_people.forget(
        write, collection_id, [e.person_id for e in enrollments if e.after and e.trace]
    )
    changed = [(e.before, e.after) for e in enrollments if e.before and e.after]
    people.replace(write, collection_id, [after for _, after in changed])
    if not any(each.prepared.original for each in enrollments):
        carried = [(before, after) for before, after in changed if before.rights != after.rights]
        copies.carry_over(write, replica, caller, loaded, carried, "update_person")
    for pending in enrollments:
        if pending.after and pending.stored and pending.prepared.replace_photos:
            for photo in pending.stored:
                photos.erase(write, collection_id, photo)
            own_faces.erase_others(write, loaded, pending.after)
            erasure.photos_erased(write, loaded)
    if added := [photo for e in enrollments if e.after for photo in _new_photos(write, e)]:
        photos.add(write, collection_id, added)
        fitting.photos_changed(write, loaded)
    _remember_files(write, collection_id, enrollments)
    repeats.keep_replies(write, collection_id, judged.first_time)
    entries = [
        audit.AuditRecord(
            write.now, caller.name, "enroll", loaded.record.name, each.person_id, _summary(each)
        )
        for each in enrollments
    ]
    audit.add(write.connection, entries)


def _new_photos(write: Write, pending: PendingEnrollment) -> Iterator[PhotoRecord]:
    first = pending.stored[-1].position + 1 if pending.stored else 0
    for position, (photo_id, photo) in enumerate(pending.new.items(), start=first):
        yield PhotoRecord(
            pending.person_id,
            photo_id,
            position,
            write.now,
            None if photo.crop is None else codec.pack_crop(photo.crop),
            photo_id in pending.prepared.learnt,
            pending.prepared.file_fingerprints.get(photo_id),
        )


def _remember_files(write: Write, collection_id: str, enrollments: list[PendingEnrollment]) -> None:
    """So that the next sync sends neither a photo from before syncs existed, nor a refused one."""
    refusals = {}
    for pending in enrollments:
        files = pending.prepared.file_fingerprints
        by_stored_id = {pending.stored_as.get(i, i): file for i, file in files.items()}
        for photo in pending.kept:
            if (file := by_stored_id.get(photo.photo_id)) and not photo.file_fingerprint:
                photos.set_file_fingerprint(write, collection_id, photo, file)
        # A leaver's photo is held to a stricter test, which ends when they are restored.
        if pending.prepared.staff_list and not returns.has_left(pending.before, write.now):
            for photo_id in pending.refused.keys() & files.keys():
                if (refusal := pending.refused[photo_id]).reason not in _PASSING_FAULTS:
                    refusals[files[photo_id]] = refusal.reason.value, refusal.message
    refused_photos.add(write, collection_id, refusals)


def _summary(pending: PendingEnrollment) -> str:
    if pending.outcome and pending.outcome.refusal:
        return pending.outcome.refusal.reason
    parts = [f"{len(pending.new)} added", f"{len(pending.refused)} refused"]
    if pending.prepared.replace_photos:
        parts.append(f"{len(pending.stored)} erased")
    if pending.prepared.override_guards:
        parts.append("guards overridden")
    if pending.before and pending.after:
        parts.append(changes.described(pending.before, pending.after))
    elif pending.after and pending.after.rights != UNRESTRICTED:
        blank = replace(pending.after, rights=UNRESTRICTED)
        parts.append(changes.described(blank, pending.after))
    return ", ".join(filter(None, parts))
