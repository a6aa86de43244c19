"""What a stranger rate, or a choice of groups, would lead to."""

from faceward.api.call import Call
from faceward.api.handlers.people import admission_out
from faceward.api.methods import rpc
from faceward.app.admin import misses
from faceward.app.people import doors
from faceward.entry.permissions import Permission
from faceward.v1 import previews_pb2 as pb


@rpc("EstimateMisses", Permission.READ_PEOPLE, "inspect")
def estimate_misses(request: pb.EstimateMissesRequest, call: Call) -> pb.EstimateMissesResponse:
    basis, found = misses.estimate(call.service.replica, call.caller, request.collection)
    return pb.EstimateMissesResponse(
        basis=pb.MissBasis.Value(f"MISS_BASIS_{basis.name}"),
        tries=found.tries,
        people=found.people,
        rates=[pb.RateCost(stranger_rate=rate, misses=n) for rate, n in found.by_rate.items()],
    )


@rpc("PreviewAdmission", Permission.READ_PEOPLE)
def preview_admission(
    request: pb.PreviewAdmissionRequest, call: Call
) -> pb.PreviewAdmissionResponse:
    admissions, groups = doors.preview(
        call.service.replica,
        call.caller,
        request.collection,
        request.groups.names,
        has_badge=request.has_badge,
    )
    return pb.PreviewAdmissionResponse(doors=map(admission_out, admissions), door_groups=groups)
