"""A handler for each RPC. It parses, calls one use case and builds the reply."""

from faceward.api.grpc.guard import Handler
from faceward.api.handlers import admin, augment, collections, enrollment, people, recognition

HANDLERS: dict[str, Handler] = {
    "Identify": recognition.identify,
    "IdentifyStream": recognition.identify_stream,
    "Verify": recognition.verify,
    "Quality": recognition.rate,
    "Enroll": enrollment.enroll,
    "BatchEnroll": enrollment.batch_enroll,
    "CopyCollection": enrollment.copy_collection,
    "Augment": augment.augment,
    "GetPerson": people.get,
    "ListPeople": people.page,
    "UpdatePerson": people.update,
    "DeletePerson": people.delete,
    "DeletePhoto": people.delete_photo,
    "CreateCollection": collections.create,
    "GetCollection": collections.get,
    "ListCollections": collections.page,
    "UpdateCollection": collections.update,
    "DeleteCollection": collections.delete,
    "CreateKey": admin.create_key,
    "ListKeys": admin.list_keys,
    "RevokeKey": admin.revoke_key,
    "ListAuditEntries": admin.list_audit_entries,
}
