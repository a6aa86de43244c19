"""The audit trail."""

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.paging import Page
from faceward.permissions import Permission
from faceward.v1 import admin_pb2 as pb
from faceward_storage.audit import AuditRecord


def entry_out(entry: AuditRecord) -> pb.AuditEntry:
    return pb.AuditEntry(
        **{name: getattr(entry, name) for name in pb.AuditEntry.DESCRIPTOR.fields_by_name}
    )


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
    return pb.ListAuditEntriesResponse(entries=map(entry_out, found), next_page_token=token)
