"""Creating, getting, listing, changing and deleting collections."""

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.admin import collections
from faceward.app.paging import Page
from faceward.entry.permissions import Permission
from faceward.replica.collection import LoadedCollection
from faceward.spaces.base import Options
from faceward.v1 import collections_pb2 as pb


def _collection(loaded: LoadedCollection) -> pb.Collection:
    record, calibration, shut = loaded.record, loaded.calibration, loaded.why_shut()
    return pb.Collection(
        name=record.name,
        space=record.space,
        dimension=loaded.dimension,
        detector=loaded.options.detector,
        mesh_step=loaded.options.mesh_step,
        mesh_irregular=loaded.options.mesh_irregular,
        model_version=record.model_version,
        stranger_rate=record.stranger_rate,
        verify_rate=record.verify_rate,
        people=len(loaded),
        points=loaded.points,
        generation=record.generation,
        settled=loaded.settled,
        create_time=wire.time_out(record.create_time),
        learn=record.learn,
        keep_faces_days=record.keep_faces_days,
        require_consent=record.require_consent,
        erase_leavers_after_days=record.erase_leavers_after_days,
        unavailable=shut.message if shut else "",
        calibration=pb.Calibration(
            interval_low=wire.finite(calibration.threshold),
            verify_interval_low=wire.finite(calibration.verify_threshold),
            interval_high=1,
            estimated_stranger_rate=calibration.estimated_rate,
            evidence_people=calibration.evidence_people,
            explanation=calibration.explanation,
        ),
    )


@rpc("CreateCollection", Permission.MANAGE_COLLECTIONS)
def create(request: pb.CreateCollectionRequest, call: Call) -> pb.CreateCollectionResponse:
    loaded = collections.create(
        call.service.replica,
        call.caller,
        request.name,
        request.space,
        Options(request.dimension, request.detector, request.mesh_step, request.mesh_irregular),
        wire.optional(request, "stranger_rate"),
        wire.optional(request, "verify_rate"),
        accept_license=request.accept_license,
    )
    return pb.CreateCollectionResponse(collection=_collection(loaded))


@rpc("GetCollection", Permission.READ_PEOPLE)
def get(request: pb.GetCollectionRequest, call: Call) -> pb.GetCollectionResponse:
    loaded = collections.get(call.service.replica, call.caller, request.collection)
    return pb.GetCollectionResponse(collection=_collection(loaded))


@rpc("ListCollections", Permission.READ_PEOPLE)
def page(request: pb.ListCollectionsRequest, call: Call) -> pb.ListCollectionsResponse:
    asked = Page.asked(request.page_size, request.page_token)
    found, token = collections.page(call.service.replica, call.caller, asked)
    return pb.ListCollectionsResponse(collections=map(_collection, found), next_page_token=token)


@rpc("UpdateCollection", Permission.MANAGE_COLLECTIONS)
def update(request: pb.UpdateCollectionRequest, call: Call) -> pb.UpdateCollectionResponse:
    asked = collections.Update(
        wire.optional(request, "stranger_rate"),
        wire.optional(request, "verify_rate"),
        wire.optional(request, "learn"),
        wire.optional(request, "keep_faces_days"),
        wire.optional(request, "require_consent"),
        wire.optional(request, "erase_leavers_after_days"),
    )
    loaded = collections.update(call.service.replica, call.caller, request.collection, asked)
    return pb.UpdateCollectionResponse(collection=_collection(loaded))


@rpc("DeleteCollection", Permission.MANAGE_COLLECTIONS)
def delete(request: pb.DeleteCollectionRequest, call: Call) -> pb.DeleteCollectionResponse:
    collections.erase(call.service.replica, call.caller, request.collection, force=request.force)
    return pb.DeleteCollectionResponse()
