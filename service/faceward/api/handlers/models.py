"""Adding and listing embedders."""

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.admin import models
from faceward.app.paging import Page
from faceward.entry.permissions import Permission
from faceward.inference.onnx_runner import Preprocessing
from faceward.v1 import models_pb2 as pb


def _model(status: models.ModelStatus) -> pb.Model:
    space = status.space
    return pb.Model(
        name=space.name,
        sha256=space.file.sha256,
        dimension=space.constants.dimension,
        available=status.available,
        create_time=wire.time_out(status.create_time),
        file=space.file.name,
        restriction=space.restriction,
        detail=status.detail,
    )


@rpc("AddModel", Permission.MANAGE_COLLECTIONS)
def add(request: pb.AddModelRequest, call: Call) -> pb.AddModelResponse:
    given = request.preprocessing
    status = models.add(
        call.service.replica,
        call.caller,
        request.name,
        request.sha256,
        Preprocessing(given.bgr, given.mean, given.scale),
        request.constants,
    )
    return pb.AddModelResponse(model=_model(status))


@rpc("ListModels", Permission.READ_PEOPLE)
def page(request: pb.ListModelsRequest, call: Call) -> pb.ListModelsResponse:
    asked = Page.asked(request.page_size, request.page_token)
    found, token = models.page(call.service.replica, call.caller, asked)
    return pb.ListModelsResponse(models=map(_model, found), next_page_token=token)
