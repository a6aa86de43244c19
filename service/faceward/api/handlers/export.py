"""ExportPerson."""

from faceward.api.call import Call
from faceward.api.handlers.audit import entry_out
from faceward.api.handlers.events import event_with_face
from faceward.api.handlers.people import person_out
from faceward.api.methods import rpc
from faceward.app.people import export
from faceward.permissions import Permission
from faceward.v1 import common_pb2
from faceward.v1 import export_pb2 as pb


def _exported(holding: export.Holding) -> pb.ExportedPerson:
    return pb.ExportedPerson(
        collection=holding.collection.name,
        person=person_out(holding.collection, *holding.person, holding.photos),
        embeddings=[common_pb2.Vector(values=vector.tolist()) for vector in holding.embeddings],
    )


@rpc("ExportPerson", Permission.SEE_FACES, "inspect")
def export_person(request: pb.ExportPersonRequest, call: Call) -> pb.ExportPersonResponse:
    service = call.service
    found = export.export(
        service.replica, service.trail, call.caller, request.person_id, request.page_token
    )
    return pb.ExportPersonResponse(
        records=map(_exported, found.holdings),
        audit_entries=map(entry_out, found.entries),
        events=[event_with_face(*each) for each in found.events],
        next_page_token=found.next_page_token,
    )
