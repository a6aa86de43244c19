"""Who is calling, and what that allows."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum, auto

from faceward.errors import FacewardError, Reason


class Role(StrEnum):
    DOOR = auto()
    ENROLLER = auto()
    ADMIN = auto()


def digest(secret: str) -> str:
    """Secrets are 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: Role
    collections: tuple[str, ...] = ()  # empty means all

    @property
    def is_admin(self) -> bool:
        return self.role is Role.ADMIN

    def may_use(self, collection: str) -> bool:
        return not self.collections or collection in self.collections

    def require_collection(self, collection: str) -> None:
        if not self.may_use(collection):
            raise denied(f"The key {self.name} may only use: {', '.join(self.collections)}.")

    def require_admin(self, action: str) -> None:
        if not self.is_admin:
            raise denied(f"Only an admin key may {action}.")

    def require_unlimited(self) -> None:
        if self.collections:
            raise denied("A key that is limited to collections may not manage keys.")


SERVICE = Caller("", Role.ADMIN)
"""The service acting by itself."""


def denied(message: str) -> FacewardError:
    return FacewardError(Reason.PERMISSION_DENIED, message)
