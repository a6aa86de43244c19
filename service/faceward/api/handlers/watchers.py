"""The reports of the doors' watchers."""

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.watchers import WatcherState
from faceward.entry.permissions import Permission
from faceward.v1 import watchers_pb2 as pb


def watcher_out(state: WatcherState | None) -> pb.Watcher | None:
    if state is None:
        return None
    return pb.Watcher(
        online=not state.problem,
        seen_time=wire.time_out(state.seen_time),
        camera_seen_time=wire.time_out(state.camera_seen_time),
        problem=state.problem,
    )


@rpc("ReportWatcher", Permission.DECIDE, "door")
def report_watcher(request: pb.ReportWatcherRequest, call: Call) -> pb.ReportWatcherResponse:
    problem = call.service.watchers.report(
        call.caller,
        request.collection,
        wire.optional(request, "camera_seconds"),
        request.problem,
        {each.visit_id: each.reason for each in request.undelivered_visits},
        verifies=request.verifies,
    )
    return pb.ReportWatcherResponse(problem=problem)
