"""The audit trail."""

from faceward.access import Permission
from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.paging import Page
from faceward.v1 import admin_pb2 as pb


@rpc("ListAuditEntries", Permission.READ_AUDIT)
def list_audit_entries(
    request: pb.ListAuditEntriesRequest, call: Call
) -> pb.ListAuditEntriesResponse:
    found, token = call.service.trail.page(
        call.caller,
        Page.asked(request.page_size, request.page_token),
        request.collection,
        request.person_id,
        wire.time_in(request, "start_time"),
    )
    entries = (pb.AuditEntry(**entry._asdict()) for entry in found)
    return pb.ListAuditEntriesResponse(entries=entries, next_page_token=token)
