"""Getting, listing, changing and deleting people."""

from collections.abc import Iterable

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.handlers.details import details_in, details_out, selection_in
from faceward.api.methods import rpc
from faceward.app.paging import Page
from faceward.app.people import counts, doors, erasure, listing, renaming, update
from faceward.app.people.copies import Elsewhere
from faceward.entry.permissions import Permission
from faceward.replica import codec
from faceward.v1 import people_pb2 as pb
from faceward_storage.audit_trail.activity import Activity
from faceward_storage.galleries.collections import CollectionRecord
from faceward_storage.galleries.people import PersonRecord
from faceward_storage.galleries.photos import PhotoRecord


def person_out(
    collection: CollectionRecord,
    person: PersonRecord,
    activity: Activity | None = None,
    photos: Iterable[PhotoRecord] = (),
    elsewhere: Elsewhere | None = None,
) -> pb.Person:
    activity = activity or Activity()
    return pb.Person(
        person_id=person.person_id,
        create_time=wire.time_out(person.create_time),
        photo_count=person.photo_count,
        radius=person.radius,
        lambdas=person.lambdas,
        photos=map(_photo_out, photos),
        last_seen_time=wire.time_out(activity.last_seen_time),
        recent_matches=activity.matches,
        recent_misses=activity.misses,
        **details_out(collection, person),
        **(elsewhere._asdict() if elsewhere else {}),
    )


def collection_of(call: Call, name: str) -> CollectionRecord:
    return call.service.replica.collection(call.caller, name).record


def _photo_out(photo: PhotoRecord) -> pb.Photo:
    return pb.Photo(
        photo_id=photo.photo_id,
        create_time=wire.time_out(photo.create_time),
        crop=wire.picture_out(codec.unpack_crop(photo.crop) if photo.crop else None),
        learnt=photo.learnt,
    )


def admission_out(admission: doors.Admission) -> pb.Admission:
    door, refusal, lacks_badge = admission
    return pb.Admission(
        door=door, admits=not refusal, reason=refusal or "", lacks_badge=lacks_badge
    )


@rpc("GetPerson", Permission.READ_PEOPLE)
def get(request: pb.GetPersonRequest, call: Call) -> pb.GetPersonResponse:
    listed, photos, elsewhere = listing.get(
        call.service.replica,
        call.service.trail,
        call.caller,
        request.collection,
        request.person_id,
        crops=request.include_crops,
    )
    person = person_out(collection_of(call, request.collection), *listed, photos, elsewhere)
    found, person.banned_as = doors.admissions(
        call.service.replica, call.caller, request.collection, listed.record
    )
    person.doors.extend(map(admission_out, found))
    return pb.GetPersonResponse(person=person)


@rpc("ListPeople", Permission.READ_PEOPLE)
def page(request: pb.ListPeopleRequest, call: Call) -> pb.ListPeopleResponse:
    found, token = listing.page(
        call.service.replica,
        call.service.trail,
        call.caller,
        request.collection,
        Page.asked(request.page_size, request.page_token),
        request.query,
        most_missed=request.most_missed,
        selection=selection_in(request.filter),
    )
    collection = collection_of(call, request.collection)
    people = (person_out(collection, *listed) for listed in found)
    return pb.ListPeopleResponse(people=people, next_page_token=token)


@rpc("UpdatePerson", Permission.UPDATE_PEOPLE)
def update_person(request: pb.UpdatePersonRequest, call: Call) -> pb.UpdatePersonResponse:
    person, elsewhere = update.update(
        call.service.replica,
        call.caller,
        request.collection,
        request.person_id,
        details_in(request),
        update.Lifts(request.lift_ban, request.lift_suspension, request.leave_lists),
        request.etag,
    )
    collection = collection_of(call, request.collection)
    return pb.UpdatePersonResponse(person=person_out(collection, person, elsewhere=elsewhere))


@rpc("RenamePerson", Permission.UPDATE_PEOPLE)
def rename(request: pb.RenamePersonRequest, call: Call) -> pb.RenamePersonResponse:
    call.service.trail.flush_for_reading()  # so that their latest events go along
    person, renamed_in, still_in = renaming.rename(
        call.service.replica,
        call.caller,
        request.collection,
        request.person_id,
        request.new_person_id,
        request.etag,
    )
    collection = collection_of(call, request.collection)
    return pb.RenamePersonResponse(
        person=person_out(collection, person), renamed_in=renamed_in, still_in=still_in
    )


@rpc("DeletePerson", Permission.ERASE)
def delete(request: pb.DeletePersonRequest, call: Call) -> pb.DeletePersonResponse:
    call.service.trail.flush_for_reading()  # or a face of theirs would be stored afterwards
    erased = erasure.erase(
        call.service.replica,
        call.caller,
        request.collection,
        request.person_id,
        everywhere=request.everywhere,
    )
    return pb.DeletePersonResponse(**erased._asdict())


@rpc("DeletePeople", Permission.ERASE)
def delete_many(request: pb.DeletePeopleRequest, call: Call) -> pb.DeletePeopleResponse:
    call.service.trail.flush_for_reading()
    erased = erasure.erase_selected(
        call.service.replica,
        call.caller,
        request.collection,
        request.person_ids,
        selection_in(request.filter),
        dry_run=request.dry_run,
    )
    left = (pb.Copies(person_id=i, collections=erased[i]) for i in sorted(erased) if erased[i])
    return pb.DeletePeopleResponse(person_ids=sorted(erased), copies=left)


@rpc("CountPeople", Permission.READ_PEOPLE, "inspect")
def count(request: pb.CountPeopleRequest, call: Call) -> pb.CountPeopleResponse:
    counted = counts.count(call.service.replica, call.caller, request.collection)
    return pb.CountPeopleResponse(
        without_consent=counted.without_consent,
        leavers_due=counted.leavers.due,
        leavers_waiting=counted.leavers.waiting,
        next_purge_time=wire.time_out(counted.next_erase_time),
        purges_held=counted.purges_held,
    )


@rpc("DeletePhoto", Permission.ERASE)
def delete_photo(request: pb.DeletePhotoRequest, call: Call) -> pb.DeletePhotoResponse:
    call.service.trail.flush_for_reading()  # or a face that matched it would be stored afterwards
    person, elsewhere = erasure.erase_photo(
        call.service.replica, call.caller, request.collection, request.person_id, request.photo_id
    )
    return pb.DeletePhotoResponse(
        person=person_out(collection_of(call, request.collection), person, elsewhere=elsewhere)
    )
