"""The doors' liveness calibrations, and the photos learnt at doors."""

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.handlers.door_state import state_out
from faceward.api.handlers.watchers import watcher_out
from faceward.api.methods import rpc
from faceward.app.admin import doors
from faceward.app.paging import Page
from faceward.app.watchers import WatcherState
from faceward.entry.permissions import Permission
from faceward.v1 import doors_pb2 as pb
from faceward.v1 import views_pb2
from faceward.vision.liveness_calibration import FLOOR


def _door(door: doors.Door, call: Call, watcher: WatcherState | None = None) -> pb.Door:
    liveness = door.state.liveness
    calibration = liveness.by_day
    view = views_pb2.ViewState.Value(f"VIEW_STATE_{liveness.views.state.name}")
    return pb.Door(
        **state_out(call.service.replica, call.caller, door.key),
        threshold=calibration.threshold,
        night_threshold=liveness.by_night.threshold,
        view=view if door.key.liveness else views_pb2.VIEW_STATE_UNSPECIFIED,
        floor=FLOOR,
        visits=len(calibration.live),
        people=calibration.people,
        update_time=wire.time_out(door.state.update_time),
        watcher=watcher_out(watcher),
    )


@rpc("ListDoors", Permission.CLOSE_DOORS)
def list_doors(request: pb.ListDoorsRequest, call: Call) -> pb.ListDoorsResponse:
    service, asked = call.service, Page.asked(request.page_size, request.page_token)
    found, token = doors.page(service.replica, service.recognition.calibrations, call.caller, asked)
    watchers = service.watchers.states()
    listed = [_door(door, call, watchers.get(door.key.name)) for door in found]
    return pb.ListDoorsResponse(doors=listed, next_page_token=token)


@rpc("ResetDoor", Permission.MANAGE_KEYS)
def reset_door(request: pb.ResetDoorRequest, call: Call) -> pb.ResetDoorResponse:
    service = call.service
    door = doors.reset(service.replica, service.recognition.calibrations, call.caller, request.name)
    return pb.ResetDoorResponse(door=_door(door, call))


@rpc("DeleteLearntPhotos", Permission.ERASE)
def delete_learnt_photos(
    request: pb.DeleteLearntPhotosRequest, call: Call
) -> pb.DeleteLearntPhotosResponse:
    learning = call.service.recognition.learning
    erased = learning.unlearn(call.caller, request.collection, request.person_id)
    return pb.DeleteLearntPhotosResponse(photos=erased.photos, people=erased.people)
