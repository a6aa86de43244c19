"""The one table from errors to status codes."""

import logging
from enum import Enum, auto

from faceward.errors import FacewardError, Reason
from faceward_storage.errors import DamagedError, DiskFullError, LockedError, StorageError

log = logging.getLogger(__name__)


class Code(Enum):
    """The canonical codes of Google's APIs, which each transport has its way to send."""

    OK = auto()
    CANCELLED = auto()
    INVALID_ARGUMENT = auto()
    NOT_FOUND = auto()
    ALREADY_EXISTS = auto()
    FAILED_PRECONDITION = auto()
    ABORTED = auto()
    UNAUTHENTICATED = auto()
    PERMISSION_DENIED = auto()
    RESOURCE_EXHAUSTED = auto()
    DEADLINE_EXCEEDED = auto()
    UNAVAILABLE = auto()
    DATA_LOSS = auto()
    INTERNAL = auto()


_REASONS = {
    Code.NOT_FOUND: (
        Reason.COLLECTION_NOT_FOUND,
        Reason.PERSON_NOT_FOUND,
        Reason.PHOTO_NOT_FOUND,
        Reason.KEY_NOT_FOUND,
        Reason.EVENT_NOT_FOUND,
        Reason.ROUTE_NOT_FOUND,
    ),
    Code.ALREADY_EXISTS: (
        Reason.COLLECTION_EXISTS,
        Reason.KEY_EXISTS,
        Reason.PERSON_EXISTS,
        Reason.BADGE_EXISTS,
        Reason.MODEL_EXISTS,
        Reason.ALREADY_ENROLLED,
    ),
    Code.FAILED_PRECONDITION: (
        Reason.NOT_THIS_PERSON,
        Reason.BANNED,
        Reason.CONSENT_REQUIRED,
        Reason.ERASED_WHILE_SHUT_OUT,
        Reason.LICENSE_NOT_ACCEPTED,
        Reason.CONFIRMATION_NEEDED,
        Reason.FACE_NOT_KEPT,
        Reason.VIEW_NOT_KNOWN,
        Reason.LAST_PHOTO,
        Reason.LAST_ADMIN_KEY,
        Reason.COLLECTION_NOT_EMPTY,
        Reason.COLLECTION_FULL,
        Reason.GALLERY_TOO_SMALL,
        Reason.TOO_LITTLE_EVIDENCE,
        Reason.MODELS_UNAVAILABLE,
        Reason.MODEL_VERSION_DIFFERS,
    ),
    Code.ABORTED: (Reason.ETAG_MISMATCH,),
    Code.UNAUTHENTICATED: (Reason.UNAUTHENTICATED,),
    Code.PERMISSION_DENIED: (Reason.PERMISSION_DENIED,),
    Code.RESOURCE_EXHAUSTED: (Reason.OVERLOADED, Reason.DISK_FULL),
    Code.DEADLINE_EXCEEDED: (Reason.DEADLINE_EXCEEDED,),
    Code.UNAVAILABLE: (
        Reason.UNAVAILABLE,
        Reason.REPLICA_STALE,
        Reason.DATABASE_UNAVAILABLE,
        Reason.AUDIT_BACKLOG,
    ),
    Code.DATA_LOSS: (Reason.DATA_DAMAGED,),
    Code.INTERNAL: (Reason.INTERNAL,),
}
CODES = dict.fromkeys(Reason, Code.INVALID_ARGUMENT) | {
    reason: code for code, reasons in _REASONS.items() for reason in reasons
}


def as_refusal(error: Exception) -> FacewardError:
    """What the caller may be told. The rest goes to the log."""
    match error:
        case FacewardError():
            return error
        case DiskFullError():
            return FacewardError(Reason.DISK_FULL, str(error))
        case DamagedError():
            return FacewardError(Reason.DATA_DAMAGED, str(error))
        case LockedError():
            log.error("%s", error)
            return FacewardError(Reason.DATABASE_UNAVAILABLE, str(error))
        case StorageError():
            log.error("%s", error)
            message = "The server cannot use its database; its log has the cause. Try again."
            return FacewardError(Reason.DATABASE_UNAVAILABLE, message)
    log.error("internal error", exc_info=error)
    return FacewardError(Reason.INTERNAL, "The server failed; its log has the cause.")
