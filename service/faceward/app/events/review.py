"""Kept faces: one stranger's repeated tries, and confirming a miss."""

from collections.abc import Callable

from faceward.app import audit
from faceward.app.audit import AuditTrail
from faceward.app.enrollment.enroll import Enrollment
from faceward.app.enrollment.outcomes import EnrollmentOutcome
from faceward.app.enrollment.preparer import Expect, StoredCrop, Submission
from faceward.app.events import likeness
from faceward.app.events.listing import NamedEvent, find, kept_face, named
from faceward.app.paging import Page
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason, invalid
from faceward.replica.replica import Replica
from faceward_storage.audit_trail import event_faces, events
from faceward_storage.audit_trail.event_faces import CONFIRMED, DISMISSED
from faceward_storage.audit_trail.events import EventRecord

_FACES_SEARCHED = 20_000  # for the tries of one face
_ENROLL_SECONDS = 30.0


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
        limit = _FACES_SEARCHED if event else likeness.FACES_GROUPED
        faces = event_faces.unknown(session, loaded.record.id, limit, reviewed_too=bool(event))
        if event and not event.has_face:
            raise _not_kept(event)
        if not faces:
            return [], ""
        outcome = f"tries of event {event.id}" if event else "tries"
        trail.note_reading(caller, "read_events", loaded.record.name, "", outcome)
        gallery = loaded.searchable()
        if event:
            groups = [likeness.same_face(gallery, faces, event.id)]
        else:  # Nobody is to review the face of someone who has withdrawn their consent since.
            withdrawn = loaded.withdrawn
            theirs = {face.event_id for face in faces if face.candidate in withdrawn}
            groups = list(filter(theirs.isdisjoint, likeness.grouped(gallery, faces)))
        numbered = list(enumerate(groups, start=1))[int(page.after or 0) :]
        shown, token = page.cut(numbered, lambda pair: str(pair[0]))
        found = events.get(session.connection, [i for _, group in shown for i in group])
        by_id = {each[0].id: each for each in named(replica, list(found.values()))}
    return [[by_id[i] for i in group] for _, group in shown], token


def _not_kept(event: EventRecord) -> FacewardError:
    if event.review == DISMISSED:
        message = f"The face of the event {event.id} was erased when it was dismissed."
        return FacewardError(Reason.FACE_NOT_KEPT, message)
    message = (
        f"The event {event.id} has no face. Faces are kept only after "
        f"`faceward collection update {event.collection} --keep-faces-days N`, and for that long."
    )
    return FacewardError(Reason.FACE_NOT_KEPT, message)


def review(
    replica: Replica, enrollment: Enrollment, who: Callable[[], Caller], event_id: str, verdict: str
) -> tuple[NamedEvent, EnrollmentOutcome | None]:
    """Confirming enrolls the face as the candidate's, through the guards. Dismissing erases it."""
    caller = who()
    caller.require(Permission.SEE_FACES)
    with replica.database.read() as session:
        event = find(session, caller, event_id)
        face = kept_face(session, event)
    if verdict == event.review == DISMISSED and face is None:  # a repeat
        return named(replica, [event])[0], None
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
        (event_faces.confirm if outcome else event_faces.dismiss)(write, event.id)
        about = f"{verdict}, event {event.id}"
        audit.record(write, caller, "review_event", event.collection, event.person_id, about)
    reviewed = event._replace(review=verdict, has_face=verdict == CONFIRMED)
    return named(replica, [reviewed])[0], outcome
