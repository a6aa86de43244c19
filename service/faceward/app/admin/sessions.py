"""Signing in to the console. A session stands for an API key, and can do what that key can."""

import secrets
from datetime import datetime, timedelta

from faceward.entry.permissions import Permission, digest
from faceward.errors import FacewardError, Reason
from faceward.replica.replica import Replica
from faceward_storage.audit_trail import audit
from faceward_storage.audit_trail.audit import AuditRecord
from faceward_storage.callers import sessions
from faceward_storage.callers.sessions import SignInRecord

SESSION_LIFETIME = timedelta(hours=8)  # one shift
LINK_LIFETIME = timedelta(minutes=5)


def _issue(replica: Replica, key_digest: str, *, is_link: bool) -> tuple[str, datetime]:
    caller = replica.authenticate(key_digest)
    caller.require(Permission.SIGN_IN)
    secret = secrets.token_urlsafe(32)
    with replica.database.note() as session:
        expire_time = session.now + (LINK_LIFETIME if is_link else SESSION_LIFETIME)
        sessions.add(session, SignInRecord(digest(secret), key_digest, is_link, expire_time))
        action = "create_sign_in_link" if is_link else "sign_in"
        audit.add(session.connection, [AuditRecord(session.now, caller.name, action, "", "", "OK")])
    return secret, expire_time


def _find(replica: Replica, secret: str, *, is_link: bool) -> SignInRecord | None:
    with replica.database.read() as session:
        record = sessions.get(session, digest(secret))
    return record if record and record.is_link == is_link else None


def _remove(replica: Replica, secret: str, *, is_link: bool) -> SignInRecord | None:
    """It reads first, so that made-up secrets cause no write."""
    if record := _find(replica, secret, is_link=is_link):
        with replica.database.note() as session:
            if sessions.remove(session, record.digest):
                return record
    return None


def create_link(replica: Replica, key_digest: str) -> tuple[str, datetime]:
    """The secret of a link that signs in once, and when it expires."""
    return _issue(replica, key_digest, is_link=True)


def redeem_link(replica: Replica, secret: str) -> str:
    """Uses the link up, and returns the digest of the key that made it."""
    if record := _remove(replica, secret, is_link=True):
        return record.key_digest
    message = "The link has been used or has expired. `faceward console` prints a new one."
    raise FacewardError(Reason.UNAUTHENTICATED, message)


def sign_in(replica: Replica, key_digest: str) -> tuple[str, datetime]:
    """The secret of a new session, and when it expires."""
    return _issue(replica, key_digest, is_link=False)


def key_digest_of(replica: Replica, secret: str) -> str:
    """Asks the database each time, so that a sign-out holds on every replica at once."""
    if record := _find(replica, secret, is_link=False):
        return record.key_digest
    raise FacewardError(Reason.UNAUTHENTICATED, "The session has ended. Sign in again.")


def sign_out(replica: Replica, secret: str) -> None:
    _remove(replica, secret, is_link=False)
