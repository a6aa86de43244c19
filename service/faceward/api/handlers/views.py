"""The doors' views."""

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.admin import views
from faceward.app.recognition.frames import WholeFrame
from faceward.entry.permissions import Permission
from faceward.errors import invalid
from faceward.v1 import views_pb2 as pb
from faceward.vision.view.small_frame import Area

_LEAST_SHARE = 0.001


def _area_in(message: pb.Area) -> Area:
    area = Area(message.left, message.top, message.right, message.bottom)
    # A face may reach beyond the frame's edge.
    if not all(-1 <= edge <= 2 for edge in area) or min(area.width, area.height) < _LEAST_SHARE:
        raise invalid("An area needs a width and a height, in shares of the frame from 0 to 1.")
    return area


def whole_frame_in(message: pb.WholeFrame | None) -> WholeFrame | None:
    if message is None:
        return None
    face = _area_in(message.face) if message.HasField("face") else None
    others = [_area_in(each) for each in message.others]
    return WholeFrame(message.picture, _area_in(message.photo), face, others)


@rpc("ReportScene", Permission.DECIDE, "door")
def report_scene(request: pb.ReportSceneRequest, call: Call) -> pb.ReportSceneResponse:
    if not request.seconds >= 0:
        raise invalid("The seconds since the last report must be a number from 0 upwards.")
    faces = [_area_in(each) for each in request.faces]
    seconds = call.service.recognition.scenes.report(
        call.caller, request.collection, request.picture, faces, request.seconds
    )
    return pb.ReportSceneResponse(seconds=seconds)


@rpc("GetDoorView", Permission.MANAGE_KEYS)
def get_door_view(request: pb.GetDoorViewRequest, call: Call) -> pb.GetDoorViewResponse:
    replica, calibrations = call.service.replica, call.service.recognition.calibrations
    view = views.get(replica, calibrations, call.caller, request.name)
    return pb.GetDoorViewResponse(picture=wire.picture_out(view))


@rpc("SetDoorView", Permission.MANAGE_KEYS)
def set_door_view(request: pb.SetDoorViewRequest, call: Call) -> pb.SetDoorViewResponse:
    replica, calibrations = call.service.replica, call.service.recognition.calibrations
    if request.moving:
        if request.picture:
            raise invalid("A camera that moves has no view: leave out the picture.")
        views.declare_moving(replica, calibrations, call.caller, request.name)
        return pb.SetDoorViewResponse()
    view = views.put(replica, calibrations, call.caller, request.name, request.picture)
    return pb.SetDoorViewResponse(picture=wire.picture_out(view))
