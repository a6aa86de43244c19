"""The doors' views."""

from faceward.api.call import Call
from faceward.api.methods import rpc
from faceward.errors import FacewardError, Reason
from faceward.permissions import Permission
from faceward.v1 import views_pb2 as pb


@rpc("ReportScene", Permission.DECIDE, "door")
def report_scene(request: pb.ReportSceneRequest, call: Call) -> pb.ReportSceneResponse:
    return pb.ReportSceneResponse(seconds=5)


@rpc("GetDoorView", Permission.MANAGE_KEYS)
def get_door_view(request: pb.GetDoorViewRequest, call: Call) -> pb.GetDoorViewResponse:
    raise FacewardError(Reason.VIEW_NOT_KNOWN, "The door has no view yet.")


@rpc("SetDoorView", Permission.MANAGE_KEYS)
def set_door_view(request: pb.SetDoorViewRequest, call: Call) -> pb.SetDoorViewResponse:
    raise FacewardError(Reason.VIEW_NOT_KNOWN, "The door has no view yet.")
