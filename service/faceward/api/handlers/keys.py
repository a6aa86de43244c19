"""API keys."""

from datetime import UTC, datetime, timedelta

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.admin import door_settings, keys
from faceward.app.admin.door_settings import DoorSettings
from faceward.app.paging import Page
from faceward.entry.permissions import Mode, Permission, Role
from faceward.errors import invalid
from faceward.replica.keys import caller_of
from faceward.v1 import admin_pb2 as pb
from faceward_storage.callers.api_keys import KeyRecord

_ROLES = {pb.Role.Value(f"ROLE_{role.name}"): role for role in Role}
_MODES = {pb.Mode.Value(f"MODE_{mode.name}"): mode for mode in Mode}


def mode_out(key: KeyRecord) -> "pb.Mode.ValueType":
    named = (number for number, mode in _MODES.items() if key.mode == mode)
    return next(named, pb.MODE_UNSPECIFIED) if key.role == Role.DOOR else pb.MODE_UNSPECIFIED


def _key(key: KeyRecord, call: Call) -> pb.Key:
    ends = [datetime.fromtimestamp(end, UTC) for end in key.old_secrets.values()]
    holder = None if key.revoke_time else caller_of(key)
    return pb.Key(
        name=key.name,
        role=pb.Role.Value(f"ROLE_{key.role.upper()}"),
        collections=key.collections,
        create_time=wire.time_out(key.create_time),
        revoke_time=wire.time_out(key.revoke_time),
        liveness=key.liveness and key.role == Role.DOOR,
        groups=key.groups,
        overlap_end_time=wire.time_out(max(ends, default=None)),
        reinstatable=keys.can_be_reinstated(key),
        etag=keys.etag(key),
        old_secret_end_times=filter(None, map(wire.time_out, ends)),
        hours=key.hours,
        holidays=key.holidays,
        time_zone=key.time_zone,
        mode=mode_out(key),
        empty_groups=door_settings.empty_groups(call.service.replica, holder) if holder else (),
        permissions=[each.name for each in Permission if holder and holder.may(each)],
    )


def _overlap(request: pb.RotateKeyRequest) -> timedelta | None:
    try:
        return request.overlap.ToTimedelta() if request.HasField("overlap") else None
    except (ValueError, OverflowError):
        raise invalid("The overlap is not a valid duration.") from None


@rpc("CreateKey", Permission.MANAGE_KEYS)
def create_key(request: pb.CreateKeyRequest, call: Call) -> pb.CreateKeyResponse:
    if request.role not in _ROLES:
        raise invalid("A key needs a role: door, enroller, officer, admin or archiver.")
    settings = DoorSettings(
        wire.optional(request, "liveness"),
        request.groups,
        request.hours,
        request.holidays,
        request.time_zone,
        _MODES.get(request.mode),
    )
    role = _ROLES[request.role]
    key, secret = keys.create(
        call.service.replica, call.caller, request.name, role, request.collections, settings
    )
    return pb.CreateKeyResponse(key=_key(key, call), secret=secret, grpc_port=call.grpc_port)


@rpc("GetOwnKey", Permission.DESCRIBE)
def get_own_key(_: pb.GetOwnKeyRequest, call: Call) -> pb.GetOwnKeyResponse:
    return pb.GetOwnKeyResponse(key=_key(keys.own(call.service.replica, call.caller), call))


@rpc("ListKeys", Permission.MANAGE_KEYS)
def list_keys(request: pb.ListKeysRequest, call: Call) -> pb.ListKeysResponse:
    asked = Page.asked(request.page_size, request.page_token)
    found, token = keys.page(call.service.replica, call.caller, asked)
    return pb.ListKeysResponse(keys=[_key(key, call) for key in found], next_page_token=token)


@rpc("UpdateKey", Permission.MANAGE_KEYS)
def update_key(request: pb.UpdateKeyRequest, call: Call) -> pb.UpdateKeyResponse:
    settings = DoorSettings(
        wire.optional(request, "liveness"),
        request.groups.names if request.HasField("groups") else None,
        request.hours.lines if request.HasField("hours") else None,
        request.holidays.lines if request.HasField("holidays") else None,
        wire.optional(request, "time_zone"),
        _MODES.get(request.mode),
    )
    key = keys.update(call.service.replica, call.caller, request.name, settings, request.etag)
    return pb.UpdateKeyResponse(key=_key(key, call))


@rpc("RotateKey", Permission.MANAGE_KEYS)
def rotate_key(request: pb.RotateKeyRequest, call: Call) -> pb.RotateKeyResponse:
    key, secret = keys.rotate(
        call.service.replica, call.caller, request.name, _overlap(request), request.etag
    )
    return pb.RotateKeyResponse(key=_key(key, call), secret=secret, grpc_port=call.grpc_port)


@rpc("RevokeKey", Permission.MANAGE_KEYS)
def revoke_key(request: pb.RevokeKeyRequest, call: Call) -> pb.RevokeKeyResponse:
    key = keys.revoke(call.service.replica, call.caller, request.name, request.etag)
    return pb.RevokeKeyResponse(key=_key(key, call))


@rpc("ReinstateKeys", Permission.MANAGE_KEYS)
def reinstate_keys(request: pb.ReinstateKeysRequest, call: Call) -> pb.ReinstateKeysResponse:
    reinstated = keys.reinstate(call.service.replica, call.caller, request.names)
    return pb.ReinstateKeysResponse(keys=[_key(key, call) for key in reinstated])
