"""Closing and opening doors, their state and settings on the wire, and the groups in use."""

from datetime import UTC, datetime
from typing import Any

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.handlers.keys import mode_out
from faceward.api.methods import rpc
from faceward.app.admin import closing, door_settings, keys
from faceward.app.paging import Page
from faceward.app.people import doors
from faceward.entry import rule
from faceward.entry.permissions import Caller, Permission
from faceward.replica.keys import caller_of
from faceward.replica.replica import Replica
from faceward.v1 import doors_pb2 as pb
from faceward_storage.callers.api_keys import KeyRecord


def state_out(replica: Replica, caller: Caller, key: KeyRecord) -> dict[str, Any]:
    """The fields of Door that come from its key."""
    door = caller_of(key)
    missing = door_settings.missing_collections(replica, door)
    return {
        "name": key.name,
        "liveness": key.liveness,
        "etag": keys.etag(key),
        "collections": filter(caller.may_use, key.collections),
        "missing_collections": filter(caller.may_use, missing),
        "groups": key.groups,
        "hours": key.hours,
        "holidays": key.holidays,
        "time_zone": key.time_zone,
        "mode": mode_out(key),
        "empty_groups": door_settings.empty_groups(replica, door),
        "closed": door.is_closed,
        "close_time": wire.time_out(key.close_time),
        "reason": rule.refusal_of_everyone(door, datetime.now(UTC)),
        "problem": door_settings.problem(key),
        "may_close": closing.may_close(caller, key),
    }


def _set_closed(call: Call, choice: closing.Choice, *, closed: bool) -> dict[str, Any]:
    replica, caller = call.service.replica, call.caller
    done, skipped = closing.set_closed(replica, caller, choice, closed=closed)
    return {"doors": [state_out(replica, caller, key) for key in done], "skipped": skipped}


@rpc("CloseDoors", Permission.CLOSE_DOORS)
def close_doors(request: pb.CloseDoorsRequest, call: Call) -> pb.CloseDoorsResponse:
    choice = closing.Choice(request.names, request.all)
    return pb.CloseDoorsResponse(**_set_closed(call, choice, closed=True))


@rpc("OpenDoors", Permission.CLOSE_DOORS)
def open_doors(request: pb.OpenDoorsRequest, call: Call) -> pb.OpenDoorsResponse:
    choice = closing.Choice(request.names, request.all, request.etags)
    return pb.OpenDoorsResponse(**_set_closed(call, choice, closed=False))


@rpc("ListGroups", Permission.READ_PEOPLE)
def list_groups(request: pb.ListGroupsRequest, call: Call) -> pb.ListGroupsResponse:
    asked = Page.asked(request.page_size, request.page_token)
    found, token = doors.groups(call.service.replica, call.caller, request.collection, asked)
    groups = (pb.Group(name=group.name, people=group.people) for group in found)
    return pb.ListGroupsResponse(groups=groups, next_page_token=token)
