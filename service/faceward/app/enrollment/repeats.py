"""Answering a repeated request ID with the first reply."""

from collections.abc import Sequence

from faceward.app.enrollment.outcomes import EnrollmentOutcome
from faceward.app.enrollment.pending import PendingEnrollment
from faceward.errors import FacewardError, Reason
from faceward_storage.callers import replies
from faceward_storage.database import Session, Write


def answer_repeats(
    session: Session, collection_id: str, enrollments: Sequence[PendingEnrollment]
) -> list[PendingEnrollment]:
    """Gives an outcome to each whose request ID is known. Returns those with a new request ID."""
    named = [pending for pending in enrollments if pending.prepared.request_id]
    earlier = replies.get(session, collection_id, [each.prepared.request_id for each in named])
    first_time = []
    for pending in named:
        request_id = pending.prepared.request_id
        if request_id not in earlier:
            earlier[request_id] = {"content": None}
            first_time.append(pending)
        elif earlier[request_id]["content"] == _content(session, pending):
            pending.outcome = EnrollmentOutcome.from_kept(pending.person_id, earlier[request_id])
        else:
            message = "This request_id was used before, for another person or other photos."
            pending.refuse(FacewardError(Reason.REQUEST_ID_REUSED, message))
    return first_time


def keep_replies(write: Write, collection_id: str, first_time: Sequence[PendingEnrollment]) -> None:
    kept = {
        pending.prepared.request_id: pending.outcome.kept() | {"content": _content(write, pending)}
        for pending in first_time
        if pending.outcome and not pending.outcome.refusal
    }
    replies.add(write, collection_id, kept)


def _content(session: Session, pending: PendingEnrollment) -> str:
    photo_ids = " ".join(pending.prepared.photo_ids).encode()
    return session.keyring.fingerprint(pending.person_id, photo_ids)
