"""Kept faces: one stranger's repeated tries, and confirming a miss."""

from collections.abc import Callable

import numpy as np

from faceward.app import audit
from faceward.app.audit import AuditTrail
from faceward.app.enrollment.enroll import Enrollment
from faceward.app.enrollment.outcomes import EnrollmentOutcome
from faceward.app.enrollment.preparer import Expect, StoredCrop, Submission
from faceward.app.events.listing import NamedEvent, find, kept_face, named
from faceward.app.paging import Page
from faceward.arrays import Vector
from faceward.errors import FacewardError, Reason, invalid
from faceward.gallery.gallery import Gallery
from faceward.permissions import Caller, Permission
from faceward.replica.replica import Replica
from faceward_storage import event_faces, events
from faceward_storage.events import EventRecord

CONFIRMED, DISMISSED = "CONFIRMED", "DISMISSED"
_FACES_GROUPED = 500  # the newest that await review
_FACES_SEARCHED = 20_000  # for the tries of one face
_CLOSEST_COMPARED = 500
_ENROLL_SECONDS = 30.0


def _vectors(faces: list[tuple[int, bytes | None]]) -> dict[int, Vector]:
    return {event_id: np.frombuffer(packed, "<f4") for event_id, packed in faces if packed}


def _grouped(gallery: Gallery, faces: list[tuple[int, bytes | None]]) -> list[list[int]]:
    """Event IDs by face. Each is compared with the most similar of the groups' newest faces."""
    vectors = _vectors(faces)
    groups: list[list[int]] = []
    compared: list[list[int]] = []  # the groups that have a vector, which is a row of `newest`
    newest = np.empty((len(vectors), gallery.dimension), np.float32)
    for event_id, _ in faces:
        vector = vectors.get(event_id)
        if vector is not None and compared:
            closest = int((newest[: len(compared)] @ vector).argmax())
            if gallery.show_one_face(newest[closest], vector):
                compared[closest].append(event_id)
                continue
        groups.append([event_id])
        if vector is not None:
            newest[len(compared)] = vector
            compared.append(groups[-1])
    return groups


def _same_face(gallery: Gallery, faces: list[tuple[int, bytes | None]], event_id: int) -> list[int]:
    vectors = _vectors(faces)
    if (own := vectors.get(event_id)) is None:
        return [event_id]
    ids, similarities = np.array(list(vectors)), np.array(list(vectors.values())) @ own
    closest = ids[np.argsort(-similarities)[:_CLOSEST_COMPARED]].tolist()
    same = {i for i in closest if i == event_id or gallery.show_one_face(own, vectors[i])}
    return [i for i in vectors if i in same]


def tries(
    replica: Replica, trail: AuditTrail, caller: Caller, collection: str, event_id: str, page: Page
) -> tuple[list[list[NamedEvent]], str]:
    caller.require(Permission.READ_EVENTS)
    if page.after and not (page.after.isascii() and page.after.isdecimal()):
        raise Page.bad_token()
    trail.flush_for_reading()
    with replica.database.read() as session:
        event = find(session, caller, event_id) if event_id else None
        loaded = replica.collection(caller, event.collection if event else collection)
        limit = _FACES_SEARCHED if event else _FACES_GROUPED
        faces = event_faces.unmatched(session, loaded.record.id, limit, reviewed_too=bool(event))
        if event and not event.has_face:
            raise _not_kept(event)
        if not faces:
            return [], ""
        gallery = loaded.searchable()
        groups = [_same_face(gallery, faces, event.id)] if event else _grouped(gallery, faces)
        numbered = list(enumerate(groups, start=1))[int(page.after or 0) :]
        shown, token = page.cut(numbered, lambda pair: str(pair[0]))
        found = events.get(session.connection, [i for _, group in shown for i in group])
        by_id = {each[0].id: each for each in named(replica, list(found.values()))}
    return [[by_id[i] for i in group] for _, group in shown], token


def _not_kept(event: EventRecord) -> FacewardError:
    message = (
        f"The event {event.id} has no face. Faces are kept only after "
        f"`faceward collection update {event.collection} --keep-faces-days N`, and for that long."
    )
    return FacewardError(Reason.FACE_NOT_KEPT, message)


def review(
    replica: Replica, enrollment: Enrollment, who: Callable[[], Caller], event_id: str, verdict: str
) -> tuple[NamedEvent, EnrollmentOutcome | None]:
    """A confirmation enrolls the face as the candidate's, and fails if the guards refuse it."""
    caller = who()
    caller.require(Permission.SEE_FACES)
    with replica.database.read() as session:
        event = find(session, caller, event_id)
        face = kept_face(session, event)
    if face is None:
        raise _not_kept(event)
    outcome = None
    if verdict == CONFIRMED:
        if event.reason != Reason.NEAR_MISS:
            raise invalid("Only a near miss can be confirmed, and this event is none.")
        loaded = replica.collection(caller, event.collection)
        crop = StoredCrop(f"event-{event.id}", face, loaded.options.detector)
        submission = Submission(event.person_id, [crop], expect=Expect.EXISTING)
        outcome = enrollment.enroll(
            who, event.collection, submission, dry_run=False, seconds=_ENROLL_SECONDS
        )
        if outcome.refusal:
            raise outcome.refusal
    with replica.write() as write:
        event_faces.set_review(write, event.id, verdict)
        about = f"{verdict}, event {event.id}"
        audit.record(write, caller, "review_event", event.collection, event.person_id, about)
    return named(replica, [event._replace(review=verdict)])[0], outcome
