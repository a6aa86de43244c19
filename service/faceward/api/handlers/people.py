"""Getting, listing, changing and deleting people."""

from faceward.access import Permission
from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.admin import people
from faceward.app.paging import Page
from faceward.replica import codec
from faceward.v1 import people_pb2 as pb
from faceward_storage.people import PersonRecord


def _person(person: PersonRecord) -> pb.Person:
    return pb.Person(
        person_id=person.person_id,
        name=person.name,
        consent=person.consent,
        expire_time=wire.time_out(person.expire_time),
        create_time=wire.time_out(person.create_time),
        photo_count=person.photo_count,
        radius=person.radius,
        lambdas=person.lambdas,
    )


@rpc("GetPerson", Permission.READ_PEOPLE)
def get(request: pb.GetPersonRequest, call: Call) -> pb.GetPersonResponse:
    record, photos = people.get(
        call.service.replica,
        call.service.trail,
        call.caller,
        request.collection,
        request.person_id,
        crops=request.include_crops,
    )
    person = _person(record)
    for photo in photos:
        person.photos.add(
            photo_id=photo.photo_id,
            create_time=wire.time_out(photo.create_time),
            crop=wire.picture_out(codec.unpack_crop(photo.crop) if photo.crop else None),
        )
    return pb.GetPersonResponse(person=person)


@rpc("ListPeople", Permission.READ_PEOPLE)
def page(request: pb.ListPeopleRequest, call: Call) -> pb.ListPeopleResponse:
    asked = Page.asked(request.page_size, request.page_token)
    records, token = people.page(call.service.replica, call.caller, request.collection, asked)
    return pb.ListPeopleResponse(people=map(_person, records), next_page_token=token)


@rpc("UpdatePerson", Permission.UPDATE_PEOPLE)
def update(request: pb.UpdatePersonRequest, call: Call) -> pb.UpdatePersonResponse:
    details = people.Details(
        wire.optional(request, "name"),
        wire.optional(request, "consent"),
        wire.time_in(request, "expire_time"),
        request.never_expires,
    )
    record = people.update(
        call.service.replica, call.caller, request.collection, request.person_id, details
    )
    return pb.UpdatePersonResponse(person=_person(record))


@rpc("DeletePerson", Permission.ERASE)
def delete(request: pb.DeletePersonRequest, call: Call) -> pb.DeletePersonResponse:
    people.erase(call.service.replica, call.caller, request.collection, request.person_id)
    return pb.DeletePersonResponse()


@rpc("DeletePhoto", Permission.ERASE)
def delete_photo(request: pb.DeletePhotoRequest, call: Call) -> pb.DeletePhotoResponse:
    record = people.erase_photo(
        call.service.replica, call.caller, request.collection, request.person_id, request.photo_id
    )
    return pb.DeletePhotoResponse(person=_person(record))
