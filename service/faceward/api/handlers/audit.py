"""The audit trail."""

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.paging import Page
from faceward.entry.permissions import Permission
from faceward.errors import invalid
from faceward.v1 import admin_pb2 as pb
from faceward_storage.audit_trail.audit import AuditRecord, StoredEntry

_TOLD = ("time", "key", "action", "collection", "person_id", "outcome")


def entry_out(entry: AuditRecord) -> pb.AuditEntry:
    return pb.AuditEntry(**{name: getattr(entry, name) for name in _TOLD})


def stored_out(stored: StoredEntry) -> pb.AuditEntry:
    entry = entry_out(stored.record)
    entry.revision = stored.revision or 0
    if stored.change:
        entry.change.CopyFrom(pb.AuditChange(**stored.change._asdict()))
    return entry


@rpc("ListAuditEntries", Permission.FOLLOW_AUDIT)
def list_audit_entries(
    request: pb.ListAuditEntriesRequest, call: Call
) -> pb.ListAuditEntriesResponse:
    page = Page.asked(request.page_size, request.page_token)
    if request.HasField("after_change"):
        if {field.name for field, _ in request.ListFields()} - {"after_change", "page_size"}:
            raise invalid("`after_change` takes no filter and no page token.")
        changes = call.service.trail.changes(call.caller, request.after_change, page.size)
        return pb.ListAuditEntriesResponse(entries=map(stored_out, changes))
    found, token = call.service.trail.page(
        call.caller,
        page,
        request.collection,
        request.person_id,
        wire.time_in(request, "start_time"),
    )
    return pb.ListAuditEntriesResponse(entries=map(stored_out, found), next_page_token=token)
