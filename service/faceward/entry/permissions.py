"""Who is calling, and what that allows."""

import hashlib
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from faceward.entry.hours import Hours
from faceward.errors import FacewardError, Reason


class Role(StrEnum):
    DOOR = auto()
    ENROLLER = auto()
    OFFICER = auto()
    ADMIN = auto()
    ARCHIVER = auto()


class Mode(StrEnum):
    FACE = "face"
    BADGE_AND_FACE = "badge-and-face"


class Permission(Enum):
    """What a use case asks of its caller: the words for a denial, and the roles beside admin.

    Keys list theirs by name, so programs rely on these names.
    """

    DECIDE = "ask for decisions", Role.DOOR
    IDENTIFY = "ask who a face belongs to", Role.DOOR
    ENROLL = "enroll people", Role.ENROLLER
    READ_PEOPLE = "read people and collections", Role.ENROLLER, Role.OFFICER
    UPDATE_PEOPLE = "change people", Role.ENROLLER, Role.OFFICER
    BAN = "ban people or lift a ban", Role.OFFICER
    READ_EVENTS = "read events", Role.OFFICER
    CLOSE_DOORS = "list, close or open doors", Role.OFFICER
    SIGN_IN = "use the console", Role.ENROLLER, Role.OFFICER
    DESCRIBE = "ask about itself and the API", *Role
    SEE_FACES = ("see stored faces",)
    OVERRIDE_GUARDS = ("override the enrollment guards",)
    ERASE = ("erase people or photos",)
    MANAGE_COLLECTIONS = ("manage collections and models",)
    MANAGE_KEYS = ("manage keys",)
    READ_AUDIT = ("read the audit trail",)
    FOLLOW_AUDIT = "list or follow the audit trail", Role.ARCHIVER

    def __init__(self, action: str, *roles: Role) -> None:
        self.action = action
        self.roles = frozenset({Role.ADMIN, *roles})


def digest(secret: str) -> str:
    """Secrets are 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: Role
    collections: tuple[str, ...] = ()  # empty means all
    groups: tuple[str, ...] = ()  # whose members a door admits; empty means everyone
    liveness: bool = True  # has an effect on door keys alone
    mode: Mode = Mode.FACE
    hours: Hours | None = None  # None means always
    is_closed: bool = False

    @property
    def is_admin(self) -> bool:
        return self.role is Role.ADMIN

    def may_use(self, collection: str) -> bool:
        return not self.collections or collection in self.collections

    def require_collection(self, collection: str) -> None:
        if not self.may_use(collection):
            raise denied(f"The key {self.name} may only use: {', '.join(self.collections)}.")

    def may(self, permission: Permission) -> bool:
        return not self._obstacle(permission)

    def require(self, permission: Permission) -> None:
        if obstacle := self._obstacle(permission):
            raise denied(f"A key {obstacle} may not {permission.action}.")

    def _obstacle(self, permission: Permission) -> str:
        if self.role not in permission.roles:
            return f"with the role `{self.role}`"
        if permission is Permission.MANAGE_KEYS and self.collections:
            return "that is limited to collections"
        if permission is Permission.IDENTIFY and self.mode is not Mode.FACE:
            return f"with the mode `{self.mode}` can only verify, and"
        return ""


SERVICE = Caller("", Role.ADMIN)
"""The service acting by itself."""


def denied(message: str) -> FacewardError:
    return FacewardError(Reason.PERMISSION_DENIED, message)
