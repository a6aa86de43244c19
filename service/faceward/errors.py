"""The one exception that users meet, and the stable reasons that it carries."""

from enum import StrEnum, auto
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grpc import StatusCode

REASON_TRAILER = "faceward-reason"
OTHER_PERSON_TRAILER = "faceward-other-person-id-bin"  # UTF-8


class Reason(StrEnum):
    """Why a call or a photo was refused. Programs may rely on these names."""

    @staticmethod
    def _generate_next_value_(name: str, *_: object) -> str:
        return name

    # The request
    INVALID_ARGUMENT = auto()
    LIMIT_EXCEEDED = auto()
    INVALID_VECTOR = auto()
    WRONG_INPUT_FOR_SPACE = auto()
    REQUEST_ID_REUSED = auto()
    ROUTE_NOT_FOUND = auto()

    # The file
    EMPTY_FILE = auto()
    NOT_A_PICTURE = auto()
    DAMAGED_PICTURE = auto()
    PICTURE_TOO_LARGE = auto()
    PICTURE_SIZES_DIFFER = auto()
    UNREADABLE_FILE = auto()

    # What the picture shows
    NO_FACE = auto()
    SEVERAL_FACES = auto()
    FACE_TOO_SMALL = auto()
    BLURRED = auto()
    TOO_DARK = auto()
    TOO_BRIGHT = auto()
    FACE_TURNED = auto()
    FLAT_PICTURE = auto()
    POOR_QUALITY = auto()
    FACE_TOO_CLOSE = auto()
    NOT_LIVE = auto()
    NO_COLOUR = auto()
    VIEW_CHANGED = auto()
    SEVERAL_PEOPLE = auto()

    # Why a face was not let in. Events have these, and a door gets a plain NO_MATCH.
    SUSPENDED = auto()
    BANNED = auto()
    NOT_YET_VALID = auto()
    EXPIRED = auto()
    NOT_IN_GROUP = auto()
    OUTSIDE_HOURS = auto()
    DOOR_CLOSED = auto()
    NEAR_MISS = auto()
    NOT_DELIVERED = auto()
    REPEATED_MATCH = auto()
    NO_BADGE = auto()
    BADGE_DOES_NOT_FIT = auto()

    # What is stored
    COLLECTION_NOT_FOUND = auto()
    PERSON_NOT_FOUND = auto()
    PHOTO_NOT_FOUND = auto()
    KEY_NOT_FOUND = auto()
    EVENT_NOT_FOUND = auto()
    MODEL_EXISTS = auto()
    LICENSE_NOT_ACCEPTED = auto()
    CONFIRMATION_NEEDED = auto()
    FACE_NOT_KEPT = auto()
    VIEW_NOT_KNOWN = auto()
    COLLECTION_EXISTS = auto()
    KEY_EXISTS = auto()
    PERSON_EXISTS = auto()
    BADGE_EXISTS = auto()
    ETAG_MISMATCH = auto()
    CONSENT_REQUIRED = auto()
    ERASED_WHILE_SHUT_OUT = auto()
    ALREADY_ENROLLED = auto()
    NOT_THIS_PERSON = auto()
    LAST_PHOTO = auto()
    LAST_ADMIN_KEY = auto()
    COLLECTION_NOT_EMPTY = auto()
    COLLECTION_FULL = auto()
    GALLERY_TOO_SMALL = auto()
    TOO_LITTLE_EVIDENCE = auto()
    MODELS_UNAVAILABLE = auto()
    MODEL_VERSION_DIFFERS = auto()

    # The caller
    UNAUTHENTICATED = auto()
    PERMISSION_DENIED = auto()

    # The service
    OVERLOADED = auto()
    DISK_FULL = auto()
    DEADLINE_EXCEEDED = auto()
    UNAVAILABLE = auto()
    REPLICA_STALE = auto()
    DATABASE_UNAVAILABLE = auto()
    AUDIT_BACKLOG = auto()
    DATA_DAMAGED = auto()
    INVALID_SETTING = auto()
    INTERNAL = auto()


FAULTS_OF_THE_SETUP = (
    Reason.MODELS_UNAVAILABLE,
    Reason.MODEL_VERSION_DIFFERS,
    Reason.PERMISSION_DENIED,
    Reason.WRONG_INPUT_FOR_SPACE,
)
"""These would refuse everyone in a batch alike, so they end it."""


class FacewardError(Exception):
    """A refusal: a stable `reason` for programs, and a sentence for people that names the cause.

    On the client, `code` is the call's gRPC status; it is None if nothing was sent.
    `other_person_id` is whom a face was taken for, in ALREADY_ENROLLED and BANNED.
    """

    def __init__(
        self,
        reason: Reason,
        message: str,
        code: "StatusCode | None" = None,
        *,
        other_person_id: str = "",
    ) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message
        self.code = code
        self.other_person_id = other_person_id

    def __str__(self) -> str:
        return self.message


def invalid(message: str) -> FacewardError:
    return FacewardError(Reason.INVALID_ARGUMENT, message)
