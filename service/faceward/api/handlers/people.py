"""Getting, listing, changing and deleting people."""

from collections.abc import Iterable
from typing import Any

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.paging import Page
from faceward.app.people import details, erasure, listing
from faceward.errors import invalid
from faceward.permissions import Permission
from faceward.replica import codec
from faceward.v1 import people_pb2 as pb
from faceward_storage.activity import Activity
from faceward_storage.people import PersonRecord
from faceward_storage.people_access import Status, Suspension
from faceward_storage.photos import PhotoRecord

_STATUS_OUT = {each: pb.PersonStatus.Value(f"PERSON_STATUS_{each.name}") for each in Status}
_STATUS_IN = {pb.PERSON_STATUS_UNSPECIFIED: None} | {v: k for k, v in _STATUS_OUT.items()}


def details_in(message: Any) -> details.Details:
    """From a request that has the fields of UpdatePersonRequest, or most of them."""
    if (status := getattr(message, "status", pb.PERSON_STATUS_UNSPECIFIED)) not in _STATUS_IN:
        raise invalid("The status is none of active, suspended and banned.")
    return details.Details(
        name=wire.optional(message, "name"),
        consent=wire.optional(message, "consent"),
        expire_time=wire.time_in(message, "expire_time"),
        never_expires=getattr(message, "never_expires", False),
        status=_STATUS_IN[status],
        start_time=wire.time_in(message, "start_time"),
        groups=message.groups.names if message.HasField("groups") else None,
    )


def suspension_out(suspension: Suspension | None) -> "pb.Suspension.ValueType":
    return pb.Suspension.Value(f"SUSPENSION_{suspension.name if suspension else 'UNSPECIFIED'}")


def person_out(
    person: PersonRecord,
    activity: Activity | None = None,
    photos: Iterable[PhotoRecord] = (),
    also_in: Iterable[str] = (),
) -> pb.Person:
    activity = activity or Activity()
    return pb.Person(
        person_id=person.person_id,
        name=person.name,
        consent=person.consent,
        expire_time=wire.time_out(person.expire_time),
        create_time=wire.time_out(person.create_time),
        photo_count=person.photo_count,
        radius=person.radius,
        lambdas=person.lambdas,
        photos=map(_photo_out, photos),
        status=pb.PERSON_STATUS_UNSPECIFIED
        if person.damaged
        else _STATUS_OUT[person.access.status],
        start_time=wire.time_out(person.access.start_time),
        groups=person.access.groups,
        last_seen_time=wire.time_out(activity.last_seen_time),
        recent_matches=activity.matches,
        recent_misses=activity.misses,
        purge_time=wire.time_out(person.erase_time),
        suspension=suspension_out(person.access.suspension),
        staff_list=person.staff_list,
        also_in=also_in,
    )


def _photo_out(photo: PhotoRecord) -> pb.Photo:
    return pb.Photo(
        photo_id=photo.photo_id,
        create_time=wire.time_out(photo.create_time),
        crop=wire.picture_out(codec.unpack_crop(photo.crop) if photo.crop else None),
        learnt=photo.learnt,
    )


@rpc("GetPerson", Permission.READ_PEOPLE)
def get(request: pb.GetPersonRequest, call: Call) -> pb.GetPersonResponse:
    listed, photos, also_in = listing.get(
        call.service.replica,
        call.service.trail,
        call.caller,
        request.collection,
        request.person_id,
        crops=request.include_crops,
    )
    return pb.GetPersonResponse(person=person_out(*listed, photos, also_in))


@rpc("ListPeople", Permission.READ_PEOPLE)
def page(request: pb.ListPeopleRequest, call: Call) -> pb.ListPeopleResponse:
    found, token = listing.page(
        call.service.replica,
        call.caller,
        request.collection,
        Page.asked(request.page_size, request.page_token),
        request.query,
        most_missed=request.most_missed,
    )
    people = (person_out(*listed) for listed in found)
    return pb.ListPeopleResponse(people=people, next_page_token=token)


@rpc("UpdatePerson", Permission.UPDATE_PEOPLE)
def update(request: pb.UpdatePersonRequest, call: Call) -> pb.UpdatePersonResponse:
    person, also_in = details.update(
        call.service.replica,
        call.caller,
        request.collection,
        request.person_id,
        details_in(request),
    )
    return pb.UpdatePersonResponse(person=person_out(person, also_in=also_in))


@rpc("DeletePerson", Permission.ERASE)
def delete(request: pb.DeletePersonRequest, call: Call) -> pb.DeletePersonResponse:
    erased_from, still_in = erasure.erase(
        call.service.replica,
        call.caller,
        request.collection,
        request.person_id,
        everywhere=request.everywhere,
    )
    return pb.DeletePersonResponse(erased_from=erased_from, still_in=still_in)


@rpc("DeletePhoto", Permission.ERASE)
def delete_photo(request: pb.DeletePhotoRequest, call: Call) -> pb.DeletePhotoResponse:
    person = erasure.erase_photo(
        call.service.replica, call.caller, request.collection, request.person_id, request.photo_id
    )
    return pb.DeletePhotoResponse(person=person_out(person))
