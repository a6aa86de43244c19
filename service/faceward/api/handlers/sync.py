"""SyncPeople."""

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.handlers.details import details_in, suspension_out
from faceward.api.handlers.enrollment import photo_result_out
from faceward.api.methods import rpc
from faceward.app.people import sync
from faceward.app.people.sync_rules import ListedPerson, Standing, SyncedPerson
from faceward.entry.permissions import Permission
from faceward.errors import invalid
from faceward.v1 import enrollment_pb2
from faceward.v1 import sync_pb2 as pb

_STANDINGS = {
    value: Standing[name.removeprefix("STANDING_")] for name, value in pb.Standing.items()
}
_TO_BE_SENT = enrollment_pb2.PhotoResult()
_SHA256_BYTES = 32


def _listed(person: pb.ListedPerson) -> ListedPerson:
    if person.standing not in _STANDINGS:
        raise invalid(f"{person.standing} is no value of Standing.")
    if any(len(sha256) != _SHA256_BYTES for sha256 in person.photo_sha256):
        raise invalid(f"Each photo_sha256 has {_SHA256_BYTES} bytes.")
    if (details := details_in(person)).status:
        raise invalid("A staff list sets no status. It says who has left by `standing`.")
    return ListedPerson(person.person_id, details, _STANDINGS[person.standing], person.photo_sha256)


def _synced(person: SyncedPerson) -> pb.SyncedPerson:
    return pb.SyncedPerson(
        person_id=person.person_id,
        change=pb.Change.Value(f"CHANGE_{person.change.name}"),
        changed_fields=person.changed_fields,
        suspension=suspension_out(person.suspension),
        photo_count=person.before.photo_count if person.before else 0,
        photos=[photo_result_out(photo) if photo else _TO_BE_SENT for photo in person.photos],
        admitted_in=person.admitted_in,
        awaits_photo=person.awaits_photo,
        **wire.refusal_out(person.refusal),
    )


def _missing(person: SyncedPerson) -> pb.SyncedPerson:
    message = _synced(person)
    message.name = person.before.name if person.before else ""
    return message


@rpc("SyncPeople", Permission.ENROLL, "enroll")
def sync_people(request: pb.SyncPeopleRequest, call: Call) -> pb.SyncPeopleResponse:
    outcome = sync.sync(
        call.service.replica,
        lambda: call.caller,
        request.collection,
        sync.StaffList(
            request.staff_list,
            map(_listed, request.people),
            request.complete,
            request.ending_columns,
        ),
        dry_run=request.dry_run,
        confirmed=request.confirmed,
    )
    return pb.SyncPeopleResponse(
        people=map(_synced, outcome.listed),
        missing=map(_missing, outcome.missing),
        confirmation_needed=outcome.confirmation_needed,
    )
