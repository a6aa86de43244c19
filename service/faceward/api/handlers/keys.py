"""API keys."""

from datetime import timedelta

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.admin import keys
from faceward.app.paging import Page
from faceward.errors import invalid
from faceward.permissions import Permission, Role
from faceward.v1 import admin_pb2 as pb
from faceward_storage.api_keys import KeyRecord

_ROLES = {pb.Role.Value(f"ROLE_{role.name}"): role for role in Role}


def _key(key: KeyRecord) -> pb.Key:
    return pb.Key(
        name=key.name,
        role=pb.Role.Value(f"ROLE_{key.role.upper()}"),
        collections=key.collections,
        create_time=wire.time_out(key.create_time),
        revoke_time=wire.time_out(key.revoke_time),
        liveness=key.liveness and key.role == Role.DOOR,
        groups=key.groups,
        overlap_end_time=wire.time_out(key.overlap_end_time),
        reinstatable=keys.can_be_reinstated(key),
    )


def _overlap(request: pb.RotateKeyRequest) -> timedelta | None:
    try:
        return request.overlap.ToTimedelta() if request.HasField("overlap") else None
    except (ValueError, OverflowError):
        raise invalid("The overlap is not a valid duration.") from None


@rpc("CreateKey", Permission.MANAGE_KEYS)
def create_key(request: pb.CreateKeyRequest, call: Call) -> pb.CreateKeyResponse:
    if request.role not in _ROLES:
        raise invalid("A key needs a role: door, enroller, officer or admin.")
    key, secret = keys.create(
        call.service.replica,
        call.caller,
        request.name,
        _ROLES[request.role],
        request.collections,
        liveness=wire.optional(request, "liveness"),
        groups=request.groups,
    )
    return pb.CreateKeyResponse(key=_key(key), secret=secret)


@rpc("GetOwnKey", Permission.DESCRIBE)
def get_own_key(_: pb.GetOwnKeyRequest, call: Call) -> pb.GetOwnKeyResponse:
    return pb.GetOwnKeyResponse(key=_key(keys.own(call.service.replica, call.caller)))


@rpc("ListKeys", Permission.MANAGE_KEYS)
def list_keys(request: pb.ListKeysRequest, call: Call) -> pb.ListKeysResponse:
    asked = Page.asked(request.page_size, request.page_token)
    found, token = keys.page(call.service.replica, call.caller, asked)
    return pb.ListKeysResponse(keys=map(_key, found), next_page_token=token)


@rpc("UpdateKey", Permission.MANAGE_KEYS)
def update_key(request: pb.UpdateKeyRequest, call: Call) -> pb.UpdateKeyResponse:
    liveness = wire.optional(request, "liveness")
    groups = request.groups.names if request.HasField("groups") else None
    key = keys.update(call.service.replica, call.caller, request.name, liveness, groups)
    return pb.UpdateKeyResponse(key=_key(key))


@rpc("RotateKey", Permission.MANAGE_KEYS)
def rotate_key(request: pb.RotateKeyRequest, call: Call) -> pb.RotateKeyResponse:
    key, secret = keys.rotate(call.service.replica, call.caller, request.name, _overlap(request))
    return pb.RotateKeyResponse(key=_key(key), secret=secret)


@rpc("RevokeKey", Permission.MANAGE_KEYS)
def revoke_key(request: pb.RevokeKeyRequest, call: Call) -> pb.RevokeKeyResponse:
    key = keys.revoke(call.service.replica, call.caller, request.name)
    return pb.RevokeKeyResponse(key=_key(key))


@rpc("ReinstateKeys", Permission.MANAGE_KEYS)
def reinstate_keys(request: pb.ReinstateKeysRequest, call: Call) -> pb.ReinstateKeysResponse:
    reinstated = keys.reinstate(call.service.replica, call.caller, request.names)
    return pb.ReinstateKeysResponse(keys=map(_key, reinstated))
