"""Which roles may make each call, and in which lane it runs. A call that is not here is closed."""

from typing import NamedTuple

from faceward.access import Role


class Policy(NamedTuple):
    roles: frozenset[Role]
    queue: str


_ADMINS = frozenset({Role.ADMIN})
_DOORS = _ADMINS | {Role.DOOR}
_ENROLLERS = _ADMINS | {Role.ENROLLER}

CLOSED = Policy(frozenset(), "manage")
POLICIES = {
    "Identify": Policy(_DOORS, "door"),
    "IdentifyStream": Policy(_DOORS, "visit"),
    "Verify": Policy(_DOORS, "door"),
    "Enroll": Policy(_ENROLLERS, "enroll"),
    "BatchEnroll": Policy(_ENROLLERS, "batch"),
    "Quality": Policy(_ENROLLERS, "inspect"),
    "Augment": Policy(_ADMINS, "inspect"),
    "GetPerson": Policy(_ENROLLERS, "manage"),
    "ListPeople": Policy(_ENROLLERS, "manage"),
    "UpdatePerson": Policy(_ENROLLERS, "manage"),
    "DeletePerson": Policy(_ADMINS, "manage"),
    "DeletePhoto": Policy(_ADMINS, "manage"),
    "CreateCollection": Policy(_ADMINS, "manage"),
    "GetCollection": Policy(_ENROLLERS, "manage"),
    "ListCollections": Policy(_ENROLLERS, "manage"),
    "UpdateCollection": Policy(_ADMINS, "manage"),
    "DeleteCollection": Policy(_ADMINS, "manage"),
    "CopyCollection": Policy(_ADMINS, "batch"),
    "CreateKey": Policy(_ADMINS, "manage"),
    "ListKeys": Policy(_ADMINS, "manage"),
    "RevokeKey": Policy(_ADMINS, "manage"),
    "ListAuditEntries": Policy(_ADMINS, "manage"),
    "ServerReflectionInfo": Policy(frozenset(Role), "visit"),
}
