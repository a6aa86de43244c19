"""Etags, as in Google's AIP-154: a write that rests on an old reading is refused."""

import hashlib

from faceward.errors import FacewardError, Reason


def etag_of(*values: object) -> str:
    """Of values whose `repr` is the same on every replica."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def require(expected: str, present: str, what: str) -> None:
    """A write that names no etag expects nothing."""
    if expected and expected != present:
        message = (
            f"Someone has changed {what} since you read it, so nothing was stored. Look again."
        )
        raise FacewardError(Reason.ETAG_MISMATCH, message)
